"""A feed and its issues, as `Inbox` returns them."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any, Literal

from spapi_inbox.admin.api_record import VERBATIM, ApiRecord, Time
from spapi_inbox.kinds.listings.feed_outcome import is_rejection, message_id, severity
from spapi_inbox.runtime import shapes


class FeedState(StrEnum):
    WAITING = "waiting"  # Amazon has announced it, and its result is still to be fetched
    DONE = "done"
    UNREADABLE = "unreadable"  # its result can't be read, and is tried daily
    DISMISSED = "dismissed"  # an operator gave up on its result


@dataclass(frozen=True)
class FeedSummary(ApiRecord):
    """The figures are None until there is a result that gives them."""

    feed_id: str
    seller_id: str
    state: FeedState
    notified_at: Time
    feed_type: str | None
    status: str | None  # Amazon's: DONE, FATAL or CANCELLED
    marketplace_ids: tuple[str, ...]
    processed: int | None
    accepted: int | None
    rejected: int | None  # messages
    errors: int | None  # issues; one message can have several
    warnings: int | None
    error: str | None  # why the result could not be read


@dataclass(frozen=True)
class FeedIssue(ApiRecord):
    scope: Literal["message", "feed"]
    message_id: int | None
    sku: str | None
    rejected: bool  # false for a warning, which does not stop its message
    severity: str | None
    code: str | None
    message: str | None
    issue: Any = field(repr=False, metadata=VERBATIM)  # as Amazon wrote it


@dataclass(frozen=True)
class FeedDetail(FeedSummary):
    skus: tuple[str, ...] = field(repr=False)  # all that the result names
    issues: tuple[FeedIssue, ...] = field(repr=False)


def read_issues(issues: list[dict[str, Any]]) -> Iterator[FeedIssue]:
    """An issue that names only a message gets the SKU that another issue gives that message."""
    skus = {message_id(issue): issue["sku"] for issue in issues if issue.get("sku")}
    skus.pop(None, None)
    for issue in issues:
        number = message_id(issue)
        sku = shapes.text(issue.get("sku") or skus.get(number))
        yield FeedIssue(
            scope="message" if number or sku else "feed",
            message_id=number,
            sku=sku,
            rejected=is_rejection(issue),
            severity=severity(issue),
            code=shapes.text(issue.get("code")),
            message=shapes.text(issue.get("message")),
            issue=issue,
        )
