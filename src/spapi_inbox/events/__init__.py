"""The events on your bus. Parse an event's `detail` with its model."""

from spapi_inbox.events.listings import (
    Change,
    Facts,
    FeedFinished,
    FlatListing,
    Issue,
    ListingChanged,
    SweepFinished,
)
from spapi_inbox.events.model import Event, Flat
from spapi_inbox.events.notifications import NotificationReceived

SOURCE = "spapi-inbox"

__all__ = [
    "SOURCE",
    "Change",
    "Event",
    "Facts",
    "FeedFinished",
    "Flat",
    "FlatListing",
    "Issue",
    "ListingChanged",
    "NotificationReceived",
    "SweepFinished",
]
