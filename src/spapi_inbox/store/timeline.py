"""Lists of notifications by time, which the inbox and the holds share.

An entry's sort key is its time and then a short hash of each SKU and order that it names. A search
for one of those reads only the index's small entries, and fetches the rows whose hashes match.
Unlike an index by SKU, that costs no write.
"""

import heapq
import re
import zlib
from collections.abc import Iterable, Iterator, Sequence
from itertools import dropwhile
from typing import NamedTuple

from spapi_inbox.notifications.parse import Notification
from spapi_inbox.runtime.clock import iso
from spapi_inbox.store import schema
from spapi_inbox.store.table import Key, Row, Table, listed_as

MAX_TAGS = 20  # an entry that would need more has none, like those of release 0.1
# The two long parts of an order number such as 112-1234567-1234567. Matches may overlap.
_ORDER_NUMBER = re.compile(r"-(?=([0-9]{7}-[0-9]{7}))")


class Position(NamedTuple):
    """An entry's exact place, even among entries of the same millisecond."""

    order: str
    list: str
    pk: str
    sk: str


class Listed(NamedTuple):
    """What the index knows of a notification, so that a search need not fetch it."""

    position: Position
    type: str
    seller_id: str | None

    @property
    def key(self) -> Key:
        return Key(self.position.pk, self.position.sk)

    @property
    def notification_id(self) -> str:
        """Only of an inbox entry: a hold's key has the hold's id."""
        return self.position.pk.partition("#")[2]

    @property
    def received(self) -> str:
        """An ISO 8601 time."""
        return self.position.order.partition("#")[0]

    def may_name(self, tags: Iterable[str]) -> bool:
        """False only if it names none of the things that have these tags."""
        _, tagged, own = self.position.order.partition("#")
        return not tagged or not set(own.split(",")).isdisjoint(tags)


def tag(name: str) -> str:
    return f"{zlib.crc32(name.encode(errors='replace')) & 0xFFFFFF:x}"


def order_numbers(text: str) -> list[str]:
    """What is tagged of each order number in a text."""
    return _ORDER_NUMBER.findall(text)


def listed_at(name: str, now: float, notification: Notification, also: Iterable[str] = ()) -> Row:
    """The attributes that put a notification in a list. `also` are more names to find it by."""
    names = (*notification.skus, notification.order_id, *order_numbers(notification.text), *also)
    tags = sorted({tag(each) for each in names if each})
    return listed_as(name, f"{iso(now)}#{','.join(tags)}" if len(tags) <= MAX_TAGS else iso(now))


def walk(
    table: Table,
    lists: Sequence[str],
    *,
    newest_first: bool,
    since: float | None = None,
    until: float | None = None,
    after: Position | None = None,
    page: int = 1000,
) -> Iterator[Listed]:
    """The entries of several lists as one, by sort key and then by list. The index lags."""
    first = iso(since) if since else ""
    last = f"{iso(until) if until else '9'}$"  # "$" sorts after any tags of that millisecond
    if after and newest_first:
        last = min(last, after.order)
    elif after:
        first = max(first, after.order)
    if first > last:
        return iter(())

    def entries(name: str) -> Iterator[Listed]:
        start = None
        if after and name == after.list and first <= after.order <= last:
            start = Key(after.pk, after.sk)._asdict() | listed_as(name, after.order)
        rows = table.listed(
            name, first=first, last=last, descending=newest_first, after=start, page=page
        )
        found = map(_listed, rows)
        if after and name != after.list and (name > after.list) == newest_first:
            # This list's entries with the same sort key came before `after`.
            return dropwhile(lambda each: each.position.order == after.order, found)
        return found

    return merge(map(entries, lists), newest_first=newest_first)


def merge(walks: Iterable[Iterator[Listed]], *, newest_first: bool) -> Iterator[Listed]:
    return heapq.merge(*walks, key=lambda each: each.position[:2], reverse=newest_first)


def _listed(row: Row) -> Listed:
    position = Position(row[schema.LIST_SORT_KEY], row[schema.LIST_PARTITION_KEY], *Key.of(row))
    return Listed(position, row["type"], row.get("seller_id"))
