"""Amazon's paths, with the default quota and the kind of token of each operation."""

import re
from dataclasses import dataclass
from urllib.parse import parse_qsl, unquote, urlsplit

from spapi_inbox.domain.marketplaces import REGIONS
from spapi_inbox.local.simulator.quotas import Plan
from spapi_inbox.local.simulator.wire import Call


@dataclass(frozen=True)
class Route:
    method: str
    pattern: re.Pattern[str]
    plan: Plan | None  # None outside SP-API, where there is no access token either.
    grantless: bool


def _route(request: str, plan: Plan | None, *, grantless: bool = False) -> Route:
    method, path = request.split()
    return Route(method, re.compile(re.sub(r"{(\w+)}", r"(?P<\1>[^/]+)", path)), plan, grantless)


_ITEMS = "/listings/2021-08-01/items/{sellerId}"
_FEEDS = "/feeds/2021-06-30"
_REPORTS = "/reports/2021-06-30"
_DESTINATIONS = "/notifications/v1/destinations"
_SUBSCRIPTIONS = "/notifications/v1/subscriptions"
_SLOW = Plan(1.0, 5)

ROUTES = {
    "searchListingsItems": _route(f"GET {_ITEMS}", Plan(5.0, 5)),
    "getListingsItem": _route(f"GET {_ITEMS}/{{sku}}", Plan(5.0, 5)),
    "searchOrders": _route("GET /orders/2026-01-01/orders", Plan(0.0056, 20)),
    "getOrder": _route("GET /orders/2026-01-01/orders/{orderId}", Plan(0.5, 30)),
    "getInventorySummaries": _route("GET /fba/inventory/v1/summaries", Plan(2.0, 2)),
    "token": _route("POST /auth/o2/token", None),
    "download": _route("GET /downloads/{key}", None),
    "getFeed": _route(f"GET {_FEEDS}/feeds/{{feedId}}", Plan(2.0, 15)),
    "getFeedDocument": _route(f"GET {_FEEDS}/documents/{{feedDocumentId}}", Plan(0.0222, 10)),
    "createReport": _route(f"POST {_REPORTS}/reports", Plan(0.0167, 15)),
    "getReport": _route(f"GET {_REPORTS}/reports/{{reportId}}", Plan(2.0, 15)),
    "getReportDocument": _route(f"GET {_REPORTS}/documents/{{reportDocumentId}}", Plan(0.0167, 15)),
    "getMarketplaceParticipations": _route(
        "GET /sellers/v1/marketplaceParticipations", Plan(0.016, 15)
    ),
    "getItemOffersBatch": _route("POST /batches/products/pricing/v0/itemOffers", Plan(0.1, 1)),
    "getDestinations": _route(f"GET {_DESTINATIONS}", _SLOW, grantless=True),
    "createDestination": _route(f"POST {_DESTINATIONS}", _SLOW, grantless=True),
    "getDestination": _route(f"GET {_DESTINATIONS}/{{id}}", _SLOW, grantless=True),
    "deleteDestination": _route(f"DELETE {_DESTINATIONS}/{{id}}", _SLOW, grantless=True),
    "getSubscriptions": _route(f"GET {_SUBSCRIPTIONS}", _SLOW),
    "getSubscription": _route(f"GET {_SUBSCRIPTIONS}/{{type}}", _SLOW),
    "createSubscription": _route(f"POST {_SUBSCRIPTIONS}/{{type}}", _SLOW),
    "getSubscriptionById": _route(f"GET {_SUBSCRIPTIONS}/{{type}}/{{id}}", _SLOW, grantless=True),
    "deleteSubscriptionById": _route(
        f"DELETE {_SUBSCRIPTIONS}/{{type}}/{{id}}", _SLOW, grantless=True
    ),
    "sendTestNotification": _route(
        f"POST {_SUBSCRIPTIONS}/{{type}}/testNotification", _SLOW, grantless=True
    ),
}


def read_call(method: str, url: str, body: bytes, now: float) -> Call:
    """Decode a request, each part exactly once. Its operation is "unknown" if no route fits."""
    parts = urlsplit(url)
    origin = f"{parts.scheme}://{parts.netloc}" if parts.netloc else ""
    first, _, rest = parts.path.removeprefix("/").partition("/")
    region, path = (first, f"/{rest}") if first in REGIONS else (None, parts.path)
    query = dict(parse_qsl(parts.query, keep_blank_values=True))
    for operation, route in ROUTES.items():
        if route.method == method and (match := route.pattern.fullmatch(path)):
            values = {name: unquote(value) for name, value in match.groupdict().items()}
            return Call(operation, now, origin, region, values, query, body)
    return Call("unknown", now, origin, region, {}, query, body)
