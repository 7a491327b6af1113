"""One invocation of the reconciler: start a job whenever one of Amazon's quotas allows it."""

from collections.abc import Mapping, Sequence
from concurrent.futures import Executor, Future
from dataclasses import dataclass

from spapi_inbox.amazon.errors import LaneFault, Throttled
from spapi_inbox.domain.lane import Status
from spapi_inbox.domain.quota import Priority, Queue, Quota
from spapi_inbox.domain.work import AnyWorkType, Due, Work, WorkKey
from spapi_inbox.reconcile.backlog import HORIZON, Backlog
from spapi_inbox.reconcile.context import LaneContext, pending
from spapi_inbox.reconcile.faults import Faults
from spapi_inbox.reconcile.jobs import JobRunner
from spapi_inbox.reconcile.kind import Step
from spapi_inbox.reconcile.turns import INDEX_LAG, SHARED_WAKE, Turn, Turns
from spapi_inbox.runtime.clock import MINUTE

TICK = 0.02
# Jobs start only while the invocation has this long left. If Amazon hangs, a job can wait out a
# token, a read and a probe, at two tries each.
TIME_TO_FINISH = 50
SHORTEST_TURN = 2  # then the lane steps aside if another is waiting, or sooner if it only waits
LONGEST_TURN = 3 * MINUTE  # an Express execution is cut off at five
CHECK_EVERY = 1
WAIT_OUTSIDE = 2  # a wait for quota this long costs less in the state machine
MAX_TASKS = 4  # of each kind


@dataclass(frozen=True)
class Next:
    """What the state machine does next."""

    again: bool = False
    wait_seconds: int = 0


