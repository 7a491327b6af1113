"""What the jobs of one lane share."""

from dataclasses import dataclass, field, replace

from spapi_inbox.amazon.documents import DocumentsApi
from spapi_inbox.amazon.errors import CallFailed, LaneFault
from spapi_inbox.amazon.listings import GET, ListingsApi
from spapi_inbox.lane import Fault, Lane
from spapi_inbox.listing import PROBE_SKU
from spapi_inbox.store.table import Write
from spapi_inbox.telemetry import Metric, log
from spapi_inbox.wiring import Services
from spapi_inbox.work import Cause, Due, Kind, Mark, Work, WorkKey

REFUSALS = {400, 401, 403}


class MarketplaceClosed(Exception):
    """Amazon refuses a whole marketplace. Park its work; it costs no attempt."""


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

    def complete(self, ticket: Work, outcome: Work, *also: Write) -> tuple[bool, list[Due]]:
        """Whether the outcome was written, and when the key is due next."""
        if self.services.work.complete(ticket, outcome, *also):
            return True, pending([outcome])
        self.services.meter.count(Metric.SUPERSEDED)
        return False, pending([ticket])

    def amazon_is_up(self, failed_in: str) -> bool:
        """After a failure, find whose fault it was by asking for a made-up SKU.

        "Not found" shows that Amazon answers, so the failure costs the key an attempt. An outage
        costs none. Raises MarketplaceClosed or LaneFault if Amazon refuses the one or the other.
        """
        closed = self.lane.closed_marketplace_ids
        if failed_in in closed:
            raise MarketplaceClosed(failed_in)
        answered, statuses = self._probe(
            sorted(self.lane.marketplace_ids, key=lambda id: (id != failed_in, id in closed))
        )
        # A 400 is about the marketplace that was named. A 403 may be about the whole lane.
        if statuses.get(failed_in) == 400 or (answered and statuses.get(failed_in) == 403):
            # The full sweep is the probe. It is marked first, so that a crash can't leave none.
            sweep = WorkKey(self.lane.id, Kind.FULL_SWEEP, failed_in)
            self.services.mark(self.lane, [Mark(sweep, Cause.OPERATOR)])
            self.set_closed(failed_in, closed=True)
            raise MarketplaceClosed(failed_in)
        if answered or set(statuses.values()) == {400}:
            return True
        if set(statuses.values()) <= REFUSALS:
            raise LaneFault(
                Fault.ROLE,
                "Amazon refuses to show this seller's listings (HTTP 403). Check that the "
                "application has the Product Listing role and that the token is this seller's.",
            )
        self.client.answered = False
        self.client.pacer.rest(GET)
        return False

    def set_closed(self, marketplace_id: str, *, closed: bool) -> None:
        """If a racing job undoes this, the next failure or probe makes it again."""
        log.warning(
            "Marketplace closed" if closed else "Marketplace reopened",
            extra={"marketplace_id": marketplace_id},
        )
        lane = self.services.lanes.get(self.lane.id) or self.lane
        ids = tuple(
            id
            for id in lane.marketplace_ids
            if (closed if id == marketplace_id else id in lane.closed_marketplace_ids)
        )
        self.services.lanes.change(lane.id, closed_marketplace_ids=ids)
        self.lane = replace(self.lane, closed_marketplace_ids=ids)

    def _probe(self, marketplace_ids: list[str]) -> tuple[bool, dict[str, int | None]]:
        """Ask until one answers. Returns whether one did, and how each before it failed."""
        statuses: dict[str, int | None] = {}
        for marketplace_id in marketplace_ids:
            try:
                self.listings.get(marketplace_id, PROBE_SKU)
            except CallFailed as failure:
                statuses[marketplace_id] = failure.status
            else:
                return True, statuses
            errors = [status for status in statuses.values() if status not in REFUSALS]
            if None in errors or len(errors) == 2:
                break  # silence, or errors in two marketplaces, is an outage
        return False, statuses


def pending(works: list[Work]) -> list[Due]:
    return [due for work in works if (due := work.due)]
