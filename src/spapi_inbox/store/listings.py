"""Listing documents. They are apart from work rows because a write is billed by the item."""

import json
from collections.abc import Iterable, Iterator
from enum import StrEnum

from spapi_inbox import listing
from spapi_inbox.listing import Document, Item
from spapi_inbox.store import schema
from spapi_inbox.store.bodies import Bodies
from spapi_inbox.store.table import Key, Row, Table, Write, listed_as, shard
from spapi_inbox.store.work import LISTING_SHARDS
from spapi_inbox.work import Kind, State, Work, WorkKey

PARTITION = "listing"


class Group(StrEnum):
    """Named lists, for each lane. A listing that is present and buyable is in none."""

    NOT_BUYABLE = "not-buyable"
    MISSING = "missing"
    DELETED = "deleted"


class Listings:
    """Builds the writes that go into a completion, and reads what they left."""

    def __init__(self, table: Table, bodies: Bodies) -> None:
        self._table = table
        self._bodies = bodies

    def put(self, work: Work, item: Item, *, announce: bool) -> Write:
        body = json.dumps(item, separators=(",", ":"))
        row = {
            "state": State.PRESENT,
            "revision": work.revision,
            "digest": work.digest,
            "changed_at": work.read_at,
            "saved_at": work.read_at,
            schema.ANNOUNCE: "listing" if announce else None,
            **self._bodies.pack(body, f"{schema.SELLERS_PREFIX}{work.key.lane}/listings/"),
        }
        key = _row_key(work.key)
        if not listing.buyable(item):
            row |= listed_as(_list_name(work.key.lane, Group.NOT_BUYABLE), key.sk)
        return Write(key, row)

    def put_state(self, work: Work) -> Write:
        """Record `missing` or `deleted` and keep the last copy. Only a deletion is news."""
        key = _row_key(work.key)
        update = (
            "SET #state = :state, #revision = :revision, #changed_at = :changed_at,"
            " #list_pk = :list_pk, #list_sk = :list_sk"
        )
        update += ", #announce = :announce" if work.state is State.DELETED else " REMOVE #announce"
        values = {
            "state": work.state,
            "revision": work.revision,
            "changed_at": work.read_at,
            "announce": "listing",
            **listed_as(_list_name(work.key.lane, Group(str(work.state))), key.sk),
        }
        return Write(key, update=update, values=values)

    def documents(self, keys: Iterable[WorkKey]) -> dict[WorkKey, Document]:
        return {key: self.document(row) for key, row in self.rows(keys).items()}

    def rows(self, keys: Iterable[WorkKey]) -> dict[WorkKey, Row]:
        """Documents as they are stored: compressed, so that many fit in memory."""
        return {_work_key(row): row for row in self._table.get_many(map(_row_key, keys)).values()}

    def document(self, row: Row) -> Document:
        return Document(
            key=_work_key(row),
            state=State(row["state"]),
            revision=row["revision"],
            digest=row["digest"],
            changed_at=row["changed_at"],
            saved_at=row.get("saved_at"),
            item=json.loads(self._bodies.unpack(row)),
        )

    def group(
        self,
        lane: str,
        group: Group,
        marketplace_id: str | None = None,
        page: int = 1000,
        after: str | None = None,
    ) -> Iterator[WorkKey]:
        """A group's keys by marketplace and SKU, going on `after` a SKU. The index lags."""
        first = f"{marketplace_id}#{after or ''}" if marketplace_id else ""
        last = f"{marketplace_id}$" if marketplace_id else ""
        entries = self._table.listed(_list_name(lane, group), first=first, last=last, page=page)
        return (key for key in map(_work_key, entries) if key.name != after)

    def count(self, lane: str, group: Group, most: int) -> int:
        return self._table.count_listed(_list_name(lane, group), most)


def partitions(lane: str) -> list[str]:
    return [f"{PARTITION}#{lane}#{number}" for number in range(LISTING_SHARDS)]


def _list_name(lane: str, group: Group) -> str:
    return f"{group}#{lane}"


def _row_key(key: WorkKey) -> Key:
    number = shard(key.name, LISTING_SHARDS)
    return Key(f"{PARTITION}#{key.lane}#{number}", f"{key.marketplace_id}#{key.name}")


def _work_key(row: Row) -> WorkKey:
    marketplace_id, sku = row["sk"].split("#", 1)
    return WorkKey(row["pk"].split("#")[1], Kind.LISTING, marketplace_id, sku)
