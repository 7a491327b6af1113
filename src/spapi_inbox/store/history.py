"""Each record's recent changes, as they were published."""

import json
from collections.abc import Iterable, Iterator
from functools import cache
from math import inf
from typing import Any

from spapi_inbox.domain.lane import Status
from spapi_inbox.domain.record import Record, RecordType
from spapi_inbox.domain.work import WorkKey
from spapi_inbox.runtime.clock import DAY
from spapi_inbox.store import schema
from spapi_inbox.store.bodies import Bodies
from spapi_inbox.store.lanes import Lanes
from spapi_inbox.store.table import Key, Table, Write, shard
from spapi_inbox.store.work_rows import SHARDS


class History:
    def __init__(self, table: Table, bodies: Bodies, retention_days: int) -> None:
        self._table = table
        self._bodies = bodies
        self._retention = retention_days * DAY

    def add(self, changes: Iterable[tuple[Record, str]], now: float) -> None:
        """Keep each record's event detail. Adding one again changes nothing.

        Changes that reach us after their seller or marketplace was erased are not kept.
        """
        lane_of = cache(Lanes(self._table).get)
        writes = {}
        for record, detail in changes:
            if (lane := lane_of(record.key.lane)) and (
                lane.status is Status.REMOVED
                or record.marketplace_id in lane.removed_marketplace_ids
            ):
                continue
            partition, prefix = _location(record.key)
            key = Key(partition, f"{prefix}{record.revision:020}")
            body = self._bodies.pack(detail, f"{schema.SELLERS_PREFIX}{record.key.lane}/history/")
            row = {schema.PLACED_IN: record.placed_in, schema.EXPIRES: int(now + self._retention)}
            writes[key] = Write(key, body | row)
        self._table.write_many(writes.values())

    def delete(self, record: WorkKey, revision: int) -> None:
        """A record's changes up to a revision."""
        partition, prefix = _location(record)
        rows = self._table.query(partition, first=prefix, last=f"{prefix}{revision:020}")
        self._table.write_many(Write(Key.of(row)) for row in rows)

    def of(self, record: WorkKey, now: float, page: int = 100) -> Iterator[dict[str, Any]]:
        """Newest first."""
        return (change for _, change in self.by_revision(record, now, page))

    def by_revision(
        self, record: WorkKey, now: float, page: int = 100, before: float = inf
    ) -> Iterator[tuple[int, dict[str, Any]]]:
        """DynamoDB removes expired rows days late, so they are skipped here."""
        partition, prefix = _location(record)
        for row in self._table.query(partition, prefix=prefix, descending=True, page=page):
            revision = int(row[schema.SORT_KEY].removeprefix(prefix))
            if revision < before and row[schema.EXPIRES] > now:
                yield revision, json.loads(self._bodies.unpack(row))


def partitions(type: RecordType[Any], lane: str) -> list[str]:
    return [f"{type.prefix}history#{lane}#{number}" for number in range(SHARDS)]


def _location(record: WorkKey) -> tuple[str, str]:
    """The partition and sort-key prefix. The name's length keeps `A` from matching `A#B`."""
    assert isinstance(record.type, RecordType)
    partition = partitions(record.type, record.lane)[shard(record.name, SHARDS)]
    return partition, f"{record.marketplace_id}#{len(record.name)}#{record.name}#"
