"""FBA stock: its flat fields, and the event about it."""

from enum import StrEnum
from typing import Annotated

from pydantic import Field

from spapi_inbox.events.model import Event, Flat, Model, Timestamp


class InventoryChange(StrEnum):
    CREATED = "created"
    FULFILLABLE_CHANGED = "fulfillable_changed"
    INBOUND_CHANGED = "inbound_changed"
    RESERVED_CHANGED = "reserved_changed"
    UNFULFILLABLE_CHANGED = "unfulfillable_changed"
    OTHER = "other"
    # These come in addition to `fulfillable_changed`.
    RAN_OUT = "ran_out"
    BACK_IN_STOCK = "back_in_stock"


class Units(Model):
    """A SKU's stock in one marketplace. Null is a figure that Amazon did not give, never zero.

    Marketplaces that pool their stock each show all of it, so don't add marketplaces up.
    """

    fulfillable: int | None
    inbound: int | None
    reserved: int | None
    unfulfillable: int | None


class FlatInventory(Units, Flat):
    plural = "inventory"
    key_fields = ("marketplace_id", "sku")
    indexed = ("sku", "asin")

    sku: str
    asin: str | None
    fnsku: str | None
    title: str | None
    condition: str | None


class InventoryChanged(Event):
    """Delivered at least once and in any order.

    Keep the `after` with the highest `revision`. Act on `changes` once for each revision.
    """

    detail_type = "Inventory Changed"

    seller_id: str
    marketplace_id: str
    sku: str
    asin: str | None
    revision: int
    changed_at: Timestamp
    # A name that a later release adds stays plain text.
    changes: list[Annotated[InventoryChange | str, Field(union_mode="left_to_right")]]
    before: Units | None
    after: FlatInventory
