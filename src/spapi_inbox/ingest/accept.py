"""Ingest: one transaction records a notification and marks its work."""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import StrEnum

from spapi_inbox.domain.lane import Lane
from spapi_inbox.ingest.idempotency import Recorded, record_once
from spapi_inbox.ingest.routing import Route, Router
from spapi_inbox.notifications.parse import Hold, Notification
from spapi_inbox.notifications.types import Effect
from spapi_inbox.runtime.clock import Clock, parse_time
from spapi_inbox.store import Key, Write
from spapi_inbox.store.notices import SECRET, Notice
from spapi_inbox.store.stores import Store
from spapi_inbox.store.work import mark

IDENTITY_CONFLICT = Hold(
    "identity-conflict",
    "Its id was already recorded with other content, and the first record stands. Compare them "
    "with `spapi-inbox inbox show`, refresh any listing that it names, then drop this hold.",
)


class Outcome(StrEnum):
    ACCEPTED = "accepted"
    DUPLICATE = "duplicate"
    HELD = "held"
    REJECTED = "rejected"


@dataclass(frozen=True)
class Receipt:
    outcome: Outcome
    seller_id: str | None = None
    hold: Hold | None = None
    marked_lanes: frozenset[Lane] = frozenset()  # for the caller to wake


class Ingest:
    def __init__(self, router: Router, store: Store, clock: Clock) -> None:
        self._router = router
        self._store = store
        self._clock = clock

    def accept(self, notification: Notification) -> Receipt:
        """When this returns, the notification is safe to acknowledge."""
        route = self._router.route(notification)
        if route.hold:
            return self._hold(notification, route.seller_id, route.hold)
        match record_once(notification, lambda key: self._commit(key, notification, route)):
            case Recorded.FIRST:
                lanes = frozenset(lane for lane, _ in route.marks)
                return Receipt(Outcome.ACCEPTED, route.seller_id, marked_lanes=lanes)
            case Recorded.DUPLICATE:
                return Receipt(Outcome.DUPLICATE, route.seller_id)
            case Recorded.CONFLICT:
                return self._hold(notification, route.seller_id, IDENTITY_CONFLICT)

    def _commit(self, identity: str, notification: Notification, route: Route) -> str | None:
        now = self._clock.now()
        keys = [each.key for _, each in route.marks]
        writes = [
            self._store.inbox.put(identity, notification, route.seller_id, keys, now),
            *(mark(lane, each, now) for lane, each in route.marks),
            *(
                self._store.snapshots.put(each.key, each.snapshot, now)
                for _, each in route.marks
                if each.snapshot
            ),
            *self._notices(notification, route, now),
        ]
        while refused := self._store.commit(*writes):
            # Either the inbox has it already, or a newer snapshot is stored and ours is left out.
            if Key.of(refused.row) == writes[0].key:
                return str(refused.row["content"])
            writes.remove(next(each for each in writes if each.key == Key.of(refused.row)))
        return None

    def _notices(self, notification: Notification, route: Route, now: float) -> Iterable[Write]:
        match notification.effect:
            case Effect.ACCOUNT_STATUS if notification.reference:
                subjects = [lane.id for lane in route.lanes] or ["unknown seller"]
            case Effect.SECRET_EXPIRY:
                subjects = [SECRET]
            case _:
                return []
        event_at = min(max(parse_time(notification.event_time) or now, 0), now)
        value = notification.reference or "soon"
        return [self._store.notices.put(Notice(each, value, event_at)) for each in subjects]

    def _hold(self, notification: Notification, seller_id: str | None, hold: Hold) -> Receipt:
        self._store.holds.put(notification, hold, seller_id, self._clock.now())
        return Receipt(Outcome.HELD, seller_id, hold)
