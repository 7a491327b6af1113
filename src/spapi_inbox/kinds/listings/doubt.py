"""When one answer from Amazon is not enough to replace the copy."""

from enum import StrEnum

from spapi_inbox.domain.record import Item, Record, State
from spapi_inbox.kinds.listings import claims, listing
from spapi_inbox.kinds.listings.work import ListingWork
from spapi_inbox.runtime.clock import HOUR, MINUTE, parse_time

RECENT_CHANGE = HOUR
# An answer that is plainly worse than the copy must last this long, so a short fault passes by.
WORSE_ANSWER_LASTS = 5 * MINUTE


class Doubt(StrEnum):
    OLDER = "older than the copy"
    INCOMPLETE = "lacks a dataset"
    EMPTY = "has an empty dataset"
    UNDOES = "may undo a recent change"
    REVIVES = "revives a deleted listing"

    @property
    def wait(self) -> float:
        """How long after the first sighting a single read may confirm it."""
        return WORSE_ANSWER_LASTS if self in (Doubt.OLDER, Doubt.INCOMPLETE) else 0


def doubt_about(
    item: Item, copy: Record | None, datasets: tuple[str, ...], now: float
) -> Doubt | None:
    """The doubt about an answer whose content differs from the copy's, if there is one."""
    if copy is None:
        only_summaries = [name for name in datasets if name in item] == ["summaries"]
        return Doubt.EMPTY if only_summaries and len(datasets) > 1 else None
    lost = [name for name in datasets if copy.item.get(name) and not item.get(name)]
    if any(name == "summaries" or item.get(name) is None for name in lost):
        return Doubt.INCOMPLETE
    date, copy_date = listing.updated_at(item) or 0, listing.updated_at(copy.item) or 0
    recreated = _created_at(item) > _created_at(copy.item)
    if date < copy_date and not recreated:
        return Doubt.OLDER
    if set(lost) - {"issues"}:  # issues are cleared all the time
        return Doubt.EMPTY
    # Status and issues change without moving the date, so an equal date can hide a stale answer.
    if date == copy_date and not recreated and now - copy.changed_at < RECENT_CHANGE:
        return Doubt.UNDOES
    return None


def doubt_about_search_hit(work: ListingWork) -> Doubt | None:
    """Search can go on showing a listing after its deletion."""
    gone = work.state is State.DELETED or (
        work.state is State.MISSING and claims.says_deleted(work)
    )
    return Doubt.REVIVES if gone else None


def confirmed(work: ListingWork, doubt: Doubt, digest: str, now: float) -> bool:
    """Whether a single read settles a doubt. A hot key changes between any two reads."""
    if work.doubted_at is None or now < work.doubted_at + doubt.wait:
        return False
    return digest == work.doubted_digest or (work.hot and not doubt.wait)


def _created_at(item: Item) -> float:
    return parse_time(listing.summary(item).get("createdDate")) or 0
