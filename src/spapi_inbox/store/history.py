"""Each listing's recent changes, as they were published."""

import json
from collections.abc import Iterable, Iterator
from functools import cache
from typing import Any

from spapi_inbox.clock import DAY
from spapi_inbox.lane import Status
from spapi_inbox.store import schema
from spapi_inbox.store.bodies import Bodies
from spapi_inbox.store.lanes import Lanes
from spapi_inbox.store.table import Key, Table, Write, shard
from spapi_inbox.store.work import LISTING_SHARDS
from spapi_inbox.work import WorkKey


class History:
    def __init__(self, table: Table, bodies: Bodies, retention_days: int) -> None:
        self._table = table
        self._bodies = bodies
        self._retention = retention_days * DAY

    def add(self, changes: Iterable[tuple[WorkKey, int, str]], now: float) -> None:
        """Keep each (listing, revision, event detail). Adding one again changes nothing.

        Changes that reach us after their seller or marketplace was erased are not kept.
        """
        lane_of = cache(Lanes(self._table).get)
        writes = {}
        for listing, revision, detail in changes:
            if (lane := lane_of(listing.lane)) and (
                lane.status is Status.REMOVED
                or listing.marketplace_id in lane.removed_marketplace_ids
            ):
                continue
            partition, prefix = _scope(listing)
            key = Key(partition, f"{prefix}{revision:020}")
            body = self._bodies.pack(detail, f"{schema.SELLERS_PREFIX}{listing.lane}/history/")
            writes[key] = Write(key, body | {schema.EXPIRES: int(now + self._retention)})
        self._table.write_many(writes.values())

    def of(self, listing: WorkKey, now: float, page: int = 100) -> Iterator[dict[str, Any]]:
        """Newest first. DynamoDB removes expired rows days late, so they are skipped here."""
        partition, prefix = _scope(listing)
        for row in self._table.query(partition, prefix=prefix, descending=True, page=page):
            if row[schema.EXPIRES] > now:
                yield json.loads(self._bodies.unpack(row))


def partitions(lane: str) -> list[str]:
    return [f"history#{lane}#{number}" for number in range(LISTING_SHARDS)]


def _scope(listing: WorkKey) -> tuple[str, str]:
    """The SKU's length comes first, so that no SKU's prefix is another's."""
    partition = f"history#{listing.lane}#{shard(listing.name, LISTING_SHARDS)}"
    return partition, f"{listing.marketplace_id}#{len(listing.name)}#{listing.name}#"
