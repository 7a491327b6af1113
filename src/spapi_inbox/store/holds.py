"""Holds: readable notifications that can't be trusted or scoped. They expire in 30 days."""

import hashlib
import json
from collections.abc import Iterable, Iterator
from concurrent.futures import Executor
from dataclasses import dataclass
from functools import partial
from itertools import chain, islice

from spapi_inbox.notifications.parse import Hold, Notification, restore
from spapi_inbox.runtime.clock import DAY
from spapi_inbox.store import schema, timeline
from spapi_inbox.store.bodies import Bodies
from spapi_inbox.store.table import ABSENT, PRESENT, Key, Row, Table, Write
from spapi_inbox.store.timeline import Listed, Position

FOREIGN = "foreign-application"
OTHER_MARKETPLACE = "unregistered-marketplace"
REMOVED = "removed-seller"
# These can arrive without end while nothing is wrong, so only samples are kept, of each cause.
SAMPLED_CAUSES = (FOREIGN, OTHER_MARKETPLACE, REMOVED)
MAX_SAMPLES = 100  # ingests that race, and the index's lag, can overshoot it by what is in flight

# Named lists. Each sampled cause has its own, and all other causes share KEPT.
KEPT = "holds#kept"
OLD_LISTS = ("holds", "sampled-holds")  # release 0.1's, until `migrate` has emptied them
SAMPLED = {cause: f"holds#{cause}" for cause in SAMPLED_CAUSES}
LISTS = (*OLD_LISTS, KEPT, *SAMPLED.values())
KEPT_LISTS, SAMPLE_LISTS = (OLD_LISTS[0], KEPT), (OLD_LISTS[1], *SAMPLED.values())


@dataclass(frozen=True)
class Held:
    id: str
    notification: Notification
    hold: Hold
    seller_id: str | None
    held_at: float


@dataclass(frozen=True)
class HoldSummary:
    """What the index knows of a hold."""

    id: str
    type: str
    seller_id: str | None
    needs_migration: bool  # it is still in one of OLD_LISTS


class Holds:
    def __init__(self, table: Table, bodies: Bodies) -> None:
        self._table = table
        self._bodies = bodies

    def put(
        self, notification: Notification, hold: Hold, seller_id: str | None, now: float
    ) -> None:
        """Keep a notification, once for each identity and content."""
        name = _list_of(hold.cause)
        if name != KEPT and self._table.count_listed(name, MAX_SAMPLES) == MAX_SAMPLES:
            return
        row = {
            "notification_id": notification.id,
            "type": notification.type,
            "seller_id": seller_id,
            "channel": notification.channel,
            "cause": hold.cause,
            "reason": hold.reason,
            "held_at": round(now, 3),
            schema.EXPIRES: _expiry(now),
            **timeline.listed_at(name, now, notification),
            **self._bodies.pack(notification.text, _prefix(hold_id(notification))),
        }
        self._table.write(Write(_key(hold_id(notification)), row, condition=ABSENT))

    def get(self, id: str) -> Held | None:
        row = self._table.get(_key(id))
        return self._held(row) if row else None

    def all(self, seller_id: str | None = None, page: int = 100) -> Iterator[Held]:
        """Oldest first, and the samples last."""
        wanted = (each for each in self.oldest_first(page) if seller_id in (None, each.seller_id))
        return map(self._held, self._table.follow((each.key._asdict() for each in wanted), page))

    def get_many(self, keys: Iterable[Key]) -> dict[Key, Held]:
        return {key: self._held(row) for key, row in self._table.get_many(keys).items()}

    def oldest_first(self, page: int, after: Position | None = None) -> Iterator[Listed]:
        """What the index knows of each hold, and of the samples last."""
        walk = partial(timeline.walk, self._table, newest_first=False, page=page)
        if after and after.list in SAMPLE_LISTS:
            return walk(SAMPLE_LISTS, after=after)
        return chain(walk(KEPT_LISTS, after=after), walk(SAMPLE_LISTS))

    def summaries(
        self, since: float | None, until: float | None, page: int, after: Position | None
    ) -> Iterator[Listed]:
        """Newest first, as the inbox lists its own."""
        return timeline.walk(
            self._table, LISTS, newest_first=True, since=since, until=until, after=after, page=page
        )

    def count(self, most: int) -> int:
        return sum(1 for _ in islice(self._entries(LISTS, page=most), most))

    def kept(self, most: int) -> list[HoldSummary]:
        """The holds that are not samples, newest first."""
        entries = self._entries((KEPT, *OLD_LISTS), descending=True, page=most)
        return list(map(_summary, islice(entries, most)))

    def samples(self, cause: str) -> list[HoldSummary]:
        entries = self._table.listed(_list_of(cause), page=MAX_SAMPLES)
        return list(map(_summary, islice(entries, MAX_SAMPLES)))

    def migrate(self, holds: list[HoldSummary], now: float, pool: Executor) -> None:
        """Give those that release 0.1 stored an expiry and a list by cause."""
        old = (_key(each.id) for each in holds if each.needs_migration)
        writes = []
        for row in self._table.get_many(old).values():
            # The bucket does not expire an old body, so its row stays for `holds drop` to find.
            update = "SET #list_pk = :list" + ("" if "body_object" in row else ", #expires = :at")
            values = {"list": _list_of(row.get("cause", "")), "at": _expiry(now)}
            writes.append(Write(Key.of(row), None, update, PRESENT, values))
        list(pool.map(self._table.write, writes))

    def restate(self, id: str, hold: Hold) -> None:
        """Replace the reason of a hold that is still there."""
        update = "SET #cause = :cause, #reason = :reason, #list_pk = :list"
        values = {"cause": hold.cause, "reason": hold.reason, "list": _list_of(hold.cause)}
        self._table.write(Write(_key(id), None, update, PRESENT, values))

    def delete(self, id: str) -> None:
        row = self._table.get(_key(id))
        self._table.write(Write(_key(id)))
        if row and "body_object" in row:
            self._bodies.erase(row["body_object"])

    def _entries(self, names: tuple[str, ...], **options: int) -> Iterator[Row]:
        return chain.from_iterable(self._table.listed(name, **options) for name in names)

    def _held(self, row: Row) -> Held:
        text = self._bodies.unpack(row)
        return Held(
            id=_id(row),
            notification=restore(text, channel=row["channel"], id=row["notification_id"]),
            hold=Hold(row["cause"], row["reason"]),
            seller_id=row.get("seller_id"),
            held_at=row["held_at"],
        )


def hold_id(notification: Notification) -> str:
    both = json.dumps([notification.identity, notification.content_digest])
    return hashlib.sha256(both.encode()).hexdigest()[:20]


def is_hold(key: Key) -> bool:
    return key.pk.startswith("hold#")


def _summary(entry: Row) -> HoldSummary:
    is_old = entry[schema.LIST_PARTITION_KEY] in OLD_LISTS
    return HoldSummary(_id(entry), entry["type"], entry.get("seller_id"), is_old)


def _id(row: Row) -> str:
    return Key.of(row).pk.removeprefix("hold#")


def _list_of(cause: str) -> str:
    return SAMPLED.get(cause, KEPT)


def _expiry(now: float) -> int:
    return int(now + schema.HOLD_RETENTION_DAYS * DAY)


def _key(id: str) -> Key:
    return Key(f"hold#{id}")


def _prefix(id: str) -> str:
    return f"{schema.EXPIRING_HOLDS_PREFIX}{id}/"
