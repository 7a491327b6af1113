"""The inbox: the record of accepted notifications, and Powertools' idempotency record too."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from spapi_inbox.domain.work import WorkKey
from spapi_inbox.notifications.parse import Notification, restore
from spapi_inbox.runtime.clock import DAY
from spapi_inbox.store import schema, timeline
from spapi_inbox.store.bodies import Bodies
from spapi_inbox.store.table import ABSENT, PRESENT, Key, Row, Table, Write, shard
from spapi_inbox.store.timeline import Listed, Position
from spapi_inbox.store.work_rows import WorkTypes

SHARDS = 4
LISTS = tuple(f"inbox#{number}" for number in range(SHARDS))


@dataclass(frozen=True)
class Entry:
    key: Key
    notification: Notification
    seller_id: str | None  # as named, or as resolved by the subscription
    received_at: float
    work: tuple[WorkKey, ...]  # what it marked
    expires_at: float  # DynamoDB can be days late in removing the row
    reprocessed_at: float | None


class InboxStore:
    def __init__(self, table: Table, bodies: Bodies, types: WorkTypes, retention_days: int) -> None:
        self._types = types
        self._table = table
        self._bodies = bodies
        self._retention = retention_days * DAY

    def put(
        self,
        identity: str,
        notification: Notification,
        seller_id: str | None,
        work: list[WorkKey],
        now: float,
    ) -> Write:
        """The write that fails if this identity has been recorded before."""
        names = (key.name for key in work)
        row = {
            "type": notification.type,
            "seller_id": seller_id,
            "content": notification.content_digest,
            "channel": notification.channel,
            "subscription_id": notification.subscription_id,
            "application_id": notification.application_id,
            "publish_time": notification.publish_time,
            "received_at": round(now, 3),
            "work": _encode(work) if work else None,
            schema.ANNOUNCE: "notification" if notification.is_published else None,
            schema.EXPIRES: int(now + self._retention),
            **timeline.listed_at(LISTS[shard(identity, SHARDS)], now, notification, names),
            **self._bodies.pack(notification.text, f"{schema.INBOX_PREFIX}{seller_id or '-'}/"),
        }
        return Write(Key(f"inbox#{notification.id}", identity), row, condition=ABSENT)

    def touch(self, key: Key, work: list[WorkKey], now: float) -> Write:
        """The write that records a reprocessing. It always changes the row, so the stream
        announces a noted notification again.
        """
        return Write(
            key,
            update="SET #reprocessed_at = :now, #work = :work ADD #times_reprocessed :one",
            condition=PRESENT,
            values={"now": round(now, 3), "work": _encode(work), "one": 1},
        )

    def entries(self, keys: Iterable[Key]) -> list[Entry]:
        """In no order, less those that are gone."""
        return list(map(self.entry, self._table.get_many(keys).values()))

    def find(self, notification_id: str) -> list[Entry]:
        """Usually one entry. An id is unique only within an application and a subscription."""
        return list(map(self.entry, self._table.query(f"inbox#{notification_id}")))

    def summaries(
        self,
        since: float | None = None,
        until: float | None = None,
        page: int = 1000,
        after: Position | None = None,
    ) -> Iterator[Listed]:
        """Newest first. The index lags the table."""
        return timeline.walk(
            self._table, LISTS, newest_first=True, since=since, until=until, after=after, page=page
        )

    def entry(self, row: Row) -> Entry:
        notification_id = row["pk"].removeprefix("inbox#")
        return Entry(
            key=Key.of(row),
            notification=restore(
                self._bodies.unpack(row), channel=row["channel"], id=notification_id
            ),
            seller_id=row.get("seller_id"),
            received_at=row["received_at"],
            work=tuple(
                WorkKey(lane, self._types.by_name[kind], marketplace_id, name)
                for lane, kind, marketplace_id, name in json.loads(row.get("work", "[]"))
            ),
            expires_at=row[schema.EXPIRES],
            reprocessed_at=row.get("reprocessed_at"),
        )


def _encode(work: list[WorkKey]) -> str:
    return json.dumps(work, separators=(",", ":"))
