"""One invocation of the reconciler: start a job whenever Amazon's quota allows one."""

from concurrent.futures import Future
from dataclasses import dataclass

from spapi_inbox.amazon.errors import LaneFault, Throttled
from spapi_inbox.amazon.listings import GET, PAGE_SIZE, SEARCH
from spapi_inbox.clock import MINUTE
from spapi_inbox.lane import Lane, Status
from spapi_inbox.reconcile.backlog import BATCHED, HORIZON, SINGLE, Backlog
from spapi_inbox.reconcile.context import LaneContext, pending
from spapi_inbox.reconcile.faults import Faults
from spapi_inbox.reconcile.jobs import JobRunner
from spapi_inbox.store.turns import INDEX_LAG, SHARED_WAKE, Turn
from spapi_inbox.wiring import THREADS, Services
from spapi_inbox.work import Due, Kind, Priority, Work, WorkKey

TICK = 0.02
# Jobs start only while the invocation has this long left. If Amazon hangs, a job can wait out a
# token, a read and a probe, at two tries each.
TIME_TO_FINISH = 50
SHORTEST_TURN = 2  # then the lane steps aside if another is waiting
LONGEST_TURN = 3 * MINUTE  # an Express execution is cut off at five
CHECK_EVERY = 1
WAIT_OUTSIDE = 2  # a wait for quota this long costs less in the state machine
MAX_TASKS = 4


@dataclass(frozen=True)
class Next:
    """What the state machine does next."""

    again: bool = False
    wait_seconds: int = 0


def reconcile(services: Services, lane_id: str, turn_id: str, seconds_left: float) -> Next:
    deadline = services.clock.now() + seconds_left - TIME_TO_FINISH
    turn = services.turns.renew(lane_id, turn_id)
    if turn is None:
        return Next()
    lane = services.lanes.get(lane_id)
    if lane and lane.status is Status.ACTIVE:
        return Worker(services, lane, turn, deadline).run()
    return Next(again=services.turns.release(turn) is not None)


class Worker:
    def __init__(self, services: Services, lane: Lane, turn: Turn, deadline: float) -> None:
        self._services = services
        self._clock = services.clock
        self._deadline = deadline
        self._context = LaneContext(services, lane)
        self._pacer = self._context.client.pacer
        self._runner = JobRunner(self._context)
        self._faults = Faults(self._context)
        self._backlog = Backlog(services, lane.id, turn.id)
        self._jobs: dict[Future[list[Due]], list[Work]] = {}
        self._busy: set[WorkKey] = set()
        self._checked_at = self._clock.now()
        self._hold(turn)

    def run(self) -> Next:
        try:
            while not self._must_stop():
                self._collect()
                idle = not self._jobs
                looked = self._backlog.look(self._busy)
                started = self._start_jobs()
                if idle and looked and not started and (result := self._rest()):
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
        if self._pacer.ready_at(SEARCH) <= self._clock.now():
            started |= self._start(BATCHED, PAGE_SIZE)
        if self._pacer.ready_at(GET) <= self._clock.now():
            # While search is failing, single reads take on its work too.
            stand_in = self._pacer.resting(SEARCH)
            started |= self._start(SINGLE, 1) or (stand_in and self._start(BATCHED, 1))
        return started

    def _start(self, priorities: tuple[Priority, ...], size: int) -> bool:
        if len(self._jobs) >= THREADS:
            return False
        tasks = sum(key.kind is not Kind.LISTING for key in self._busy)
        keys = self._backlog.take(priorities, size, self._busy, tasks < MAX_TASKS)
        if not keys or not self._faults.logged_in():
            self._backlog.add(Due(key, priorities[0], 0) for key in keys)
            return False
        if tickets := self._due_tickets(keys):
            self._busy.update(ticket.key for ticket in tickets)
            self._jobs[self._services.jobs.submit(self._runner.run, tickets, size)] = tickets
        return True

    def _due_tickets(self, keys: list[WorkKey]) -> list[Work]:
        """The tickets of the keys that may be read now. The others go back to the backlog."""
        rows, now = self._services.work.tickets(keys), self._clock.now()
        tickets = []
        for work in (rows[key] for key in keys if key in rows):
            if work.is_due(now) and work.not_before <= now:
                tickets.append(work)
            elif work.due:
                self._backlog.postpone(work.due, work.not_before)
        return tickets

    def _collect(self) -> None:
        """Any other error ends the invocation, and the state machine retries it."""
        for job in [job for job in self._jobs if job.done()]:
            tickets = self._jobs.pop(job)
            self._busy.difference_update(ticket.key for ticket in tickets)
            try:
                self._backlog.add(job.result())
            except (Throttled, LaneFault) as error:
                self._backlog.add(pending(tickets))
                if isinstance(error, LaneFault):
                    self._faults.note(error)

    def _must_stop(self) -> bool:
        now = self._clock.now()
        if now >= self._checked_at + CHECK_EVERY:
            self._checked_at = now
            lane = self._services.lanes.get(self._turn.lane)
            if lane is None or lane.status is not Status.ACTIVE or self._turn_is_over():
                return True
            if lane.retried_at != self._context.lane.retried_at:
                return True  # the next invocation starts without our rests
            self._context.lane = lane
        return now >= self._deadline

    def _turn_is_over(self) -> bool:
        age = self._clock.now() - self._turn.started_at
        if age < SHORTEST_TURN:
            return False
        urgent = self._backlog.is_urgent()
        return age >= LONGEST_TURN or self._services.turns.wanted(self._turn, urgent=urgent)

    def _rest(self) -> Next | None:
        """Nothing is in flight and nothing can start. Let go, wait outside, or (None) stay."""
        search_at, get_at = self._pacer.ready_at(SEARCH), self._pacer.ready_at(GET)
        batched_at = min(search_at, get_at) if self._pacer.resting(SEARCH) else search_at
        next_at = min(
            max(self._backlog.next_at(BATCHED), batched_at),
            max(self._backlog.next_at(SINGLE), get_at),
        )
        gap = next_at - self._clock.now()
        if WAIT_OUTSIDE <= gap <= HORIZON and not self._backlog.has_a_timer():
            return self._hand_over(WAIT_OUTSIDE)
        if gap <= HORIZON or self._backlog.looked_at < self._look_until:
            return None
        self._faults.save()
        if turn := self._services.turns.release(self._turn):
            self._hold(turn)
            if self._pacer.resting(GET):
                self._checked_at = 0  # the wake-up may be an operator's, to try again
            return None
        return Next()

    def _hand_over(self, wait_seconds: int = 0) -> Next:
        """Work remains: carry on in a new invocation, or after the lanes that are waiting."""
        self._faults.save()
        if not self._turn_is_over():
            return Next(again=True, wait_seconds=wait_seconds)
        urgent, looked_at = self._backlog.is_urgent(), self._backlog.looked_at
        self._services.turns.step_aside(self._turn, urgent=urgent, looked_at=looked_at)
        return Next()

    def _hold(self, turn: Turn) -> None:
        self._turn = turn
        # An operator's machine wakes lanes too, and its clock may be ahead.
        self._look_until = min(turn.look_until, self._clock.now() + SHARED_WAKE + INDEX_LAG)
