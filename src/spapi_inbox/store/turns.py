"""Joining and leaving the line of lanes, and the leases of those whose turn it is.

A lane has a row here from its wake-up until a worker finds it idle. The lease only protects
Amazon's quota and the account's Lambda concurrency: two workers on one lane are still correct, and
a lost wake-up is made good by the schedule.
"""

import random
from collections.abc import Callable
from dataclasses import dataclass
from math import inf

from spapi_inbox.runtime.clock import Clock
from spapi_inbox.store import line
from spapi_inbox.store.line import PARTITION as PARTITION
from spapi_inbox.store.table import Key, Refused, Row, Table, Write

INDEX_LAG = 0.5  # what we allow the due index; work that takes longer waits for the schedule
SHARED_WAKE = 0.2  # work committed this soon after a wake-up needs none of its own
TIME_TO_START = 20  # the lease, until the worker has begun
RECONCILE_TIMEOUT = 90  # of one invocation
TIME_TO_WORK = RECONCILE_TIMEOUT + 15  # the lease from then on

MY_TURN = "#turn = :turn"
NOBODYS_TURN = "attribute_not_exists(#turn) OR #lease_until < :now"
NOT_WOKEN_SINCE = "#look_until = :look_until"
TAKE_PLACE = "#list_pk = :list_pk, #list_sk = :list_sk"
KEEP_PLACE = (
    "#list_pk = if_not_exists(#list_pk, :list_pk), #list_sk = if_not_exists(#list_sk, :list_sk)"
)


@dataclass(frozen=True)
class Turn:
    lane: str
    id: str
    started_at: float
    look_until: float  # the holder must look for work once more after this, before it lets go
    urgent: bool  # which queue it was given from


class Turns:
    def __init__(
        self,
        table: Table,
        start_worker: Callable[[str, str], None],
        max_running: int,
        clock: Clock,
        rng: random.Random,
    ) -> None:
        self._table = table
        self._start_worker = start_worker
        self._max_running = max_running
        self._clock = clock
        self._rng = rng
        self._woken_at: dict[str, float] = {}

    def wake(self, lane: str) -> None:
        """Have a worker look at a lane soon. Call it after the work is committed."""
        now = self._clock.now()
        if now - self._woken_at.get(lane, 0) < SHARED_WAKE:
            return
        is_running = self.join(lane, urgent=True)
        self._woken_at[lane] = now
        if not is_running:
            self.dispatch()

    def join(self, lane: str, *, urgent: bool) -> bool:
        """Get in line, or make the holder look again. True if the lane is running."""
        now = self._clock.now()
        place = line.place(lane, now, urgent=urgent)
        row = self._update(
            lane,
            f"SET #look_until = :look_until, {KEEP_PLACE}",
            look_until=round(now + SHARED_WAKE + INDEX_LAG, 3),
            **place,
        )
        assert row is not None
        if line.is_running(row, now):
            return True
        # A place in the future was taken by a machine whose clock is ahead.
        if urgent and (not line.is_urgent(row) or line.order(row) > line.order(place)):
            condition = f"attribute_exists(#pk) AND ({NOBODYS_TURN})"
            self._update(lane, f"SET {TAKE_PLACE}", condition, now=now, **place)
        return False

    def dispatch(self, after: Turn | None = None) -> None:
        """Give the free turns to the lanes at the front of the line.

        Callers that race pick the same lanes, and the condition lets one of them win each.
        """
        now = self._clock.now()
        for lane in self._next_to_run(line.front(self._table, self._max_running), after):
            turn = f"{self._rng.getrandbits(64):016x}"
            if self._update(
                lane,
                "SET #turn = :turn, #started_at = :now, #lease_until = :until",
                f"attribute_exists(#pk) AND ({NOBODYS_TURN} OR {MY_TURN})",
                turn=turn,
                now=now,
                until=now + TIME_TO_START,
            ):
                self._start_worker(lane, turn)

    def give(self, lane: str, turn: str) -> None:
        """Give a lane, out of line, to a worker that is started by hand. Any holder loses it."""
        self.join(lane, urgent=True)
        now = self._clock.now()
        self._update(
            lane,
            "SET #turn = :turn, #started_at = :now, #lease_until = :until",
            "attribute_exists(#pk)",
            turn=turn,
            now=now,
            until=now + TIME_TO_WORK,
        )

    def renew(self, lane: str, turn: str) -> Turn | None:
        """Extend the lease for one invocation. None if the turn has passed to another."""
        until = self._clock.now() + TIME_TO_WORK
        row = self._update(lane, "SET #lease_until = :until", MY_TURN, turn=turn, until=until)
        return _turn(row) if row else None

    def release(self, turn: Turn) -> Turn | None:
        """Leave the line. If a wake-up came meanwhile, the turn goes on and is returned."""
        refused = self._table.write(
            Write(
                Key(PARTITION, turn.lane),
                condition=f"{MY_TURN} AND {NOT_WOKEN_SINCE}",
                values={"turn": turn.id, "look_until": turn.look_until},
            )
        )
        if refused and refused.row.get("turn") == turn.id:
            return _turn(refused.row)
        self.dispatch(after=turn)
        return None

    def wanted(self, turn: Turn, *, urgent: bool) -> bool:
        """Whether a lane is kept waiting that would go before us if we stepped aside."""
        now = self._clock.now()
        rows = line.front(self._table, self._max_running)
        others = [row for row in rows if row["sk"] != turn.lane]
        if len(others) < self._max_running:
            return False
        if turn.urgent and not urgent:
            return True  # we must change queues, to be counted in the background's share
        requeued = {"sk": turn.lane} | line.place(turn.lane, now, urgent=turn.urgent)
        return turn.lane not in self._next_to_run([*others, requeued], turn)

    def step_aside(self, turn: Turn, *, urgent: bool, looked_at: float) -> None:
        """Go to the back of the line with work still to do."""
        row = self._update(
            turn.lane,
            f"SET {TAKE_PLACE} REMOVE #turn, #lease_until",
            MY_TURN,
            turn=turn.id,
            **line.place(turn.lane, self._clock.now(), urgent=urgent),
        )
        if row and not urgent and row["look_until"] > max(looked_at, turn.look_until):
            self.join(turn.lane, urgent=True)
        self.dispatch(after=turn)

    def wait_for_worker(self, lane: str, until: float = inf) -> None:
        """Return when the lane's worker has let go or lost its lease, or at `until`."""
        key = Key(PARTITION, lane)
        while (now := self._clock.now()) <= until:
            if not line.is_running(self._table.get(key) or {}, now):
                return
            self._clock.sleep(1)

    def remove(self, lane: str) -> None:
        """Take a removed lane out of the line, once no worker has it."""
        self.wait_for_worker(lane)
        self._table.write(Write(Key(PARTITION, lane)))

    def _next_to_run(self, rows: list[Row], after: Turn | None) -> list[str]:
        after_urgent = after is not None and after.urgent
        return line.next_to_run(
            rows, self._max_running, self._clock.now(), after_urgent=after_urgent
        )

    def _update(
        self, lane: str, update: str, condition: str | None = None, **values: object
    ) -> Row | None:
        row = self._table.update(Write(Key(PARTITION, lane), None, update, condition, values))
        return None if isinstance(row, Refused) else row


def _turn(row: Row) -> Turn:
    return Turn(row["sk"], row["turn"], row["started_at"], row["look_until"], line.is_urgent(row))
