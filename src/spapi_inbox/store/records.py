"""Records of every kind. They are apart from work rows because a write is billed by the item."""

import json
from collections.abc import Collection, Iterable, Iterator
from typing import Any

from spapi_inbox.domain.record import Item, Record, RecordType, RecordWork, State
from spapi_inbox.domain.work import WorkKey
from spapi_inbox.runtime.clock import DAY
from spapi_inbox.store import results, schema
from spapi_inbox.store.bodies import Bodies
from spapi_inbox.store.table import Key, Row, Table, Write, listed_as, set_or_remove, shard
from spapi_inbox.store.work_rows import SHARDS, WorkTypes


class Records:
    """Builds the writes that go into a completion, and reads what they left.

    A record can be in one group: a named list for its lane. The missing and the deleted are in the
    groups named for those states, and a kind may name others.
    """

    def __init__(self, table: Table, bodies: Bodies, types: WorkTypes) -> None:
        self._table = table
        self._bodies = bodies
        self._types = types

    def put(
        self,
        work: RecordWork,
        item: Item,
        *,
        announce: bool,
        group: str | None = None,
        bulky: Collection[str] = (),
        problem_since: float | None = None,
    ) -> Write:
        """`bulky` names the parts of the document that its kind's `flatten` does not read."""
        key = work.key
        body, bulk_at = _bulk_last(item, bulky)
        row = {
            "state": State.PRESENT,
            "revision": work.revision,
            "digest": work.digest,
            "changed_at": work.read_at,
            "saved_at": work.read_at,
            "problem_since": problem_since,
            schema.PLACED_IN: work.placed_in,
            "bulk_at": bulk_at,
            schema.ANNOUNCE: key.type,
            schema.QUIET: None if announce else True,
            **self._bodies.pack(body, f"{schema.SELLERS_PREFIX}{key.lane}/{folder(key.type)}/"),
        }
        return Write(_row_key(key), row | (self._in_group(key, group) if group else {}))

    def put_state(self, work: RecordWork) -> Write:
        """Record `missing` or `deleted` and keep the last copy. Only a deletion is news."""
        values = {
            "state": work.state,
            "revision": work.revision,
            "changed_at": work.read_at,
            schema.ANNOUNCE: work.key.type,
            schema.QUIET: None if work.state is State.DELETED else True,
            **self._in_group(work.key, str(work.state)),
        }
        return Write(_row_key(work.key), update=set_or_remove(values), values=values)

    def remove(self, work: RecordWork, now: float) -> tuple[Write, ...]:
        """The publisher is sent no deletions, so a short-lived row tells it of this one."""
        key = work.key
        name = f"{schema.REMOVED}#{work.marketplace_id}#{key.type}#{key.name}"
        row = {
            "revision": work.revision,
            schema.ANNOUNCE: schema.REMOVED,
            schema.EXPIRES: int(now + DAY),
        }
        return Write(_row_key(key)), Write(Key(results.partitions(key.lane)[0], name), row)

    def get(self, keys: Iterable[WorkKey]) -> dict[WorkKey, Record]:
        return {key: self.decode(row) for key, row in self.rows(keys).items()}

    def rows(self, keys: Iterable[WorkKey]) -> dict[WorkKey, Row]:
        """Records as they are stored: compressed, so that many fit in memory."""
        return {self._key(row): row for row in self._table.get_many(map(_row_key, keys)).values()}

    def decode(self, row: Row) -> Record:
        return self._record(row, self._bodies.unpack(row))

    def copy_of(self, row: Row) -> tuple[Record, str]:
        """The record without its bulky parts, which stay unparsed, and the document's text."""
        text = self._bodies.unpack(row)
        return self._record(row, text[: row["bulk_at"]] + "}" if "bulk_at" in row else text), text

    def _record(self, row: Row, document: str) -> Record:
        return Record(
            key=self._key(row),
            state=State(row["state"]),
            revision=row["revision"],
            digest=row["digest"],
            changed_at=row["changed_at"],
            saved_at=row.get("saved_at"),
            problem_since=row.get("problem_since"),
            placed_in=row.get(schema.PLACED_IN),
            item=json.loads(document),
        )

    def group(
        self,
        type: RecordType[Any],
        lane: str,
        group: str,
        marketplace_id: str | None = None,
        page: int = 1000,
        after: str | None = None,
    ) -> Iterator[WorkKey]:
        """A group's keys by marketplace and name, going on `after` a name. The index lags."""
        first = f"{marketplace_id}#{after or ''}" if marketplace_id else ""
        last = f"{marketplace_id}$" if marketplace_id else ""
        name = _list_name(type, lane, group)
        entries = self._table.listed(name, first=first, last=last, page=page)
        return (key for key in map(self._key, entries) if key.name != after)

    def count(self, type: RecordType[Any], lane: str, group: str, most: int) -> int:
        return self._table.count_listed(_list_name(type, lane, group), most)

    def _in_group(self, key: WorkKey, group: str) -> Row:
        assert isinstance(key.type, RecordType)
        return listed_as(_list_name(key.type, key.lane, group), _row_key(key).sk)

    def _key(self, row: Row) -> WorkKey:
        type, lane, _ = row["pk"].split("#")
        return WorkKey(lane, self._types.by_name[type], *row["sk"].split("#", 1))


def partitions(type: str, lane: str) -> list[str]:
    return [f"{type}#{lane}#{number}" for number in range(SHARDS)]


def folder(type: str) -> str:
    """Where a lane's large records of this type are in the bucket."""
    return f"{type}s"


def _bulk_last(item: Item, bulky: Collection[str]) -> tuple[str, int | None]:
    """A document as JSON with its bulky parts last, and the place where they begin."""
    rest = {name: value for name, value in item.items() if name not in bulky}
    start = json.dumps(rest, separators=(",", ":"))
    if len(rest) == len(item):
        return start, None
    return json.dumps(rest | item, separators=(",", ":")), len(start) - 1


def _list_name(type: RecordType[Any], lane: str, group: str) -> str:
    return f"{type.prefix}{group}#{lane}"


def _row_key(key: WorkKey) -> Key:
    partition = f"{key.type}#{key.lane}#{shard(key.name, SHARDS)}"
    return Key(partition, f"{key.marketplace_id}#{key.name}")
