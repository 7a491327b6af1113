"""The protocol that keeps a listing from going backwards: mark, take a ticket, complete.

- A mark raises the generation and makes the key due. It needs no read, so it can share a
  transaction with the inbox row.
- A ticket is the work row, read consistently before the request goes to Amazon.
- A completion replaces the row, and is conditional on both the generation and the revision of its
  ticket. Every other writer changes one of the two, so nothing written since can be overwritten.
  When the condition fails, the read is thrown away: the mark that caused it has left the key due.
- A hot key is marked during every read, so it would never move. Its read is saved on the revision
  alone, and what the marks left stays in the row: the key is still dirty and due.
"""

import heapq
import json
from collections.abc import Iterable, Iterator
from dataclasses import MISSING, fields
from itertools import islice

from spapi_inbox.clock import DAY, iso, parse_time
from spapi_inbox.lane import Lane, lanes_prefix
from spapi_inbox.store import schema
from spapi_inbox.store.lanes import _update as set_or_remove
from spapi_inbox.store.table import Key, Row, Table, Write, listed_as, shard
from spapi_inbox.work import Cause, Claim, Due, Kind, Mark, Priority, State, Work, WorkKey

LISTING_SHARDS = 16
# Only marks can arrive fast enough to fill one partition of the index.
DUE_SHARDS = dict.fromkeys(Priority, 1) | {Priority.NOTIFIED: 2, Priority.SWEPT: 2}
FAILED, RETRYING = "failed", "retrying"  # named lists, across lanes
FINISHED_TASK_RETENTION = 30 * DAY  # feeds and ASINs; a listing's row never expires

NOT_MARKED_SINCE = "#generation = :generation"
NOT_SAVED_SINCE = "#revision = :revision"
TICKET_HOLDS = f"{NOT_MARKED_SINCE} AND {NOT_SAVED_SINCE}"

