"""One marketplace's work rows in the order of their names, merged from all its shards.

Python orders text by code point, and DynamoDB by UTF-8 bytes. The two orders are the same.
"""

from collections.abc import Iterator
from concurrent.futures import Executor
from dataclasses import dataclass, field
from operator import itemgetter
from typing import NamedTuple

from spapi_inbox.domain.work import Work, WorkKey
from spapi_inbox.store.table import Key, Row, Sieve, Table
from spapi_inbox.store.work_rows import SHARDS, WorkTypes, partitions, row_key

GROWTH = 4
MOST_SIFTED = 2000  # rows that one query looks at while few pass its sieve: about its 1 MB


class Run(NamedTuple):
    works: Iterator[Work]
    reached: WorkKey | None  # every key up to this one has been looked at; None at the end
    queries: int


@dataclass
class _Shard:
    partition: str
    reached: str | None  # None once it has been read to its end
    rows: list[Row] = field(default_factory=list)  # read, and not yet given out


def runs(
    table: Table, types: WorkTypes, pool: Executor, after: WorkKey, rows: int, most: int, text: str
) -> Iterator[Run]:
    """Each run is one round of parallel queries. Rounds start at `rows` and grow to `most`.

    With `text`, DynamoDB leaves out the rows whose search text does not contain it.
    """
    scope = row_key(after._replace(name="")).sk
    end = f"{scope[:-1]}$"
    sieve = Sieve("search_text", text) if text else None
    shards = [_Shard(each, scope + after.name) for each in partitions(after.lane)[:SHARDS]]
    page = rows // SHARDS + 1

    def read(shard: _Shard) -> int:
        last = Key(shard.partition, shard.reached or end)
        found, shard.reached = table.query_page(last, scope, end, page, sieve)
        shard.rows += found
        return len(found)

    while True:
        low = [shard for shard in shards if shard.reached and len(shard.rows) <= page // 2]
        returned = sum(pool.map(read, low))
        reached = min((shard.reached for shard in shards if shard.reached), default=None)
        ready: list[Row] = []
        for shard in shards:
            count = sum(row["sk"] <= (reached or end) for row in shard.rows)
            ready += shard.rows[:count]
            del shard.rows[:count]
        works = map(types.work, sorted(ready, key=itemgetter("sk")))
        if reached is None:
            yield Run(works, None, len(low))
            return
        yield Run(works, after._replace(name=reached.removeprefix(scope)), len(low))
        sparse = sieve and returned * GROWTH**2 < page * len(low)
        if sparse:
            page = min(page * GROWTH**2, most, MOST_SIFTED)
        else:
            page = min(page * GROWTH, most // SHARDS + 1)
