"""Whether a notification can be trusted, and what it asks us to read."""

from dataclasses import dataclass

from spapi_inbox.domain.lane import Lane, Status, seller_of
from spapi_inbox.domain.marketplaces import MARKETPLACES
from spapi_inbox.domain.work import Mark
from spapi_inbox.notifications.parse import Hold, Notification
from spapi_inbox.store.holds import FOREIGN, OTHER_MARKETPLACE, REMOVED
from spapi_inbox.store.subscriptions import Subscription
from spapi_inbox.wiring.services import Services

LANES_CACHED_FOR = 5  # seconds; a removed seller's notifications are accepted for this long


@dataclass(frozen=True)
class Route:
    seller_id: str | None
    hold: Hold | None = None
    lanes: tuple[Lane, ...] = ()
    marks: tuple[tuple[Lane, Mark], ...] = ()


class Router:
    def __init__(self, services: Services) -> None:
        self._services = services
        self._applications = set(map(_application, services.settings.application_ids))
        self._lanes: dict[str, tuple[float, list[Lane]]] = {}

    def route(self, notification: Notification) -> Route:
        ours = _application(notification.application_id or "") in self._applications
        subscription = None
        if not (ours and notification.seller_id):
            subscription = self._subscription(notification)
        if not ours and subscription is None:
            return Route(notification.seller_id, _foreign(notification))
        seller_id = notification.seller_id or (
            seller_of(subscription.lane) if subscription else None
        )
        if notification.problem:
            return Route(seller_id, notification.problem)
        if seller_id is None:
            return Route(None, NO_SELLER if notification.action == "read" else None)

        lanes = self._scope(notification, seller_id, fresh=False)
        if isinstance(lanes, Hold):  # nothing is held on the word of a cache
            lanes = self._scope(notification, seller_id, fresh=True)
        if isinstance(lanes, Hold):
            return Route(seller_id, lanes)
        if len(lanes) > 1 and not notification.marketplace_ids:
            # A seller id can be in two regions. The subscription is in one.
            subscription = subscription or self._subscription(notification)
            lanes = [ln for ln in lanes if subscription and ln.id == subscription.lane] or lanes
        by_id = {lane.id: lane for lane in lanes}
        marks = tuple((by_id[mark.key.lane], mark) for mark in self._marks(notification, lanes))
        return Route(seller_id, lanes=tuple(lanes), marks=marks)

    def _subscription(self, notification: Notification) -> Subscription | None:
        id = notification.subscription_id
        return self._services.store.subscriptions.find(id) if id else None

    def _scope(self, notification: Notification, seller_id: str, fresh: bool) -> list[Lane] | Hold:
        """The seller's lanes that have a marketplace it names, or all if it names none."""
        now = self._services.clock.now()
        read_at, known = self._lanes.get(seller_id, (0, []))
        if fresh or now - read_at > LANES_CACHED_FOR:
            known = self._services.store.lanes.all(seller_id)
            self._lanes[seller_id] = now, known
        lanes = [lane for lane in known if lane.status is not Status.REMOVED]
        if not lanes:
            return _removed(seller_id) if known else _unregistered(seller_id)
        named = set(notification.marketplace_ids)
        if notification.action == "note":
            named &= MARKETPLACES.keys()  # other sales channels have ids of their own
        if named:
            lanes = [lane for lane in lanes if named.intersection(lane.marketplace_ids)]
        return lanes or _other_marketplace(seller_id, notification.marketplace_ids)

    def _marks(self, notification: Notification, lanes: list[Lane]) -> list[Mark]:
        services = self._services
        now = services.clock.now()
        return [
            mark
            for kind in services.kinds
            for mark in kind.marks(notification, lanes, services.store.work, now)
        ]


def _application(id: str) -> str:
    """Amazon writes one application's id with either of two prefixes."""
    return id.removeprefix("amzn1.sp.solution.").removeprefix("amzn1.sellerapps.app.")


NO_SELLER = Hold(
    "no-seller",
    "It names no seller, and its subscription is not one of ours. "
    "Run `spapi-inbox subscriptions reconcile`, then release this hold.",
)


def _foreign(notification: Notification) -> Hold:
    return Hold(
        FOREIGN,
        f"Application {notification.application_id or '(none)'} is not ours. If it should be, add "
        "it to application_ids, deploy, and release this hold. Otherwise drop it.",
    )


def _removed(seller_id: str) -> Hold:
    return Hold(
        REMOVED,
        f"Seller {seller_id} was removed. Delete the subscription at Amazon and drop this hold, "
        "or add the seller again and release it.",
    )


def _unregistered(seller_id: str) -> Hold:
    return Hold(
        "unregistered-seller",
        f"Seller {seller_id} is not registered. Run `spapi-inbox sellers add`, then release this "
        "hold.",
    )


def _other_marketplace(seller_id: str, marketplace_ids: tuple[str, ...]) -> Hold:
    names = ", ".join(MARKETPLACES[m].country if m in MARKETPLACES else m for m in marketplace_ids)
    return Hold(
        OTHER_MARKETPLACE,
        f"Marketplace {names} is not registered for seller {seller_id}. Add it with "
        "`spapi-inbox sellers add` and release this hold, or drop it.",
    )
