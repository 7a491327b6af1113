"""Listings: their flat fields, and the events about them, their feeds and their sweeps."""

import shlex
from enum import StrEnum
from typing import Annotated, Any

from pydantic import Field
from pydantic.json_schema import SkipJsonSchema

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
    # These come in addition to one of the above, and say more about it.
    TITLE_CHANGED = "title_changed"
    IMAGE_CHANGED = "image_changed"
    TITLE_OVERRIDDEN = "title_overridden"
    TITLE_OVERRIDE_ENDED = "title_override_ended"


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


class TextChange(Model):
    old: str | None
    new: str | None


class ListingChanged(Event):
    """Delivered at least once and in any order.

    Keep the `after` with the highest `revision`. Act on `changes` once for each revision.
    """

    detail_type = "Listing Changed"
    bulky = (
        *("after", "issues_raised", "issues_cleared"),
        *("title_change", "image_change", "changed_attributes", "submitted_title"),
    )

    seller_id: str
    marketplace_id: str
    sku: str
    asin: str | None
    revision: int
    changed_at: str
    # A name that a later release adds stays plain text.
    changes: list[Annotated[Change | str, Field(union_mode="left_to_right")]]
    before: Facts | None
    # Only `Facts` in a history entry, and in an event that release 0.1 published.
    after: FlatListing | SkipJsonSchema[Facts] = Field(union_mode="left_to_right")
    issues_raised: list[Issue] = []
    issues_cleared: list[Issue] = []
    title_change: TextChange | None = None
    image_change: TextChange | None = None
    changed_attributes: list[str] | None = None  # None if release 0.1 described the change
    submitted_title: str | None = None  # while Amazon shows another

    def essentials(self) -> dict[str, Any]:
        """The issues that matter most come first, so that they survive the cut."""
        fields = self.fields()
        for issues in (fields["after"].get("issues", []), fields["issues_raised"]):
            issues.sort(key=lambda issue: (not issue["enforcements"], issue["severity"] != "ERROR"))
        return fields

    def command_for_rest(self) -> str:
        scope = ["--seller", self.seller_id, "--marketplace", self.marketplace_id]
        return shlex.join(["spapi-inbox", "listings", "get", *scope, "--json", "--", self.sku])

    def for_history(self) -> dict[str, Any]:
        """What changed, without the title and issues that didn't: a row is billed by the KB."""
        fields = self.fields()
        return fields | {"after": {name: fields["after"][name] for name in Facts.model_fields}}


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

    def command_for_rest(self) -> str:
        return shlex.join(
            ["spapi-inbox", "feeds", "show", self.feed_id, "--seller", self.seller_id]
        )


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