class Worker:
    def __init__(
        self,
        contexts: Sequence[LaneContext],
        steps: Mapping[AnyWorkType, Step],
        turns: Turns,
        turn: Turn,
        executor: Executor,
    ) -> None:
        """`contexts` has one for each kind that is on. They share a pacer and a login."""
        self._contexts = {quota: each for each in contexts for quota in each.kind.quotas}
        self._context = context = contexts[0]
        self._is_shared = len(contexts) > 1
        self._turns = turns
        self._executor = executor
        self._clock = context.clock
        self._pacer = context.client.pacer
        self._quotas = list(self._contexts)
        self._runners = {each.kind.record: JobRunner(each, steps) for each in contexts}
        self._faults = Faults(contexts)
        self._backlog = Backlog(context.store.work, self._clock, context.pool, turn.lane, turn.id)
        self._jobs: dict[Future[list[Due]], tuple[Quota, list[Work]]] = {}
        self._busy: set[WorkKey] = set()
        self._checked_at = self._clock.now()
        self._may_step_aside_at = turn.started_at + SHORTEST_TURN
        self._has_worked = False
        self._hold_lease(turn)

    def run(self, deadline: float) -> Next:
        """Work until the lane is idle, its turn is over, or it is too late to start a job."""
        try:
            while not self._must_stop() and self._clock.now() < deadline - TIME_TO_FINISH:
                self._collect()
                idle = not self._jobs
                polled = self._backlog.poll(self._busy)
                started = self._start_jobs()
                if idle and polled and not started and (result := self._when_idle()):
                    return result
                self._clock.sleep(TICK)
        finally:
            # Lambda freezes whatever is still running when we return.
            while not all(job.done() for job in self._jobs):
                self._clock.sleep(TICK)
        self._collect()
        return self._hand_over()

    def _start_jobs(self) -> bool:
        """At most one job for each quota. Tickets are taken only once the quota is there."""
        started = False
        for quota in self._quotas:
            if self._pacer.ready_at(quota.operation) <= self._clock.now():
                started |= any(self._start(quota, source) for source in self._sources(quota))
        return started

    def _sources(self, quota: Quota) -> list[Quota]:
        """A quota serves its own queues, and those of a failing quota that it backs up."""
        backed_up = (each for each in self._quotas if each.fallback is quota)
        return [quota, *(each for each in backed_up if self._pacer.backing_off(each.operation))]

    def _start(self, quota: Quota, source: Quota) -> bool:
        """Each kind has its own slots, so jobs that hang hold up no other kind."""
        context = self._contexts[quota]
        own = [job[0].key for each, job in self._jobs.values() if self._contexts[each] is context]
        if len(own) >= context.kind.max_jobs:
            return False
        tasks = sum(not key.type.is_record for key in own)
        keys, is_background = self._backlog.take(
            source,
            quota.batch_size,
            self._busy,
            tasks=tasks < MAX_TASKS,
            background=self._pacer.background_ready_at(quota.operation) <= self._clock.now(),
        )
        if not keys or (quota.calls and not self._faults.log_in(context)):
            self._backlog.add(Due(key, Queue(source, Priority.NOTIFIED), 0) for key in keys)
            return False
        if tickets := self._due_tickets(keys):
            self._has_worked = True
            if is_background:
                self._pacer.record_background(quota.operation, self._context.settings.quota_share)
            self._busy.update(ticket.key for ticket in tickets)
            runner = self._runners[context.kind.record]
            self._jobs[self._executor.submit(runner.run, quota, tickets)] = quota, tickets
        return True

    def _due_tickets(self, keys: list[WorkKey]) -> list[Work]:
        """The tickets of the keys that may be read now. The others go back to the backlog."""
        rows, now = self._context.store.work.tickets(keys), self._clock.now()
        tickets = []
        for work in (rows[key] for key in keys if key in rows):
            if work.is_due(now) and work.not_before <= now:
                tickets.append(work)
            elif work.due:
                self._backlog.postpone(work.due, work.not_before)
        return tickets

    def _collect(self) -> None:
        """Collect the finished jobs. Any other error than these ends the invocation."""
        for job in [job for job in self._jobs if job.done()]:
            quota, tickets = self._jobs.pop(job)
            self._busy.difference_update(ticket.key for ticket in tickets)
            try:
                self._backlog.add(job.result())
            except (Throttled, LaneFault) as error:
                self._backlog.add(pending(tickets))
                if isinstance(error, LaneFault):
                    self._faults.pause(self._contexts[quota], error)
            if self._is_shared and self._pacer.is_throttled_at_slowest(quota.operation):
                self._pacer.back_off(quota.operation)  # or it would keep the worker for ever

    def _must_stop(self) -> bool:
        """Once a second, re-read the lane and see whether another is waiting for a turn."""
        now = self._clock.now()
        if now < self._checked_at + CHECK_EVERY:
            return False
        self._checked_at = now
        lane = self._context.store.lanes.get(self._turn.lane)
        if lane is None or lane.status is not Status.ACTIVE or self._turn_is_over():
            return True
        if lane.retried_at != self._context.lane.retried_at:
            return True  # an operator asked to retry, and the next invocation has no backoff
        for context in self._contexts.values():
            context.lane = lane
        return False

    def _turn_is_over(self) -> bool:
        now = self._clock.now()
        if now < self._may_step_aside_at:
            return False
        age = now - self._turn.started_at
        urgent = self._backlog.is_urgent()
        return age >= LONGEST_TURN or self._turns.wanted(self._turn, urgent=urgent)

    def _when_idle(self) -> Next | None:
        """Release the lease, or return to the state machine for a long wait. None keeps polling."""
        next_at = min(
            max(
                self._backlog.next_at(source, self._pacer.background_ready_at(quota.operation)),
                self._pacer.ready_at(quota.operation),
            )
            for quota in self._quotas
            for source in self._sources(quota)
        )
        now = self._clock.now()
        gap = next_at - now
        if gap <= HORIZON and self._has_worked and now < self._may_step_aside_at <= next_at:
            # Nothing more can start in the shortest turn, so offer the rest to a waiting lane.
            # A turn that did no work runs its length: idle lanes would pass it round in a spin.
            self._may_step_aside_at, self._checked_at = now, 0
        # Outside, the wait for one kind's quota would delay the others' notifications.
        must_stay = self._is_shared or self._backlog.has_a_timer()
        if WAIT_OUTSIDE <= gap <= HORIZON and not must_stay:
            return self._hand_over(WAIT_OUTSIDE)
        if gap <= HORIZON or self._backlog.polled_at < self._poll_until:
            return None
        self._faults.save()
        if turn := self._turns.release(self._turn):
            self._hold_lease(turn)
            if any(self._pacer.backing_off(quota.last_resort.operation) for quota in self._quotas):
                self._checked_at = 0  # the wake-up may be an operator's, to try again
            return None
        return Next()

    def _hand_over(self, wait_seconds: int = 0) -> Next:
        """Work remains: carry on in a new invocation, or after the lanes that are waiting."""
        self._faults.save()
        if not self._turn_is_over():
            return Next(again=True, wait_seconds=wait_seconds)
        urgent, polled_at = self._backlog.is_urgent(), self._backlog.polled_at
        self._turns.step_aside(self._turn, urgent=urgent, polled_at=polled_at)
        return Next()

    def _hold_lease(self, turn: Turn) -> None:
        self._turn = turn
        # An operator's machine wakes lanes too, and its clock may be ahead.
        self._poll_until = min(turn.poll_until, self._clock.now() + SHARED_WAKE + INDEX_LAG)
