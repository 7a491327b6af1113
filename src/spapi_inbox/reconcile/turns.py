"""The scheduler: which lanes get a worker, and for how long each holds its lease.

There are two queues, each first come, first served: one for lanes with notified work, and one for
lanes with only rechecks and sweeps. A lane keeps its position while it runs, so the running lanes
are at the front, and the rest of a queue need never be read.

The lease only protects Amazon's quota and the account's Lambda concurrency. Two workers on one lane
are still correct, and the schedule makes up for a lost wake-up.
"""

import random
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from math import inf

from spapi_inbox.domain.lane import Lane
from spapi_inbox.domain.work import Mark
from spapi_inbox.runtime.clock import Clock
from spapi_inbox.store.turns import QueuedLane, TurnStore, at_back
from spapi_inbox.store.work import WorkStore

INDEX_LAG = 0.5  # what we allow the due index; work that takes longer waits for the schedule
SHARED_WAKE = 0.2  # work committed this soon after a wake-up needs none of its own
RECONCILE_TIMEOUT = 90  # of one invocation
TIME_TO_START = 20  # the lease, until the worker has begun
TIME_TO_WORK = RECONCILE_TIMEOUT + 15  # the lease from then on
BACKGROUND_ONE_IN = 5  # of the running lanes, when both queues have lanes waiting


@dataclass(frozen=True)
class Turn:
    """A worker's lease on a lane."""

    lane: str
    id: str
    started_at: float
    poll_until: float  # the worker must poll once after this time before it releases the lease
    urgent: bool  # which queue the lane came from


class Turns:
    def __init__(
        self,
        queue: TurnStore,
        work: WorkStore,
        start_worker: Callable[[str, str], None],
        max_running: int,
        clock: Clock,
        rng: random.Random,
    ) -> None:
        self._queue = queue
        self._work = work
        self._start_worker = start_worker
        self._max_running = max_running
        self._clock = clock
        self._rng = rng
        self._woken_at: dict[str, float] = {}

    def mark_and_wake(self, lane: Lane, marks: Iterable[Mark]) -> None:
        """Make keys due, and have a worker start on them if the lane may run."""
        self._work.mark(lane, marks)
        self.wake_runnable([lane])

    def wake_runnable(self, lanes: Iterable[Lane]) -> None:
        """Wake lanes whose marks are committed, except those that are paused or backing off."""
        now = self._clock.now()
        for lane in sorted({lane.id for lane in lanes if lane.may_run(now)}):
            self.wake(lane)

    def wake(self, lane: str) -> None:
        """Have a worker poll a lane soon, whatever the lane's status."""
        now = self._clock.now()
        if now - self._woken_at.get(lane, 0) < SHARED_WAKE:
            return
        is_running = self.join(lane, urgent=True)
        self._woken_at[lane] = now
        if not is_running:
            self.dispatch()

    def join(self, lane: str, *, urgent: bool) -> bool:
        """Queue a lane, or make its worker poll again. True if the lane is running."""
        now = self._clock.now()
        back = at_back(lane, now, urgent=urgent)
        queued = self._queue.enqueue(back, round(now + SHARED_WAKE + INDEX_LAG, 3))
        if queued.is_running(now):
            return True
        # A position in the future was written by a machine whose clock is ahead.
        if urgent and (not queued.urgent or queued.position > back.position):
            self._queue.move(back, now)
        return False

    def dispatch(self, after: Turn | None = None) -> None:
        """Give the free turns to the lanes at the front of the queues.

        Callers that race pick the same lanes, and only one of them acquires each lease.
        """
        now = self._clock.now()
        for lane in self._next_to_run(self._front(), after):
            turn = f"{self._rng.getrandbits(64):016x}"
            if self._queue.acquire(lane, turn, now, now + TIME_TO_START):
                self._start_worker(lane, turn)

    def give(self, lane: str, turn: str) -> None:
        """Lease a lane at once to a worker that is started by hand. Any holder loses it."""
        self.join(lane, urgent=True)
        now = self._clock.now()
        self._queue.take_over(lane, turn, now, now + TIME_TO_WORK)

    def renew(self, lane: str, turn: str) -> Turn | None:
        """Extend the lease for one invocation. None if it has passed to another."""
        queued = self._queue.renew(lane, turn, self._clock.now() + TIME_TO_WORK)
        return _turn(queued, turn) if queued else None

    def release(self, turn: Turn) -> Turn | None:
        """Leave the queue. If a wake-up came meanwhile, the turn goes on and is returned."""
        kept = self._queue.release(turn.lane, turn.id, turn.poll_until)
        if kept and kept.turn == turn.id:
            return _turn(kept, turn.id)
        self.dispatch(after=turn)
        return None

    def wanted(self, turn: Turn, *, urgent: bool) -> bool:
        """Whether a waiting lane would get this turn if its holder stepped aside."""
        now = self._clock.now()
        others = [queued for queued in self._front() if queued.lane != turn.lane]
        if len(others) < self._max_running:
            return False
        if turn.urgent and not urgent:
            return True  # the lane must change queues, to be counted in the background's share
        requeued = at_back(turn.lane, now, urgent=turn.urgent)
        return turn.lane not in self._next_to_run([*others, requeued], turn)

    def step_aside(self, turn: Turn, *, urgent: bool, polled_at: float) -> None:
        """Requeue a lane that still has work. A wake-up since its last poll makes it urgent."""
        back = at_back(turn.lane, self._clock.now(), urgent=urgent)
        queued = self._queue.requeue(back, turn.id)
        if queued and not urgent and queued.poll_until > max(polled_at, turn.poll_until):
            self.join(turn.lane, urgent=True)
        self.dispatch(after=turn)

    def wait_for_worker(self, lane: str, until: float = inf) -> None:
        """Return when the lane's lease is released or has expired, or at `until`."""
        while (now := self._clock.now()) <= until:
            queued = self._queue.get(lane)
            if not (queued and queued.is_running(now)):
                return
            self._clock.sleep(1)

    def remove(self, lane: str) -> None:
        """Take a removed lane out of the queue, once no worker has it."""
        self.wait_for_worker(lane)
        self._queue.delete(lane)

    def _front(self) -> list[QueuedLane]:
        """The running lanes and the next to run, with room for stale index entries."""
        return self._queue.front(2 * self._max_running + 2)

    def _next_to_run(self, lanes: list[QueuedLane], after: Turn | None) -> list[str]:
        """Background lanes up to their share, then urgent lanes, then more background lanes."""
        now, most = self._clock.now(), self._max_running
        running = [each for each in lanes if each.is_running(now)]
        waiting = sorted((e for e in lanes if not e.is_running(now)), key=lambda e: e.position)
        urgent = [each.lane for each in waiting if each.urgent]
        background = [each.lane for each in waiting if not each.urgent]
        # A single turn can't be divided, so then the queues alternate.
        after_urgent = after is not None and after.urgent
        share = max(most // BACKGROUND_ONE_IN, 1) if most > 1 else int(after_urgent)
        owed = max(share - sum(not each.urgent for each in running), 0)
        free = max(most - len(running), 0)
        return [*background[:owed], *urgent, *background[owed:]][:free]


def _turn(queued: QueuedLane, id: str) -> Turn:
    return Turn(queued.lane, id, queued.started_at, queued.poll_until, queued.urgent)
