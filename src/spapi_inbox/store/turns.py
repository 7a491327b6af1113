"""The rows of the lanes that wait for a turn or have one. `reconcile.turns` has the policy.

A lane has a row from its wake-up until a worker finds it idle. The row is listed in one of two
queues, urgent or background, at a position that sorts by the time of joining.
"""

from dataclasses import dataclass
from itertools import islice

from spapi_inbox.runtime.clock import iso
from spapi_inbox.store import schema
from spapi_inbox.store.table import PRESENT, Key, Refused, Row, Table, Write, listed_as

PARTITION = "turns"
URGENT, BACKGROUND = "turns#urgent", "turns#background"  # named lists

# `look_until` is the stored name of `poll_until`.
HOLDS_LEASE = "#turn = :turn"
NOT_LEASED = "attribute_not_exists(#turn) OR #lease_until < :now"
NOT_WOKEN_SINCE = "#look_until = :poll_until"
START_LEASE = "SET #turn = :turn, #started_at = :now, #lease_until = :until"
SET_POSITION = "#list_pk = :list_pk, #list_sk = :list_sk"
KEEP_POSITION = (
    "#list_pk = if_not_exists(#list_pk, :list_pk), #list_sk = if_not_exists(#list_sk, :list_sk)"
)


@dataclass(frozen=True)
class QueuedLane:
    lane: str
    urgent: bool
    position: str  # empty in a row that release 0.1 wrote, which therefore goes first
    poll_until: float = 0  # the lease's holder must poll once after this time before it releases
    turn: str | None = None  # the id of the lease, which may have expired
    started_at: float = 0
    lease_until: float = 0

    def is_running(self, now: float) -> bool:
        return self.turn is not None and self.lease_until >= now


def at_back(lane: str, now: float, *, urgent: bool) -> QueuedLane:
    """A lane as it would stand if it joined a queue now."""
    return QueuedLane(lane, urgent, f"{iso(now)}#{lane}")


class TurnStore:
    def __init__(self, table: Table) -> None:
        self._table = table

    def get(self, lane: str) -> QueuedLane | None:
        row = self._table.get(Key(PARTITION, lane))
        return _decode(row) if row else None

    def front(self, most: int) -> list[QueuedLane]:
        """At least the first `most` lanes of each queue, from a bounded number of rows.

        A short line is read whole, so that index lag can't hide the only lane that waits.
        """
        rows = list(islice(self._table.query(PARTITION, page=most), most))
        if len(rows) == most:
            seen = {row["sk"] for row in rows}
            rows += self._table.follow(
                entry
                for queue in (URGENT, BACKGROUND)
                for entry in islice(self._table.listed(queue, page=most), most)
                if entry["sk"] not in seen
            )
        return list({row["sk"]: _decode(row) for row in rows}.values())

    def enqueue(self, back: QueuedLane, poll_until: float) -> QueuedLane:
        """Add a lane and set `poll_until`. A lane that is already queued keeps its position."""
        update = f"SET #look_until = :poll_until, {KEEP_POSITION}"
        queued = self._update(back.lane, update, None, poll_until=poll_until, **_position(back))
        assert queued is not None
        return queued

    def move(self, to: QueuedLane, now: float) -> None:
        """Change the queue and position of a lane that is waiting."""
        condition = f"{PRESENT} AND ({NOT_LEASED})"
        self._update(to.lane, f"SET {SET_POSITION}", condition, now=now, **_position(to))

    def acquire(self, lane: str, turn: str, now: float, until: float) -> bool:
        """Lease a queued lane. False if another has the lease."""
        condition = f"{PRESENT} AND ({NOT_LEASED} OR {HOLDS_LEASE})"
        return bool(self._update(lane, START_LEASE, condition, turn=turn, now=now, until=until))

    def take_over(self, lane: str, turn: str, now: float, until: float) -> None:
        """Lease a queued lane, whoever has the lease."""
        self._update(lane, START_LEASE, PRESENT, turn=turn, now=now, until=until)

    def renew(self, lane: str, turn: str, until: float) -> QueuedLane | None:
        """None if the lease has passed to another."""
        return self._update(lane, "SET #lease_until = :until", HOLDS_LEASE, turn=turn, until=until)

    def requeue(self, to: QueuedLane, turn: str) -> QueuedLane | None:
        """End the lease and move the lane. None if the lease has passed to another."""
        update = f"SET {SET_POSITION} REMOVE #turn, #lease_until"
        return self._update(to.lane, update, HOLDS_LEASE, turn=turn, **_position(to))

    def release(self, lane: str, turn: str, poll_until: float) -> QueuedLane | None:
        """Delete the row. If it was woken since or leased to another, it stays and is returned."""
        refused = self._table.write(
            Write(
                Key(PARTITION, lane),
                condition=f"{HOLDS_LEASE} AND {NOT_WOKEN_SINCE}",
                values={"turn": turn, "poll_until": poll_until},
            )
        )
        return _decode(refused.row) if refused and refused.row else None

    def delete(self, lane: str) -> None:
        self._table.write(Write(Key(PARTITION, lane)))

    def _update(
        self, lane: str, update: str, condition: str | None, **values: object
    ) -> QueuedLane | None:
        row = self._table.update(Write(Key(PARTITION, lane), None, update, condition, values))
        return None if isinstance(row, Refused) else _decode(row)


def _position(queued: QueuedLane) -> Row:
    return listed_as(URGENT if queued.urgent else BACKGROUND, queued.position)


def _decode(row: Row) -> QueuedLane:
    return QueuedLane(
        lane=row["sk"],
        urgent=row.get(schema.LIST_PARTITION_KEY) != BACKGROUND,
        position=row.get(schema.LIST_SORT_KEY, ""),
        poll_until=row.get("look_until", 0),
        turn=row.get("turn"),
        started_at=row.get("started_at", 0),
        lease_until=row.get("lease_until", 0),
    )
