"""One job: a batch read, a single read or one step of a task."""

from spapi_inbox.reconcile.closures import Closures
from spapi_inbox.reconcile.context import LaneContext, MarketplaceClosed, pending
from spapi_inbox.reconcile.reads import ListingReads
from spapi_inbox.reconcile.tasks import run_task
from spapi_inbox.work import Due, Kind, Work


class JobRunner:
    def __init__(self, context: LaneContext) -> None:
        self._context = context
        self._closures = Closures(context)
        self._reads = ListingReads(context)

    def run(self, tickets: list[Work], size: int) -> list[Due]:
        """Returns when the tickets' keys, and any that the job marked, are due next."""
        if (due := self._closures.divert(tickets)) is not None:
            return due
        try:
            return self._read(tickets, size)
        except MarketplaceClosed:
            return pending(tickets)  # the next job parks them

    def _read(self, tickets: list[Work], size: int) -> list[Due]:
        if tickets[0].key.kind is not Kind.LISTING:
            return run_task(self._context, tickets[0])
        return self._reads.single(tickets[0]) if size == 1 else self._reads.batch(tickets)
