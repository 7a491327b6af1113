"""The protocol that keeps a record from going backwards: mark, take a ticket, complete.

- A mark raises the generation and makes the key due. It needs no read, so it can share a
  transaction with the inbox row.
- A ticket is the work row, read consistently before the request goes to Amazon.
- A completion replaces the row, and is conditional on both the generation and the revision of its
  ticket. Every other writer changes one of the two, so nothing written since can be overwritten.
  When the condition fails, the read is thrown away: the mark that caused it has left the key due.
- A hot key is marked during every read, so it would never move. Its read is saved on the revision
  alone, and what the marks left stays in the row: the key is still dirty and due.
"""

from collections.abc import Container, Iterable, Iterator
from concurrent.futures import Executor
from itertools import islice, pairwise
from typing import cast

from spapi_inbox.domain.lane import Lane, lanes_prefix
from spapi_inbox.domain.quota import Priority, Queue, Quota
from spapi_inbox.domain.work import Cause, Due, Mark, W, Work, WorkKey, WorkType
from spapi_inbox.runtime.clock import Clock, iso
from spapi_inbox.store import schema, work_rows, work_scan
from spapi_inbox.store.table import ABSENT, Table, Write, set_or_remove, shard
from spapi_inbox.store.work_rows import CLAIM, CLAIM_SLOTS, SHARDS, WorkTypes, row_key
from spapi_inbox.store.work_scan import Run

NOT_MARKED_SINCE = "#generation = :ticket_generation"
NOT_SAVED_SINCE = "#revision = :ticket_revision"
TICKET_HOLDS = f"{NOT_MARKED_SINCE} AND {NOT_SAVED_SINCE}"

# A key is due from its first unapplied mark, so later marks can't delay it, and a mark brings a
# scheduled recheck forward.
KEEP_DUE_TIME = (
    "#dirty_since = if_not_exists(#dirty_since, :now), #due_sk = if_not_exists(#dirty_since, :now)"
)
PROMOTE = "#due_pk = :due_pk, #urgent_pk = :due_pk"
NEVER_DEMOTE = "#due_pk = if_not_exists(#urgent_pk, :due_pk)"
LEFT_BY_CAUSE = {
    Cause.NOTIFICATION: [PROMOTE, "#notified_at = :seconds"],
    Cause.OPERATOR: [PROMOTE, "#restart = :true"],
    Cause.SWEEP: [NEVER_DEMOTE],
    Cause.IMPORT: [NEVER_DEMOTE, "#importing = :true"],
}


def mark(lane: Lane, what: Mark, now: float) -> Write:
    """The one way to raise a generation."""
    clauses = ["#revision = if_not_exists(#revision, :first)", KEEP_DUE_TIME]
    clauses += LEFT_BY_CAUSE[what.cause]
    if what.named:
        clauses.append("#named = :true")
    if what.claim:
        clauses += _keep_claim(what.claim.subject)
    return Write(
        row_key(what.key),
        update=f"SET {', '.join(clauses)} ADD #generation :one REMOVE #expires",
        values={
            "first": lane.first_revision,
            "now": iso(now),
            "seconds": round(now, 3),
            "due_pk": work_rows.due_partition(what.key, what.queue),
            "claim": work_rows.encode_claims([what.claim] if what.claim else []),
            "no_claims": work_rows.encode_claims([]),
            "true": True,
            "one": 1,
        },
    )


def _keep_claim(subject: str) -> list[str]:
    """Notifications come in any order and a mark can't compare times, so keep the last few."""
    slots = [f"#{CLAIM}{subject}{suffix}" for suffix in CLAIM_SLOTS]
    shifts = [f"{older} = if_not_exists({newer}, :no_claims)" for newer, older in pairwise(slots)]
    return [*reversed(shifts), f"{slots[0]} = :claim"]


