"""What a notification says about a listing, and whether a read agrees.

A claim is never stored as the listing's state. It keeps rechecks going while reads lag it, and
casts doubt on an answer that contradicts it.
"""

from collections.abc import Container

from spapi_inbox.domain.rechecks import GIVE_UP_AFTER
from spapi_inbox.domain.record import Item
from spapi_inbox.domain.work import Claim
from spapi_inbox.kinds.listings import listing
from spapi_inbox.kinds.listings.work import ListingWork
from spapi_inbox.notifications.parse import Notification
from spapi_inbox.runtime.clock import parse_time

# Each claim is about one dataset.
STATUS, ISSUES, QUANTITY = "summaries", "issues", "fulfillmentAvailability"
DELETED = "DELETED"
# The values that both a notification and a read can show.
STATUSES = ("BUYABLE", "DISCOVERABLE")
SEVERITIES = ("ERROR", "WARNING")
MAX_VALUE_LENGTH = 64


def claim_of(notification: Notification, now: float) -> Claim | None:
    match notification.document["payload"]:
        case {"status": list(flags)}:
            subject, value = STATUS, DELETED if DELETED in flags else _among(STATUSES, flags)
        case {"severities": list(severities)}:
            subject, value = ISSUES, _among(SEVERITIES, severities)
        case {"fulfillmentChannelCode": str(channel), "quantity": int(quantity)}:
            subject, value = QUANTITY, f"{channel} {quantity}"
        case _:
            return None
    happened_at = min(parse_time(notification.event_time) or now, now)
    return Claim(subject, round(happened_at, 3), value[:MAX_VALUE_LENGTH])


def says_deleted(work: ListingWork) -> bool:
    return bool(work.claims) and max(work.claims, key=lambda claim: claim.at).value == DELETED


def contradicted(work: ListingWork, item: Item | None, datasets: Container[str]) -> bool:
    """Whether a read differs from the newest notifications. `item` is None for "not found"."""
    if says_deleted(work):
        return item is not None
    if item is None:
        return work.named and bool(work.claims)
    return not all(_shown(claim, item, work) for claim in work.claims if claim.subject in datasets)


def undone(work: ListingWork, copy: Item, item: Item, now: float) -> bool:
    """Whether the copy agrees with a notification of the last day, and the answer does not."""
    recent = (claim for claim in work.claims if now - claim.at < GIVE_UP_AFTER)
    return any(_agrees(claim, copy) and not _agrees(claim, item) for claim in recent)


def announced(work: ListingWork, copy: Item, item: Item) -> bool:
    """Whether a notification says that the copy would change to this answer."""
    return any(_agrees(claim, item) and not _agrees(claim, copy) for claim in work.claims)


def _shown(claim: Claim, item: Item, work: ListingWork) -> bool:
    # One error can replace another, so equal severities alone don't show the change.
    awaits_change = claim.subject == ISSUES and (work.changed_at or 0) < claim.at
    return _agrees(claim, item) and not awaits_change


def _agrees(claim: Claim, item: Item) -> bool:
    if claim.subject == STATUS:
        return claim.value == _among(STATUSES, listing.statuses(item))
    if claim.subject == ISSUES:
        return claim.value == _among(SEVERITIES, listing.severities(item))
    return claim.value in (f"{code} {count}" for code, count in listing.quantities(item).items())


def _among(known: tuple[str, ...], values: Container[object]) -> str:
    return ",".join(value for value in known if value in values)
