"""Which SKUs a notification asks us to read, and the figures that it claims for them.

A claim is never stored as the stock. It keeps rechecks going while reads lag it, and confirms or
casts doubt on an answer that has no newer date.
"""

from spapi_inbox.domain.lane import Lane
from spapi_inbox.domain.work import Cause, Claim, Mark, WorkKey
from spapi_inbox.kinds.inventory.summary import Figures, total, units
from spapi_inbox.kinds.inventory.work import STOCK
from spapi_inbox.notifications.parse import Notification
from spapi_inbox.notifications.types import Effect
from spapi_inbox.runtime.clock import parse_time
from spapi_inbox.runtime.shapes import objects
from spapi_inbox.store.work import WorkStore


def marks_for(
    notification: Notification, lanes: list[Lane], work: WorkStore, now: float
) -> list[Mark]:
    if notification.effect is not Effect.READ_INVENTORY:
        return []
    happened_at = round(min(parse_time(notification.event_time) or now, now), 3)
    entries = objects(notification.document["payload"].get("fulfillmentInventoryByMarketplace"))
    claims = {
        str(entry.get("marketplaceId")): Claim("stock", happened_at, str(figures))
        for entry in entries
        if (figures := _claimed(entry.get("fulfillmentInventory"))).fulfillable is not None
    }
    named = notification.marketplace_ids
    return [
        Mark(WorkKey(lane.id, STOCK, id, sku), Cause.NOTIFICATION, bool(named), claims.get(id))
        for lane in lanes
        for id in lane.marketplace_ids
        if id in named or not named
        for sku in notification.skus
    ]


def _claimed(inventory: object) -> Figures:
    """Without reserved units: Amazon does not say that the parts given here make the API's sum."""
    stages = ("working", "shipped", "receiving")
    inbound = total(*(units(inventory, "inboundQuantityBreakdown", stage) for stage in stages))
    fulfillable, unfulfillable = units(inventory, "fulfillable"), units(inventory, "unfulfillable")
    return Figures(fulfillable, inbound, None, unfulfillable)
