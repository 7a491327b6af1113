"""Listings: their flat fields, and the events about them, their feeds and their sweeps."""

from enum import StrEnum
from typing import Any

from spapi_inbox.events.model import Event, Flat, Model, Money, Timestamp


class Change(StrEnum):
    CREATED = "created"
    DELETED = "deleted"
    RETURNED = "returned"
    BECAME_BUYABLE = "became_buyable"
    STOPPED_BEING_BUYABLE = "stopped_being_buyable"
    BECAME_DISCOVERABLE = "became_discoverable"
    STOPPED_BEING_DISCOVERABLE = "stopped_being_discoverable"
    BECAME_SUPPRESSED = "became_suppressed"
    STOPPED_BEING_SUPPRESSED = "stopped_being_suppressed"
    ISSUE_RAISED = "issue_raised"
    ERROR_RAISED = "error_raised"
    ISSUE_CLEARED = "issue_cleared"
    PRICE_CHANGED = "price_changed"
    QUANTITY_CHANGED = "quantity_changed"
    ATTRIBUTES_CHANGED = "attributes_changed"
    OTHER = "other"


class Facts(Model):
    """A listing at one moment. A deleted one is neither buyable nor discoverable."""

    buyable: bool
    discoverable: bool
    suppressed: bool
    price: Money | None
    currency: str | None
    quantity: int | None


class Issue(Model):
    code: str | None
    severity: str | None
    message: str | None
    attribute_names: list[str]
    enforcements: list[str]


class FlatListing(Facts, Flat):
    plural = "listings"
    key_fields = ("marketplace_id", "sku")
    child_lists = ("issues",)
    indexed = ("sku", "asin")

    sku: str
    asin: str | None
    title: str | None
    image_url: str | None
    issues: list[Issue]
    problem: str | None = None  # why it is not selling, in plain words
    problem_since: Timestamp | None = None  # None if it began before we first read the listing


class ListingChanged(Event):
    """Delivered at least once and in any order: drop one whose `revision` you have passed."""

    detail_type = "Listing Changed"
    bulky = ("issues_raised", "issues_cleared")

    seller_id: str
    marketplace_id: str
    sku: str
    asin: str | None
    revision: int
    changed_at: str
    changes: list[Change]
    before: Facts | None
    after: Facts
    issues_raised: list[Issue] = []
    issues_cleared: list[Issue] = []


class FeedFinished(Event):
    detail_type = "Feed Finished"
    bulky = ("issues", "skus")

    seller_id: str
    feed_id: str
    feed_type: str | None
    status: str | None
    marketplace_ids: list[str]
    summary: dict[str, Any] | None
    issues: list[dict[str, Any]] = []
    skus: list[str] = []
    error: str | None


class SweepFinished(Event):
    """A full sweep of one marketplace has marked all that it found."""

    detail_type = "Sweep Finished"

    seller_id: str
    marketplace_id: str
    first_import: bool
    started_at: str
    finished_at: str
    checked: int
    marked: int
    unannounced: int
    error: str | None