# A key keeps the place of its first unapplied mark: a storm can't push its turn back, and a mark
# pulls a waiting recheck forward.
KEEP_PLACE = (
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

_PLAIN_FIELDS = {
    field.name: field.default
    for field in fields(Work)
    if field.name not in ("key", "priority", "due_at", "dirty_since", "claims")
}
CLAIM = "claim_"  # and the subject: a mark can't compare, so it leaves its claim beside `claims`
# What a hot key's completion writes. The rest of the row belongs to the marks.
_LEFT_BY_READS = [
    *sorted(
        _PLAIN_FIELDS.keys()
        - {"generation", "notified_at", "named", "importing", "restart", "rapid_reads"}
    ),
    *("claims", schema.LIST_PARTITION_KEY, schema.LIST_SORT_KEY),
]


def mark(lane: Lane, what: Mark, now: float) -> Write:
    """The one way to raise a generation."""
    clauses = ["#revision = if_not_exists(#revision, :first)", KEEP_PLACE]
    clauses += LEFT_BY_CAUSE[what.cause]
    if what.named:
        clauses.append("#named = :true")
    if what.claim:
        clauses.append(f"#{CLAIM}{what.claim.subject} = :claim")
    return Write(
        row_key(what.key),
        update=f"SET {', '.join(clauses)} ADD #generation :one REMOVE #expires",
        values={
            "first": lane.first_revision,
            "now": iso(now),
            "seconds": round(now, 3),
            "due_pk": _due_partition(what.key, what.cause.priority),
            "claim": _encode_claims([what.claim] if what.claim else []),
            "true": True,
            "one": 1,
        },
    )


class WorkStore:
    def __init__(self, table: Table) -> None:
        self._table = table

    def tickets(self, keys: Iterable[WorkKey]) -> dict[WorkKey, Work]:
        """The rows as they are now. Keys that were never marked are left out."""
        works = map(_work, self._table.get_many(map(row_key, keys)).values())
        return {work.key: work for work in works}

    def complete(self, ticket: Work, outcome: Work, *also: Write) -> bool:
        """Write an outcome, and `also` with it, unless the ticket has been superseded."""
        key = row_key(ticket.key)
        held = {"generation": ticket.generation, "revision": ticket.revision}
        refused = self._table.write(Write(key, _row(outcome), None, TICKET_HOLDS, held), *also)
        if refused is None:
            return True
        if refused.row.get("revision") != ticket.revision:
            return False
        if ticket.hot:
            return self._table.write(_complete_hot(ticket, outcome), *also) is None
        count = "ADD #rapid_reads :one"
        self._table.write(Write(key, None, count, NOT_SAVED_SINCE, held | {"one": 1}))
        return False

    def due(self, lane: str, priority: Priority, now: float, most: int) -> tuple[list[Due], bool]:
        """Due keys, oldest first, and whether there may be more. The index lags the table."""
        shards = DUE_SHARDS[priority]
        page = max(most // shards, 1)
        last = iso(now) if priority is Priority.TIMED else ""
        found: list[Due] = []
        more = False
        for number in range(shards):
            partition = f"{lane}#{priority}#{number}"
            rows = self._table.query(partition, index=schema.DUE_INDEX, last=last, page=page)
            entries = [Due(work_key(row), priority, _due_at(row)) for row in islice(rows, page)]
            found += entries
            more |= len(entries) == page
        return sorted(found, key=lambda due: due.at), more

    def listings(
        self, lane: str, marketplace_id: str, *, after: str | None = None, page: int = 1000
    ) -> Iterator[Work]:
        """One marketplace's listing keys, shard by shard, going on `after` a SKU."""
        start = 0 if after is None else shard(after, LISTING_SHARDS)
        for number in range(start, LISTING_SHARDS):
            first = after if number == start else None
            works = self._listing_shard(lane, marketplace_id, number, first or "", page)
            yield from (work for work in works if work.key.name != after)

    def listings_by_sku(self, lane: str, marketplace_id: str, page: int) -> Iterator[Work]:
        shards = [
            self._listing_shard(lane, marketplace_id, number, "", page)
            for number in range(LISTING_SHARDS)
        ]
        return heapq.merge(*shards, key=lambda work: work.key.name)

    def in_trouble(self, name: str, seller_id: str | None = None) -> Iterator[Work]:
        """The work in the list FAILED or RETRYING."""
        entries = self._table.listed(name, prefix=lanes_prefix(seller_id))
        return map(_work, self._table.follow(entries))

    def _listing_shard(
        self, lane: str, marketplace_id: str, number: int, first: str, page: int
    ) -> Iterator[Work]:
        scope = f"{Kind.LISTING}#{marketplace_id}"
        rows = self._table.query(
            f"work#{lane}#{number}", first=f"{scope}#{first}", last=f"{scope}$", page=page
        )
        return map(_work, rows)


def partitions(lane: str) -> list[str]:
    return [f"work#{lane}#{part}" for part in (*range(LISTING_SHARDS), "tasks")]


def row_key(key: WorkKey) -> Key:
    """The name comes last, so it may hold any character."""
    part = shard(key.name, LISTING_SHARDS) if key.kind is Kind.LISTING else "tasks"
    return Key(f"work#{key.lane}#{part}", f"{key.kind}#{key.marketplace_id}#{key.name}")


def work_key(row: Row) -> WorkKey:
    kind, marketplace_id, name = row["sk"].split("#", 2)
    return WorkKey(row["pk"].split("#")[1], Kind(kind), marketplace_id, name)


def _complete_hot(ticket: Work, outcome: Work) -> Write:
    row = _row(outcome)
    values = {name: row.get(name) for name in _LEFT_BY_READS}
    if outcome.read_at and outcome.revision > ticket.revision:
        # The marks that remain came during the read.
        values |= dict.fromkeys(("dirty_since", schema.DUE_SORT_KEY), iso(outcome.read_at))
    return Write(
        row_key(ticket.key),
        update=set_or_remove(values),
        condition="#revision = :ticket_revision",
        values=values | {"ticket_revision": ticket.revision},
    )


def _encode_claims(claims: Iterable[Claim]) -> str:
    return json.dumps(list(claims), separators=(",", ":"))


def _newest_claims(row: Row) -> tuple[Claim, ...]:
    texts = [row.get("claims", "[]"), *(row[name] for name in row if name.startswith(CLAIM))]
    claims = sorted((Claim(*c) for text in texts for c in json.loads(text)), key=lambda c: c.at)
    return tuple({claim.subject: claim for claim in claims}.values())


def _due_partition(key: WorkKey, priority: Priority) -> str:
    return f"{key.lane}#{priority}#{shard(key.name, DUE_SHARDS[priority])}"


def _due_at(row: Row) -> float:
    return parse_time(row.get(schema.DUE_SORT_KEY)) or 0


def _work(row: Row) -> Work:
    plain = {name: row[name] for name in _PLAIN_FIELDS if name in row}
    if "state" in plain:
        plain["state"] = State(plain["state"])
    partition = row.get(schema.DUE_PARTITION_KEY)
    return Work(
        key=work_key(row),
        priority=Priority(partition.split("#")[1]) if partition else None,
        due_at=_due_at(row),
        dirty_since=parse_time(row.get("dirty_since")),
        claims=_newest_claims(row),
        **plain,
    )


def _row(work: Work) -> Row:
    row = {
        name: round(value, 3) if isinstance(value, float) else value
        for name, default in _PLAIN_FIELDS.items()
        if (value := getattr(work, name)) != default or default is MISSING
    }
    if work.claims:
        row["claims"] = _encode_claims(work.claims)
    if work.dirty_since is not None:
        row["dirty_since"] = iso(work.dirty_since)
    if work.priority:
        row[schema.DUE_PARTITION_KEY] = _due_partition(work.key, work.priority)
        row[schema.DUE_SORT_KEY] = iso(work.due_at)
        if work.priority.urgent:
            row["urgent_pk"] = row[schema.DUE_PARTITION_KEY]
    elif work.key.kind in (Kind.ASIN, Kind.FEED) and work.read_at:
        row[schema.EXPIRES] = int(work.read_at + FINISHED_TASK_RETENTION)
    if work.failed or work.retrying:
        order = f"{work.key.lane}#{row_key(work.key).sk}"
        row |= listed_as(FAILED if work.failed else RETRYING, order)
    return row
