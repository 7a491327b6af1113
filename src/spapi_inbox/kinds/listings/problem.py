"""Why a listing is not selling."""

from enum import StrEnum
from typing import Any

from spapi_inbox.domain.record import Item, Record, State
from spapi_inbox.kinds.listings import listing
from spapi_inbox.runtime.shapes import objects


class Reason(StrEnum):
    SUPPRESSED = "suppressed"
    HIDDEN = "hidden"
    PARENT = "parent"
    OUT_OF_STOCK = "stock"
    ERROR = "error"
    NO_OFFER = "offer"
    UNKNOWN = "unknown"


_WORDS = {
    Reason.SUPPRESSED: "Suppressed",
    Reason.HIDDEN: "Suppressed from search",
    Reason.PARENT: "A variation parent: only its children are sold",
    Reason.OUT_OF_STOCK: "Out of stock",
    Reason.ERROR: "Not buyable",
    Reason.NO_OFFER: "No offer: it has no price",
    Reason.UNKNOWN: "Not buyable, and Amazon gives no reason",
}


def reason(item: Item, at: float) -> Reason | None:
    """What most stands in the way of a present listing, or None if it is selling."""
    if listing.suppressed(item, at):
        return Reason.HIDDEN if listing.buyable(item) else Reason.SUPPRESSED
    if listing.buyable(item):
        return None
    if _is_parent(item):
        return Reason.PARENT
    if listing.quantity(item) == 0:
        return Reason.OUT_OF_STOCK
    if _errors(item):
        return Reason.ERROR
    # A document without `offers` may have been asked for without them.
    if "offers" in item and not objects(item["offers"]):
        return Reason.NO_OFFER
    return Reason.UNKNOWN


def describe(record: Record) -> tuple[str | None, float | None]:
    """The problem in plain words, and when it began."""
    if record.state is State.MISSING:
        return "Missing: Amazon no longer shows it", record.changed_at
    if record.state is State.DELETED:
        return "Deleted at Amazon", record.changed_at
    why = reason(record.item, record.as_of)
    if why is None:
        return None, None
    issues = _issues_behind(why, record)
    texts = (issue.get("message") or issue.get("code") for issue in issues)
    because = " ".join(dict.fromkeys(str(text) for text in texts if text))
    return _WORDS[why] + (f" because: {because}" if because else ""), record.problem_since


def _issues_behind(why: Reason, record: Record) -> list[dict[str, Any]]:
    if why in (Reason.SUPPRESSED, Reason.HIDDEN):
        return [
            issue
            for issue in listing.issues(record.item)
            if listing.SUPPRESSIONS.intersection(listing.enforcements(issue, record.as_of))
        ]
    return _errors(record.item) if why is Reason.ERROR else []


def _errors(item: Item) -> list[dict[str, Any]]:
    return [issue for issue in listing.issues(item) if issue.get("severity") == "ERROR"]


def _is_parent(item: Item) -> bool:
    return any(
        link.get("type") == "VARIATION" and link.get("childSkus")
        for marketplace in objects(item.get("relationships"))
        for link in objects(marketplace.get("relationships"))
    )
