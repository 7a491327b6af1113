"""The line of lanes that have work, and the leases of those whose turn it is.

A lane has a row here from its wake-up until a worker finds it idle. The lease only protects
Amazon's quota and the account's Lambda concurrency: two workers on one lane are still correct, and
a lost wake-up is made good by the schedule.
"""

import random
from collections.abc import Callable
from dataclasses import dataclass

from spapi_inbox.clock import MINUTE, Clock
from spapi_inbox.store.table import Key, Refused, Row, Table, Write

PARTITION = "turns"
INDEX_LAG = 0.5  # what we allow the due index; work that takes longer waits for the schedule
SHARED_WAKE = 0.2  # work committed this soon after a wake-up needs none of its own
BACKGROUND_DELAY = 10 * MINUTE  # how far notifications may overtake sweeps and rechecks
TIME_TO_START = 20  # the lease, until the worker has begun
RECONCILE_TIMEOUT = 90  # of one invocation
TIME_TO_WORK = RECONCILE_TIMEOUT + 15  # the lease from then on

MY_TURN = "#turn = :turn"
NOBODYS_TURN = "attribute_not_exists(#turn) OR #lease_until < :now"
NOT_WOKEN_SINCE = "#look_until = :look_until"


@dataclass(frozen=True)
class Turn:
    lane: str
    id: str
    started_at: float
    look_until: float  # the holder must look for work once more after this, before it lets go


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
        place = _place(now, urgent)
        row = self._update(
            lane,
            "SET #look_until = :look_until, #place = if_not_exists(#place, :place)",
            look_until=round(now + SHARED_WAKE + INDEX_LAG, 3),
            place=place,
        )
        assert row is not None
        if _running(row, now):
            return True
        if row["place"] > place:
            self._update(lane, "SET #place = :place", "#place > :place", place=place)
        return False

    def dispatch(self) -> None:
        """Give the free turns to the lanes at the front of the line.

        Callers that race pick the same lanes, and the condition lets one of them win each.
        """
        now = self._clock.now()
        waiting, free = self._line(now)
        for row in waiting[:free]:
            turn = f"{self._rng.getrandbits(64):016x}"
            if self._update(
                row["sk"],
                "SET #turn = :turn, #started_at = :now, #lease_until = :until",
                f"attribute_exists(#pk) AND ({NOBODYS_TURN} OR {MY_TURN})",
                turn=turn,
                now=now,
                until=now + TIME_TO_START,
            ):
                self._start_worker(row["sk"], turn)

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
        self.dispatch()
        return None

    def wanted(self, *, urgent: bool) -> bool:
        """Whether a lane is kept waiting that would go before us if we stepped aside."""
        now = self._clock.now()
        waiting, free = self._line(now)
        return len(waiting) > free and waiting[0]["place"] < _place(now, urgent)

    def step_aside(self, turn: Turn, *, urgent: bool, looked_at: float) -> None:
        """Go to the back of the line with work still to do."""
        row = self._update(
            turn.lane,
            "SET #place = :place REMOVE #turn, #lease_until",
            MY_TURN,
            turn=turn.id,
            place=_place(self._clock.now(), urgent),
        )
        if row and not urgent and row["look_until"] > max(looked_at, turn.look_until):
            self.join(turn.lane, urgent=True)
        self.dispatch()

    def _line(self, now: float) -> tuple[list[Row], int]:
        """The waiting lanes in order, and how many more may run."""
        rows = list(self._table.query(PARTITION))
        waiting = sorted((r for r in rows if not _running(r, now)), key=lambda r: r["place"])
        return waiting, max(self._max_running - (len(rows) - len(waiting)), 0)

    def _update(
        self, lane: str, update: str, condition: str | None = None, **values: object
    ) -> Row | None:
        row = self._table.update(Write(Key(PARTITION, lane), None, update, condition, values))
        return None if isinstance(row, Refused) else row


def _place(now: float, urgent: bool) -> float:
    return now if urgent else now + BACKGROUND_DELAY


def _running(row: Row, now: float) -> bool:
    return "turn" in row and row["lease_until"] >= now


def _turn(row: Row) -> Turn:
    return Turn(row["sk"], row["turn"], row["started_at"], row["look_until"])
