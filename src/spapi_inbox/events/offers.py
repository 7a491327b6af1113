"""Offers: their flat fields, and the event about them."""

from enum import StrEnum
from typing import Annotated, Literal

from pydantic import Field

from spapi_inbox.events.model import Event, Flat, Model, Money, Timestamp


class OffersChange(StrEnum):
    CREATED = "created"
    BUY_BOX_WON = "buy_box_won"
    BUY_BOX_LOST = "buy_box_lost"
    BUY_BOX_PRICE_CHANGED = "buy_box_price_changed"
    LOWEST_PRICE_CHANGED = "lowest_price_changed"
    OUR_OFFER_CHANGED = "our_offer_changed"
    OTHER = "other"


class OfferFacts(Model):
    """The offers on a product at one moment. Prices include shipping unless they say otherwise."""

    buy_box_ours: bool | None  # None if Amazon did not say
    buy_box_seller_id: str | None  # the cheapest winner, or ourselves if we are one
    buy_box_shared: bool  # several sellers win at once, such as one for Prime and one for the rest
    buy_box_price: Money | None
    lowest_price: Money | None
    lowest_fba_price: Money | None
    lowest_merchant_price: Money | None
    # None when we have no offer among the 20 that Amazon lists.
    our_price: Money | None
    our_listing_price: Money | None  # without shipping
    our_offer_is_fba: bool | None
    currency: str | None
    offer_count: int | None


class FlatOffers(OfferFacts, Flat):
    plural = "offers"
    key_fields = ("marketplace_id", "asin", "condition")
    indexed = ("asin",)

    asin: str
    condition: str
    as_of: Timestamp
    stale_after: Timestamp  # once this has passed, the record is old: a read is overdue
    source: Literal["notification", "read"]

    @classmethod
    def key_of(cls, marketplace_id: str, name: str) -> dict[str, str]:
        asin, _, condition = name.rpartition(":")
        return {"marketplace_id": marketplace_id, "asin": asin, "condition": condition}


class OffersChanged(Event):
    """Delivered at least once and in any order.

    Keep the `after` with the highest `revision`. Act on `changes` once for each revision.
    """

    detail_type = "Offers Changed"

    seller_id: str
    marketplace_id: str
    asin: str
    condition: str
    revision: int
    changed_at: Timestamp
    # A name that a later release adds stays plain text.
    changes: list[Annotated[OffersChange | str, Field(union_mode="left_to_right")]]
    before: OfferFacts | None
    after: FlatOffers