class WorkStore:
    def __init__(
        self, table: Table, types: WorkTypes, quotas: Container[Quota], clock: Clock, pool: Executor
    ) -> None:
        """Only the queues of `quotas` are ever polled."""
        self._table = table
        self._types = types
        self._clock = clock
        self._pool = pool
        self.queues = [queue for queue in types.queues if queue.quota in quotas]

    def mark(self, lane: Lane, marks: Iterable[Mark]) -> None:
        """Mark keys, each on its own. Ingest marks inside its transaction instead."""
        now = self._clock.now()
        list(self._pool.map(self._table.write, [mark(lane, each, now) for each in marks]))

    def tickets(self, keys: Iterable[WorkKey]) -> dict[WorkKey, Work]:
        """The rows as they are now. Keys that were never marked are left out."""
        works = map(self._types.work, self._table.get_many(map(row_key, keys)).values())
        return {work.key: work for work in works}

    def tickets_of(self, type: WorkType[W], keys: Iterable[WorkKey]) -> dict[WorkKey, W]:
        """The same for the keys of one type, whose rows have that type's own fields."""
        return cast(dict[WorkKey, W], self.tickets(key for key in keys if key.type == type))

    def tickets_or_blanks(
        self, lane: Lane, type: WorkType[W], keys: Iterable[WorkKey]
    ) -> dict[WorkKey, W]:
        """A key with no row gets a blank ticket, which holds for as long as it has none."""
        blanks = {key: type.row(key, generation=0, revision=lane.first_revision) for key in keys}
        return blanks | self.tickets_of(type, blanks)

    def complete(self, ticket: Work, outcome: Work, *also: Write) -> bool:
        """Write an outcome, and `also` with it, unless the ticket has been superseded."""
        key = row_key(ticket.key)
        held = {"ticket_generation": ticket.generation, "ticket_revision": ticket.revision}
        condition = ABSENT if ticket.is_blank else TICKET_HOLDS
        refused = self._table.write(
            Write(key, work_rows.encode(outcome), condition=condition, values=held), *also
        )
        if refused is None:
            return True
        if ticket.is_blank or refused.row.get("revision") != ticket.revision:
            return False
        if not ticket.hot:
            count = "ADD #rapid_reads :one"
            self._table.write(Write(key, None, count, NOT_SAVED_SINCE, held | {"one": 1}))
            return False
        values = work_rows.left_by_reads(outcome)
        if outcome.read_at and outcome.revision > ticket.revision:
            # The marks that remain came during the read.
            values |= dict.fromkeys(("dirty_since", schema.DUE_SORT_KEY), iso(outcome.read_at))
        write = Write(key, None, set_or_remove(values), NOT_SAVED_SINCE, held | values)
        return self._table.write(write, *also) is None

    def due(self, lane: str, queue: Queue, now: float, most: int) -> tuple[list[Due], bool]:
        """Due keys, oldest first, and whether there may be more. The index lags the table."""
        partitions = work_rows.due_partitions(lane, queue)
        page = max(most // len(partitions), 1)
        last = iso(now) if queue.priority is Priority.TIMED else ""
        found: list[Due] = []
        more = False
        for partition in partitions:
            rows = self._table.query(partition, index=schema.DUE_INDEX, last=last, page=page)
            entries = [
                Due(self._types.key(row), queue, work_rows.due_at(row))
                for row in islice(rows, page)
            ]
            found += entries
            more |= len(entries) == page
        return sorted(found, key=lambda due: due.at), more

    def scan(
        self,
        type: WorkType[W],
        lane: str,
        marketplace_id: str,
        *,
        after: str | None = None,
        page: int = 1000,
    ) -> Iterator[W]:
        """One marketplace's keys of a type of record, shard by shard, going on `after` a name."""
        start = 0 if after is None else shard(after, SHARDS)
        for number in range(start, SHARDS):
            first = after if number == start else None
            works = self._shard(type, lane, marketplace_id, number, first or "", page)
            yield from (work for work in works if work.key.name != after)

    def scan_by_name(self, after: WorkKey, rows: int, most: int, text: str = "") -> Iterator[Run]:
        """The work that follows a key in its marketplace. See `work_scan.runs`."""
        return work_scan.runs(self._table, self._types, self._pool, after, rows, most, text)

    def keys_in_trouble(
        self, name: str, seller_id: str | None = None, page: int = 1000
    ) -> Iterator[WorkKey]:
        """The keys in the list FAILED or RETRYING. The index lags the table."""
        entries = self._table.listed(name, prefix=lanes_prefix(seller_id), page=page)
        return map(self._types.key, entries)

    def failed_keys(self, first: WorkKey, last_lane: str) -> Iterator[WorkKey]:
        """The failed keys of one type, from `first` to the end of a lane. The index lags."""
        start = work_rows.place_in_list(first)
        entries = self._table.listed(work_rows.FAILED, first=start, last=f"{last_lane}$")
        return (key for key in map(self._types.key, entries) if key.type == first.type)

    def in_trouble(self, name: str, seller_id: str | None = None) -> Iterator[Work]:
        """The work in the list FAILED or RETRYING."""
        entries = self._table.listed(name, prefix=lanes_prefix(seller_id))
        return map(self._types.work, self._table.follow(entries))

    def _shard(
        self, type: WorkType[W], lane: str, marketplace_id: str, number: int, first: str, page: int
    ) -> Iterator[W]:
        scope = f"{type}#{marketplace_id}"
        rows = self._table.query(
            f"work#{lane}#{number}", first=f"{scope}#{first}", last=f"{scope}$", page=page
        )
        return cast(Iterator[W], map(self._types.work, rows))
