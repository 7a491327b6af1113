"""The events on your bus. Parse an event's `detail` with its model."""

from spapi_inbox.events.inventory import FlatInventory, InventoryChange, InventoryChanged, Units
from spapi_inbox.events.listings import (
    Change,
    Facts,
    FeedFinished,
    FlatListing,
    Issue,
    ListingChanged,
    SweepFinished,
    TextChange,
)
from spapi_inbox.events.model import Event, Flat
from spapi_inbox.events.notifications import NotificationReceived
from spapi_inbox.events.offers import FlatOffers, OfferFacts, OffersChange, OffersChanged
from spapi_inbox.events.orders import FlatOrder, OrderChange, OrderChanged, OrderItem
from spapi_inbox.events.sellers import (
    AuthorizationLost,
    AuthorizationRegained,
    ImportFinished,
    SellerRemoved,
)

SOURCE = "spapi-inbox"

__all__ = [
    "SOURCE",
    "AuthorizationLost",
    "AuthorizationRegained",
    "Change",
    "Event",
    "Facts",
    "FeedFinished",
    "Flat",
    "FlatInventory",
    "FlatListing",
    "FlatOffers",
    "FlatOrder",
    "ImportFinished",
    "InventoryChange",
    "InventoryChanged",
    "Issue",
    "ListingChanged",
    "NotificationReceived",
    "OfferFacts",
    "OffersChange",
    "OffersChanged",
    "OrderChange",
    "OrderChanged",
    "OrderItem",
    "SellerRemoved",
    "SweepFinished",
    "TextChange",
    "Units",
]
