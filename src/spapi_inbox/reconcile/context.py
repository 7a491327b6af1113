"""What the jobs of one lane share."""

from dataclasses import dataclass, field

from spapi_inbox.amazon.documents import DocumentsApi
from spapi_inbox.amazon.errors import CallFailed, LaneFault
from spapi_inbox.amazon.listings import GET, ListingsApi
from spapi_inbox.lane import Fault, Lane
from spapi_inbox.listing import PROBE_SKU
from spapi_inbox.store.table import Write
from spapi_inbox.telemetry import Metric
from spapi_inbox.wiring import Services
from spapi_inbox.work import Due, Mark, Work


@dataclass(frozen=True)
class Step:
    """What one step of a task comes to."""

    outcome: Work
    marks: list[Mark] = field(default_factory=list)
    writes: tuple[Write, ...] = ()  # committed with the outcome


class LaneContext:
    def __init__(self, services: Services, lane: Lane) -> None:
        self.services = services
        self.lane = lane
        self.now = services.clock.now
        self.client = services.amazon(lane)
        self.listings = ListingsApi(self.client, lane.seller_id, services.view)
        self.documents = DocumentsApi(self.client)
        self.in_wave = False  # of missing listings; once seen, it lasts the invocation

    def complete(self, ticket: Work, outcome: Work, *also: Write) -> tuple[bool, list[Due]]:
        """Whether the outcome was written, and when the key is due next."""
        if self.services.work.complete(ticket, outcome, *also):
            return True, pending([outcome])
        self.services.meter.count(Metric.SUPERSEDED)
        return False, pending([ticket])

    def amazon_is_up(self, failed_in: str) -> bool:
        """After a failure, tell the key's fault from Amazon's by asking for a made-up SKU.

        "Not found" shows that Amazon answers this lane, so the failure costs the key an attempt.
        An outage costs none.
        """
        statuses = set()
        failed_first = sorted(self.lane.marketplace_ids, key=lambda id: id != failed_in)
        for marketplace_id in failed_first[:2]:  # one of them may have been closed
            try:
                self.listings.get(marketplace_id, PROBE_SKU)
            except CallFailed as failure:
                statuses.add(failure.status)
                if failure.status is None:
                    break  # no answer at all is not one marketplace's doing
            else:
                return True
        if 400 in statuses:
            return True
        if statuses <= {401, 403}:
            raise LaneFault(
                Fault.ROLE,
                "Amazon refuses to show this seller's listings (HTTP 403). Check that the "
                "application has the Product Listing role and that the token is this seller's.",
            )
        self.client.answered = False
        self.client.pacer.rest(GET)
        return False


def pending(works: list[Work]) -> list[Due]:
    return [due for work in works if (due := work.due)]
