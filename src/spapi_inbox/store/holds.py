"""Holds: readable notifications that can't be trusted or scoped. They never expire."""

import hashlib
import json
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain

from spapi_inbox.clock import iso
from spapi_inbox.notifications.parse import Hold, Notification, restore
from spapi_inbox.store import schema
from spapi_inbox.store.bodies import Bodies
from spapi_inbox.store.table import ABSENT, PRESENT, Key, Row, Table, Write, listed_as

KEPT, SAMPLED = "holds", "sampled-holds"  # named lists
# Anyone with an SP-API application can send to the queue, so only so many of theirs are kept.
# Ingests that race, and the index's lag, can overshoot it by what is in flight.
MAX_SAMPLES = 100


@dataclass(frozen=True)
class Held:
    id: str
    notification: Notification
    hold: Hold
    seller_id: str | None
    held_at: float


class Holds:
    def __init__(self, table: Table, bodies: Bodies) -> None:
        self._table = table
        self._bodies = bodies

    def put(
        self,
        notification: Notification,
        hold: Hold,
        seller_id: str | None,
        now: float,
        *,
        sampled: bool,
    ) -> None:
        """Keep a notification, once for each identity and content."""
        if sampled and self._table.count_listed(SAMPLED, MAX_SAMPLES) == MAX_SAMPLES:
            return
        row = {
            "notification_id": notification.id,
            "type": notification.type,
            "seller_id": seller_id,
            "channel": notification.channel,
            "cause": hold.cause,
            "reason": hold.reason,
            "held_at": round(now, 3),
            **listed_as(SAMPLED if sampled else KEPT, iso(now)),
            **self._bodies.pack(notification.text, _prefix(hold_id(notification))),
        }
        self._table.write(Write(_key(hold_id(notification)), row, condition=ABSENT))

    def get(self, id: str) -> Held | None:
        row = self._table.get(_key(id))
        return self._held(row) if row else None

    def all(self, seller_id: str | None = None, page: int = 100) -> Iterator[Held]:
        """Oldest first, and the samples last."""
        entries = chain(*(self._table.listed(name, page=page) for name in (KEPT, SAMPLED)))
        wanted = (entry for entry in entries if seller_id in (None, entry.get("seller_id")))
        return map(self._held, self._table.follow(wanted, page))

    def count(self, most: int) -> int:
        return min(sum(self._table.count_listed(name, most) for name in (KEPT, SAMPLED)), most)

    def restate(self, id: str, hold: Hold) -> None:
        """Replace the reason of a hold that is still there."""
        update = "SET #cause = :cause, #reason = :reason"
        values = {"cause": hold.cause, "reason": hold.reason}
        self._table.write(Write(_key(id), None, update, PRESENT, values))

    def delete(self, id: str) -> None:
        row = self._table.get(_key(id))
        self._table.write(Write(_key(id)))
        if row and "body_object" in row:
            self._bodies.erase(_prefix(id))

    def _held(self, row: Row) -> Held:
        text = self._bodies.unpack(row)
        return Held(
            id=row["pk"].removeprefix("hold#"),
            notification=restore(text, channel=row["channel"], id=row["notification_id"]),
            hold=Hold(row["cause"], row["reason"]),
            seller_id=row.get("seller_id"),
            held_at=row["held_at"],
        )


def hold_id(notification: Notification) -> str:
    both = json.dumps([notification.identity, notification.content_digest])
    return hashlib.sha256(both.encode()).hexdigest()[:20]


def _key(id: str) -> Key:
    return Key(f"hold#{id}")


def _prefix(id: str) -> str:
    return f"{schema.HOLDS_PREFIX}{id}/"
