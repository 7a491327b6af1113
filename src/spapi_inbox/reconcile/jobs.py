"""One job: a read of some records, or one step of a task."""

from collections.abc import Mapping

from spapi_inbox.domain.quota import Quota
from spapi_inbox.domain.work import AnyWorkType, Due, Work
from spapi_inbox.reconcile.closures import Closures
from spapi_inbox.reconcile.context import LaneContext, pending
from spapi_inbox.reconcile.diagnosis import MarketplaceClosed
from spapi_inbox.reconcile.kind import Step
from spapi_inbox.reconcile.reads import Reads
from spapi_inbox.reconcile.tasks import run_task


class JobRunner:
    def __init__(self, context: LaneContext, steps: Mapping[AnyWorkType, Step]) -> None:
        self._context = context
        self._steps = steps
        self._closures = Closures(context)
        self._reads = Reads(context)

    def run(self, quota: Quota, tickets: list[Work]) -> list[Due]:
        """Returns when the tickets' keys, and any that the job marked, are due next."""
        if (due := self._closures.divert(quota, tickets)) is not None:
            return due
        first = tickets[0]
        try:
            if first.key.type.is_record:
                return self._reads.read(quota, tickets)
            return run_task(self._context, self._steps[first.key.type], first)
        except MarketplaceClosed:
            return pending(tickets)  # the next job parks them
