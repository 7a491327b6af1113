"""Orders: their flat fields, and their event. Nothing here is about the buyer."""

import shlex
from enum import StrEnum
from typing import Annotated

from pydantic import Field

from spapi_inbox.events.model import Event, Flat, Model, Money, Timestamp


class OrderChange(StrEnum):
    PLACED = "placed"
    SHIPPED = "shipped"
    CANCELLED = "cancelled"
    CANCEL_REQUESTED = "cancel_requested"
    STATUS_CHANGED = "status_changed"  # in addition to `shipped` or `cancelled`, or alone
    OTHER = "other"


class OrderItem(Model):
    order_item_id: str | None
    sku: str | None
    asin: str | None
    title: str | None
    quantity: int | None
    quantity_shipped: int | None
    unit_price: Money | None
    total: Money | None
    currency: str | None
    cancel_requested: bool


class FlatOrder(Flat):
    plural = "orders"
    key_fields = ("order_id",)
    child_lists = ("items",)
    indexed = ("order_id", "status", "created_at")

    order_id: str
    status: str | None  # as the Orders API spells it, such as UNSHIPPED
    created_at: Timestamp | None
    updated_at: Timestamp  # Amazon's lastUpdatedTime
    channel: str | None  # AMAZON or NON_AMAZON
    fulfilled_by: str | None  # MERCHANT or AMAZON
    service_level: str | None
    ship_by: Timestamp | None
    deliver_by: Timestamp | None
    total: Money | None
    currency: str | None
    cancel_requested: bool  # for any of its items
    items: list[OrderItem]

    @property
    def skus(self) -> str:
        """For searching."""
        return " ".join(item.sku for item in self.items if item.sku)


class OrderChanged(Event):
    """Delivered at least once and in any order.

    Keep the `after` with the highest `revision`. Act on `changes` once for each revision.
    """

    detail_type = "Order Changed"
    bulky = ("after",)

    seller_id: str
    marketplace_id: str
    order_id: str
    revision: int
    changed_at: Timestamp
    # A name that a later release adds stays plain text.
    changes: list[Annotated[OrderChange | str, Field(union_mode="left_to_right")]]
    status: str | None
    previous_status: str | None
    after: FlatOrder

    def command_for_rest(self) -> str:
        scope = ["--seller", self.seller_id]
        return shlex.join(["spapi-inbox", "orders", "get", *scope, "--json", "--", self.order_id])
