"""The work of a marketplace in which Amazon refuses a kind: parked until it answers again.

Parked work is due a day later, so that no worker or schedule sees it meanwhile. The marketplace's
full sweep is not parked: it probes Amazon. When Amazon answers, it reopens the marketplace,
releases the parked work, and then sweeps.
"""

from dataclasses import replace

from spapi_inbox.amazon.errors import CallFailed, Throttled
from spapi_inbox.domain.quota import Priority, Quota
from spapi_inbox.domain.work import Due, Work
from spapi_inbox.reconcile.context import LaneContext, pending
from spapi_inbox.reconcile.diagnosis import set_closed
from spapi_inbox.reconcile.kind import Completion
from spapi_inbox.runtime.batching import chunks
from spapi_inbox.runtime.clock import DAY, MINUTE

PARKED = "Amazon refuses this marketplace. This waits until it answers again."
PARKED_FOR = DAY
PROBE_WAITS = (30, 5 * MINUTE)  # the shortest and the longest
INDEX_LAG = 2  # seconds to wait after reopening, so that the index shows all the parked work
RELEASE_FOR = 10  # seconds in one job
MAX_TIMERS = 1_000_000


class Closures:
    def __init__(self, context: LaneContext) -> None:
        self._context = context

    def divert(self, quota: Quota, tickets: list[Work]) -> list[Due] | None:
        """Deal with one marketplace's tickets that can't be read now. None if they can."""
        context, first = self._context, tickets[0]
        marketplace_id, kind = first.key.marketplace_id, context.kind
        if not marketplace_id:
            return None
        lane = context.with_marketplace(marketplace_id)
        if marketplace_id in kind.closed_in(lane):
            lane = context.store.lanes.get(lane.id) or lane  # it may have been reopened
        now, is_probe = context.now(), first.key.type is kind.sweeps[0]
        if marketplace_id not in lane.marketplace_ids:
            return self._write([(ticket, ticket.read(now)) for ticket in tickets])
        if marketplace_id not in kind.closed_in(lane) or not quota.calls:
            return self._release(first) if is_probe and first.error == PARKED else None
        if is_probe:
            return self._probe(first)
        return self._write([(t, replace(t, error=PARKED).again(now + PARKED_FOR)) for t in tickets])

    def _probe(self, sweep: Work) -> list[Due]:
        context, marketplace_id = self._context, sweep.key.marketplace_id
        closed_at = sweep.dirty_since or context.now()
        waiting = replace(sweep, error=PARKED, restart=True, dirty_since=closed_at)
        try:
            context.kind.probe(context, marketplace_id)
        except (CallFailed, Throttled):
            wait = min(max(context.now() - closed_at, PROBE_WAITS[0]), PROBE_WAITS[1])
            return self._write([(sweep, waiting.again(context.now() + wait))])
        # Save PARKED on the sweep before reopening: it is what makes the sweep release the work.
        (written,), due = context.complete(
            [Completion(sweep, waiting.again(context.now() + INDEX_LAG))]
        )
        if written:
            set_closed(context, marketplace_id, closed=False)
        return due

    def _release(self, sweep: Work) -> list[Due]:
        """Make the parked work due, in as many jobs as it takes, and the sweep last."""
        now, work = self._context.now(), self._context.store.work
        quotas = self._context.kind.quotas
        queues = [q for q in work.queues if q.priority is Priority.TIMED and q.quota in quotas]
        until = now + 2 * PARKED_FOR
        keys = [
            key
            for queue in queues
            for key, _, _ in work.due(sweep.key.lane, queue, until, MAX_TIMERS)[0]
            if key.marketplace_id == sweep.key.marketplace_id and key != sweep.key
        ]
        due: list[Due] = []
        for chunk in chunks(keys, 500):
            parked = [ticket for ticket in work.tickets(chunk).values() if ticket.error == PARKED]
            due += self._write([(ticket, _released(ticket, now)) for ticket in parked])
            if due and self._context.now() > now + RELEASE_FOR:
                return due + pending([sweep])
        return due + self._write([(sweep, _released(sweep, self._context.now()))])

    def _write(self, changes: list[tuple[Work, Work]]) -> list[Due]:
        """Replace each ticket by its outcome."""
        _, due = self._context.complete([Completion(*change) for change in changes])
        return due


def _released(ticket: Work, now: float) -> Work:
    return replace(ticket, error=None).again(now, Priority.SWEPT)
