"""A stand-in for Amazon's side of SP-API, true to its models and to its quirks.

amazon = Simulator(clock=clock, seed=1, latency=0.2, lag=240)
refresh_token = amazon.add_seller("A1SELLER", ["US", "CA"])
skus = amazon.seed_catalogue("A1SELLER", "US", 1000, size=(2_000, 20_000))
listing = amazon.edit("A1SELLER", "US", skus[0], buyable=False, issues=[Issue("8541")])
messages = amazon.notifications_for(listing)       # what Amazon would send about that edit
amazon.inject(503, operation="searchListingsItems", times=3)
amazon.after_answer = lambda call, response: ...   # runs while a read is in flight
response = amazon.handle("GET", url, headers)      # in-process, on any clock
with serve(amazon) as url:                         # or over loopback HTTP
    ...  # SP-API at {url}/{region} or {url}; tokens at {url}/auth/o2/token
amazon.truth("A1SELLER", "US")                     # SKU -> what a right copy holds
version_of(document)                               # 1, 2, 3...: shows a backward step
amazon.calls["searchListingsItems", 429]           # or amazon.count(operation, status)
"""

from spapi_inbox.local.simulator.control import Simulator
from spapi_inbox.local.simulator.documents import DATASETS, Issue, Listing, version_of
from spapi_inbox.local.simulator.faults import Fault
from spapi_inbox.local.simulator.reports import ReportStyle
from spapi_inbox.local.simulator.server import serve
from spapi_inbox.local.simulator.wire import Call, Response

__all__ = [
    "DATASETS",
    "Call",
    "Fault",
    "Issue",
    "Listing",
    "ReportStyle",
    "Response",
    "Simulator",
    "serve",
    "version_of",
]
