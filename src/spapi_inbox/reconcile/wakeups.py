"""The schedule's backstop: a lane with due work gets in line, even if its wake-up was lost."""

from collections.abc import Callable, Sequence
from concurrent.futures import Executor
from functools import cache

from spapi_inbox.amazon.pacer import Pacer
from spapi_inbox.domain.lane import Lane
from spapi_inbox.domain.quota import Priority, Queue, Quota
from spapi_inbox.domain.sweeps import sweep_marks
from spapi_inbox.domain.work import Due
from spapi_inbox.reconcile.backlog import HORIZON
from spapi_inbox.reconcile.kind import AnyKind
from spapi_inbox.reconcile.turns import Turns
from spapi_inbox.runtime.clock import Clock
from spapi_inbox.store.work import WorkStore

DueWork = Callable[[str, Queue], list[Due]]  # a lane's oldest entries in one queue

# The entries that one run of the schedule may read of each queue, shared out among the lanes.
MOST_ENTRIES = 10_000
FEWEST_PER_LANE = 2  # one from each shard, so that the oldest is always seen


def entries_per_lane(lanes: int) -> int:
    return max(MOST_ENTRIES // (lanes or 1), FEWEST_PER_LANE)


def due_work(work: WorkStore, clock: Clock, most: int) -> DueWork:
    """A cached view of the due index, so that waking lanes and surveying them share one read."""

    @cache
    def due(lane: str, queue: Queue) -> list[Due]:
        wanted = 1 if queue.priority is Priority.TIMED else most  # rechecks don't count as dirty
        return work.due(lane, queue, clock.now(), wanted)[0]

    return due


def wake_due_lanes(
    lanes: list[Lane], due: DueWork, queues: list[Queue], turns: Turns, clock: Clock, pool: Executor
) -> None:
    """`queues` has the urgent ones first."""
    now = clock.now()

    def wake_if_due(lane: Lane) -> None:
        pacer = Pacer(clock, lane.pace)

        def may_call(quota: Quota) -> bool:
            """A worker would leave at once if the quota is paused or used up."""
            ready_at = min(pacer.ready_at(each.operation) for each in (quota, quota.last_resort))
            return ready_at <= now + HORIZON

        if queue := next((q for q in queues if may_call(q.quota) and due(lane.id, q)), None):
            turns.join(lane.id, urgent=queue.priority.urgent)

    try:
        list(pool.map(wake_if_due, [lane for lane in lanes if lane.may_run(now)]))
    finally:
        turns.dispatch()  # also replaces workers that died


def start_first_loads(
    lanes: list[Lane], kinds: Sequence[AnyKind], work: WorkStore, turns: Turns
) -> None:
    """Begin the sweeps of the kinds that were switched on after these sellers were added."""
    sweeps = [sweep for kind in kinds if kind.switched_by for sweep in kind.sweeps]
    marks = {lane: sweep_marks(lane, *sweeps) for lane in lanes}
    begun = work.tickets(mark.key for some in marks.values() for mark in some)
    for lane, some in marks.items():
        if missing := [mark for mark in some if mark.key not in begun]:
            turns.mark_and_wake(lane, missing)
