"""Work as rows of the table: their keys, their attributes and their places in the indexes."""

import json
from collections.abc import Iterable
from dataclasses import MISSING, fields
from functools import cache
from typing import Any

from spapi_inbox.domain.quota import Priority, Queue
from spapi_inbox.domain.record import RecordType, State
from spapi_inbox.domain.work import AnyWorkType, Claim, Work, WorkKey
from spapi_inbox.runtime.clock import DAY, iso, parse_time
from spapi_inbox.store import schema
from spapi_inbox.store.table import Key, Row, listed_as, shard

SHARDS = 16  # of a lane's records, their work and their history
FAILED, RETRYING = "failed", "retrying"  # named lists, across lanes
FINISHED_TASK_RETENTION = 30 * DAY
CLAIM = "claim_"  # marks write `claim_<subject><slot>`, and the next read merges them into `claims`
CLAIM_SLOTS = ("", "_1", "_2")  # the last to arrive is first

_ENCODED_APART = ("key", "queue", "due_at", "dirty_since", "claims")
# `rapid_reads` is here because a superseded read counts in place.
_LEFT_BY_MARKS = ("generation", "notified_at", "named", "importing", "restart", "rapid_reads")


class WorkTypes:
    """The types of work that a deployment has. Only decoding a row needs the list."""

    def __init__(self, types: Iterable[AnyWorkType]) -> None:
        self.by_name: dict[str, AnyWorkType] = {each: each for each in types}
        self.records = [each for each in self.by_name.values() if isinstance(each, RecordType)]
        queues = {q.name: q for each in self.by_name.values() for q in each.quota.queues()}
        self._queue_by_name = queues
        self.queues = sorted(queues.values(), key=lambda queue: not queue.priority.urgent)

    def key(self, row: Row) -> WorkKey:
        type, marketplace_id, name = row["sk"].split("#", 2)
        return WorkKey(row["pk"].split("#")[1], self.by_name[type], marketplace_id, name)

    def work(self, row: Row) -> Work:
        key, partition = self.key(row), row.get(schema.DUE_PARTITION_KEY)
        plain = {name: row[name] for name in _defaults(key.type) if name in row}
        if "state" in plain:
            plain["state"] = State(plain["state"])
        work: Work = key.type.row(
            key=key,
            queue=self._queue_by_name[partition.split("#")[1]] if partition else None,
            due_at=due_at(row),
            dirty_since=parse_time(row.get("dirty_since")),
            claims=_newest_claims(row),
            **plain,
        )
        return work


def encode(work: Work) -> Row:
    row = {
        name: round(value, 3) if isinstance(value, float) else value
        for name, default in _defaults(work.key.type).items()
        if (value := getattr(work, name)) != default or default is MISSING
    }
    if work.claims:
        row["claims"] = encode_claims(work.claims)
    if work.dirty_since is not None:
        row["dirty_since"] = iso(work.dirty_since)
    if work.queue:
        row[schema.DUE_PARTITION_KEY] = due_partition(work.key, work.queue)
        row[schema.DUE_SORT_KEY] = iso(work.due_at)
        if work.queue.priority.urgent:
            row["urgent_pk"] = row[schema.DUE_PARTITION_KEY]
    elif work.expires and work.read_at:
        row[schema.EXPIRES] = int(work.read_at + FINISHED_TASK_RETENTION)
    if work.failed or work.retrying:
        row |= listed_as(FAILED if work.failed else RETRYING, place_in_list(work.key))
    return row


def place_in_list(key: WorkKey) -> str:
    return f"{key.lane}#{row_key(key).sk}"


def left_by_reads(work: Work) -> Row:
    """Every attribute that no mark owns, with None for those that the row lacks."""
    names = [name for name in _defaults(work.key.type) if name not in _LEFT_BY_MARKS]
    row = encode(work)
    return {
        name: row.get(name)
        for name in (*names, "claims", schema.LIST_PARTITION_KEY, schema.LIST_SORT_KEY)
    }


def encode_claims(claims: Iterable[Claim]) -> str:
    return json.dumps(list(claims), separators=(",", ":"))


def partitions(lane: str) -> list[str]:
    return [f"work#{lane}#{part}" for part in (*range(SHARDS), "tasks")]


def row_key(key: WorkKey) -> Key:
    """The name comes last, so it may hold any character."""
    part = shard(key.name, SHARDS) if key.type.is_record else "tasks"
    return Key(f"work#{key.lane}#{part}", f"{key.type}#{key.marketplace_id}#{key.name}")


def due_partitions(lane: str, queue: Queue) -> list[str]:
    """Only marks for batched reads can come fast enough to fill one partition of the index."""
    busy = queue.quota.batch_size > 1 and queue.priority is not Priority.TIMED
    return [f"{lane}#{queue.name}#{number}" for number in range(2 if busy else 1)]


def due_partition(key: WorkKey, queue: Queue) -> str:
    choices = due_partitions(key.lane, queue)
    return choices[shard(key.name, len(choices))]


def due_at(row: Row) -> float:
    return parse_time(row.get(schema.DUE_SORT_KEY)) or 0


@cache
def _defaults(type: AnyWorkType) -> dict[str, Any]:
    """The fields that are stored as they are, unless they have their default."""
    return {each.name: each.default for each in fields(type.row) if each.name not in _ENCODED_APART}


def _newest_claims(row: Row) -> tuple[Claim, ...]:
    texts = [row[name] for name in sorted(row, reverse=True) if name.startswith(("claims", CLAIM))]
    claims = sorted((Claim(*c) for text in texts for c in json.loads(text)), key=lambda c: c.at)
    return tuple({claim.subject: claim for claim in claims}.values())
