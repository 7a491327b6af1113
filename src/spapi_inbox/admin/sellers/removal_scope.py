"""What a removal covers: a seller, some of its lanes, or some marketplaces of a lane."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

from spapi_inbox.admin.sellers.registry import lanes_of
from spapi_inbox.domain.lane import Lane, Status
from spapi_inbox.domain.marketplaces import MARKETPLACES, find_marketplace
from spapi_inbox.domain.work import WorkKey
from spapi_inbox.notifications.parse import Notification
from spapi_inbox.runtime.errors import Problem
from spapi_inbox.store.table import Key
from spapi_inbox.store.work_rows import row_key
from spapi_inbox.wiring.services import Services

# Here the marketplace is the second field of the sort key. Elsewhere it is the first.
_TYPE_COMES_FIRST = ("work", "results")


@dataclass(frozen=True)
class Scope:
    seller_id: str
    whole_seller: bool
    closing: tuple[Lane, ...]  # lanes that go whole
    shrinking: tuple[Lane, ...] = ()  # lanes that go on with their other marketplaces
    named: frozenset[str] = frozenset()  # marketplace ids

    @property
    def lanes(self) -> tuple[Lane, ...]:
        return (*self.closing, *self.shrinking)

    @cached_property
    def marketplace_ids(self) -> frozenset[str]:
        """Those named, and every other in the region of a lane that goes whole."""
        regions = {lane.region for lane in self.closing}
        return self.named | {id for id, each in MARKETPLACES.items() if each.region in regions}

    def covers_row(self, key: Key) -> bool:
        """For the rows that a lane owns: work, documents, history and results."""
        store, _, rest = key.pk.partition("#")
        lane_id = rest.partition("#")[0]
        if any(lane.id == lane_id for lane in self.closing):
            return True
        if all(lane.id != lane_id for lane in self.shrinking):
            return False
        return key.sk.split("#")[store in _TYPE_COMES_FIRST] in self.named

    def covers_notification(self, notification: Notification, marked: Iterable[WorkKey]) -> bool:
        """For one of this seller's. One that also concerns a marketplace that stays is kept."""
        if self.whole_seller:
            return True
        if notification.marketplace_ids:
            return self.marketplace_ids.issuperset(notification.marketplace_ids)
        keys = list(map(row_key, marked))
        return bool(keys) and all(map(self.covers_row, keys))


def scope_of(services: Services, seller_id: str, marketplaces: Iterable[str] | None) -> Scope:
    """What was removed before counts as registered here, so that a removal can be repeated."""
    lanes = lanes_of(services, [seller_id], removed_too=True)
    if marketplaces is None:
        return Scope(seller_id, whole_seller=True, closing=tuple(lanes))
    named = frozenset(find_marketplace(name).id for name in marketplaces)
    if not named:
        raise Problem("Name at least one marketplace to remove, such as CA. Nothing was erased.")
    known = {lane: {*lane.marketplace_ids, *lane.removed_marketplace_ids} for lane in lanes}
    if unknown := named.difference(*known.values()):
        countries = ", ".join(sorted(MARKETPLACES[id].country for id in unknown))
        raise Problem(
            f"Marketplace {countries} is not registered for {seller_id}. Nothing was erased."
        )
    staying = [
        lane
        for lane in lanes
        if lane.status is not Status.REMOVED and not named.issuperset(lane.marketplace_ids)
    ]
    if not staying:
        return Scope(seller_id, whole_seller=True, closing=tuple(lanes))
    touched = [lane for lane in lanes if named & known[lane]]
    return Scope(
        seller_id,
        whole_seller=False,
        closing=tuple(lane for lane in touched if lane not in staying),
        shrinking=tuple(lane for lane in touched if lane in staying),
        named=named,
    )
