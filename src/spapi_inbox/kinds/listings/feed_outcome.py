"""What a feed's result comes to. It is stored beside the result, so that a list loads no issues."""

from dataclasses import dataclass
from typing import Any, Self

from spapi_inbox.events import FeedFinished


@dataclass(frozen=True)
class FeedOutcome:
    feed_type: str | None = None
    status: str | None = None
    marketplace_ids: tuple[str, ...] = ()
    processed: int | None = None
    accepted: int | None = None
    rejected: int | None = None  # messages
    errors: int | None = None  # issues; one message can have several
    warnings: int | None = None
    error: str | None = None  # why the result could not be read

    @classmethod
    def of(cls, result: FeedFinished) -> Self:
        """Amazon's own figures, or else those that its issues add up to."""
        errors = list(filter(is_rejection, result.issues))
        messages = {message_id(issue) or str(issue["sku"]) for issue in errors if _names_one(issue)}
        warnings = sum(severity(issue) == "WARNING" for issue in result.issues)

        def figure(name: str, counted: int | None = None) -> int | None:
            given = (result.summary or {}).get(name)
            if type(given) is int:
                return given
            return counted if result.summary or result.issues else None

        return cls(
            feed_type=result.feed_type,
            status=result.status,
            marketplace_ids=tuple(result.marketplace_ids),
            processed=figure("messagesProcessed"),
            accepted=figure("messagesAccepted"),
            rejected=figure("messagesInvalid", len(messages)),
            errors=figure("errors", len(errors)),
            warnings=figure("warnings", warnings),
            error=result.error,
        )


def severity(issue: dict[str, Any]) -> str | None:
    return str(issue["severity"]).upper() if issue.get("severity") else None


def is_rejection(issue: dict[str, Any]) -> bool:
    """Amazon applies a message that has only warnings."""
    return severity(issue) == "ERROR"


def message_id(issue: dict[str, Any]) -> int | None:
    """The number that the feed's author gave the message. They start at 1."""
    text = str(issue.get("messageId"))
    return int(text) or None if text.isdecimal() else None


def _names_one(issue: dict[str, Any]) -> bool:
    return bool(message_id(issue) or issue.get("sku"))
