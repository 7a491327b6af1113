"""What a removal covers: a seller, some of its lanes, or some marketplaces of a lane."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property

from spapi_inbox.domain.lane import Lane
from spapi_inbox.domain.marketplaces import MARKETPLACES
from spapi_inbox.domain.work import WorkKey
from spapi_inbox.notifications.parse import Notification


@dataclass(frozen=True)
class RemovalScope:
    seller_id: str
    whole_seller: bool
    closing: tuple[Lane, ...]  # lanes that are removed entirely
    shrinking: tuple[Lane, ...] = ()  # lanes that keep their other marketplaces
    requested_ids: frozenset[str] = frozenset()  # the marketplaces that the operator listed

    @property
    def lanes(self) -> tuple[Lane, ...]:
        return (*self.closing, *self.shrinking)

    @cached_property
    def marketplace_ids(self) -> frozenset[str]:
        """Those requested, and every other in the region of a closing lane."""
        regions = {lane.region for lane in self.closing}
        in_regions = {id for id, each in MARKETPLACES.items() if each.region in regions}
        return self.requested_ids | in_regions

    def covers(self, lane_id: str, marketplace_id: str) -> bool:
        if any(lane.id == lane_id for lane in self.closing):
            return True
        shrinks = any(lane.id == lane_id for lane in self.shrinking)
        return shrinks and marketplace_id in self.requested_ids

    def covers_notification(
        self, notification: Notification, marked: Collection[WorkKey] = ()
    ) -> bool:
        """For one of this seller's. One that also concerns a marketplace that stays is kept."""
        if self.whole_seller:
            return True
        if notification.marketplace_ids:
            return self.marketplace_ids.issuperset(notification.marketplace_ids)
        return bool(marked) and all(self.covers(key.lane, key.marketplace_id) for key in marked)
