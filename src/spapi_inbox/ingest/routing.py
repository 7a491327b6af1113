"""Whether a notification can be trusted, and what it asks us to read."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from spapi_inbox.domain.lane import Lane, Status, seller_of
from spapi_inbox.domain.marketplaces import MARKETPLACES
from spapi_inbox.domain.work import Mark
from spapi_inbox.notifications.parse import Hold, Notification
from spapi_inbox.reconcile.kind import AnyKind
from spapi_inbox.runtime.clock import Clock
from spapi_inbox.store.holds import FOREIGN, OTHER_MARKETPLACE, REMOVED
from spapi_inbox.store.lanes import Lanes
from spapi_inbox.store.subscriptions import Subscription, Subscriptions
from spapi_inbox.store.work import WorkStore

LANES_CACHED_FOR = 5  # seconds; a removed seller's notifications are accepted for this long


@dataclass(frozen=True)
class Route:
    seller_id: str | None
    hold: Hold | None = None
    lanes: tuple[Lane, ...] = ()
    marks: tuple[tuple[Lane, Mark], ...] = ()


class Router:
    def __init__(
        self,
        lanes: Lanes,
        subscriptions: Subscriptions,
        work: WorkStore,
        kinds: Sequence[AnyKind],
        application_ids: Iterable[str],
        clock: Clock,
    ) -> None:
        self._lanes = lanes
        self._subscriptions = subscriptions
        self._work = work
        self._kinds = kinds
        self._clock = clock
        self._applications = set(map(_application_id, application_ids))
        self._cached_lanes: dict[str, tuple[float, list[Lane]]] = {}

    def route(self, notification: Notification) -> Route:
        ours = _application_id(notification.application_id or "") in self._applications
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

        lanes = self._lanes_for(notification, seller_id, fresh=False)
        if isinstance(lanes, Hold):
            # Re-read the lanes before holding: the cache may predate `sellers add`.
            lanes = self._lanes_for(notification, seller_id, fresh=True)
        if isinstance(lanes, Hold):
            return Route(seller_id, lanes)
        if len(lanes) > 1 and not notification.marketplace_ids:
            # A seller id can be in two regions. The subscription tells which one is meant.
            subscription = subscription or self._subscription(notification)
            lanes = [ln for ln in lanes if subscription and ln.id == subscription.lane] or lanes
        by_id = {lane.id: lane for lane in lanes}
        marks = tuple((by_id[mark.key.lane], mark) for mark in self._marks(notification, lanes))
        return Route(seller_id, lanes=tuple(lanes), marks=marks)

    def _subscription(self, notification: Notification) -> Subscription | None:
        id = notification.subscription_id
        return self._subscriptions.find(id) if id else None

    def _lanes_for(
        self, notification: Notification, seller_id: str, fresh: bool
    ) -> list[Lane] | Hold:
        """The seller's lanes that have a marketplace it names, or all if it names none."""
        now = self._clock.now()
        read_at, known = self._cached_lanes.get(seller_id, (0, []))
        if fresh or now - read_at > LANES_CACHED_FOR:
            known = self._lanes.all(seller_id)
            self._cached_lanes[seller_id] = now, known
        lanes = [lane for lane in known if lane.status is not Status.REMOVED]
        if not lanes:
            return _removed(seller_id) if known else _unregistered(seller_id)
        marketplaces = set(notification.marketplace_ids)
        if notification.action == "note":
            marketplaces &= MARKETPLACES.keys()  # other sales channels have ids of their own
        if marketplaces:
            lanes = [lane for lane in lanes if marketplaces.intersection(lane.marketplace_ids)]
        return lanes or _other_marketplace(seller_id, notification.marketplace_ids)

    def _marks(self, notification: Notification, lanes: list[Lane]) -> list[Mark]:
        now = self._clock.now()
        return [
            mark
            for kind in self._kinds
            for mark in kind.marks(notification, lanes, self._work, now)
        ]


def _application_id(id: str) -> str:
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
