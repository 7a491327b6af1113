"""A pass over every seller and record, in an order that a cursor can resume."""

from collections.abc import Iterator
from concurrent.futures import Executor
from functools import partial
from itertools import islice
from typing import NamedTuple

from spapi_inbox.domain.lane import Lane
from spapi_inbox.store import records, schema
from spapi_inbox.store.stores import Store
from spapi_inbox.store.table import Row


class Scan(NamedTuple):
    """A pass over every record of one seller, or of all. It goes on after this place."""

    seller_id: str | None
    lane: str = ""
    type: str = ""  # empty just after the lane's seller row
    shard: int = 0
    sort_key: str = ""


# A place, its lane, and the record's row there. The lane's own place has no row.
Found = tuple[Scan, Lane, Row | None]


class Scanner:
    """The order is by lane, type of record, shard and sort key."""

    def __init__(self, store: Store, pool: Executor) -> None:
        self._store = store
        self._pool = pool

    def page(self, after: Scan, limit: int) -> list[Found]:
        """Fewer than `limit` only at the end of the pass."""
        found: list[Found] = []
        for lane in self._store.lanes.registered_from(after.lane, after.seller_id):
            if len(found) == limit:
                break
            if lane.id > after.lane:
                after = Scan(after.seller_id, lane.id)
                found.append((after, lane, None))
            for type in sorted(self._store.types.records):
                if type > after.type:
                    after = Scan(after.seller_id, lane.id, type)
                if type == after.type:
                    room = limit - len(found)
                    found += islice(self._of_type(lane, after, room), room)
        return found

    def _of_type(self, lane: Lane, after: Scan, room: int) -> Iterator[Found]:
        """Shards are of about one size, so the last one read tells how many to read at once."""
        partitions = records.partitions(after.type, lane.id)
        shard, width = after.shard, 1
        while shard < len(partitions) and room > 0:
            start = after.sort_key if shard == after.shard else ""
            read = partial(self._rows, after=start, most=room)
            for rows in list(self._pool.map(read, partitions[shard : shard + width])):
                for row in rows:
                    yield after._replace(shard=shard, sort_key=row["sk"]), lane, row
                shard, room = shard + 1, room - len(rows)
                width = 1 if start else room // (len(rows) + 1) + 1

    def _rows(self, partition: str, *, after: str, most: int) -> list[Row]:
        rows = self._store.table.query(partition, first=after, page=most + 1)
        return list(islice((row for row in rows if row["sk"] != after), most))


def marketplace_of(row: Row | None) -> str:
    return str(row.get(schema.PLACED_IN) or row["sk"].partition("#")[0]) if row else ""
