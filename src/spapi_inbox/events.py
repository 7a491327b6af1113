"""The events on your bus. Parse an event's `detail` with its model."""

from enum import StrEnum
from typing import Any, ClassVar

from pydantic import BaseModel, ConfigDict

SOURCE = "spapi-inbox"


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


class _Model(BaseModel):
    # Unknown fields are ignored: later releases add some. A model's validator is built on first
    # use, because every function imports these and most use few.
    model_config = ConfigDict(frozen=True, defer_build=True)


class Event(_Model):
    detail_type: ClassVar[str]
    bulky: ClassVar[tuple[str, ...]] = ()  # fields that are emptied if the event is too large

    truncated: bool = False


class Facts(_Model):
    """A listing at one moment. A deleted one is neither buyable nor discoverable."""

    buyable: bool
    discoverable: bool
    suppressed: bool
    price: str | None
    currency: str | None
    quantity: int | None


class Issue(_Model):
    code: str | None
    severity: str | None
    message: str | None
    attribute_names: list[str]
    enforcements: list[str]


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


class NotificationReceived(Event):
    """A notification of a type that causes no read."""

    detail_type = "Notification Received"
    bulky = ("payload",)

    type: str
    payload_version: str
    notification_id: str
    subscription_id: str | None
    seller_id: str | None
    marketplace_ids: list[str]
    event_time: str | None
    received_at: str
    payload: Any = None
