"""When one answer from Amazon is not enough to replace the copy."""

from enum import StrEnum

from spapi_inbox.domain.record import Item, Record, State
from spapi_inbox.kinds.listings import claims, listing
from spapi_inbox.kinds.listings.work import ListingWork
from spapi_inbox.runtime.clock import DAY, HOUR, MINUTE

RECENT_CHANGE = HOUR
# An answer that is worse than the copy is saved only if Amazon still gives it this much later.
WORSE_ANSWER_LASTS = 5 * MINUTE
# It also needs witnesses. Without them it is retried for this long, with a warning in `health`.
UNWITNESSED_ANSWER_LASTS = DAY


class Doubt(StrEnum):
    OLDER = "is older than the copy"
    INCOMPLETE = "lacks a dataset"
    CONTRADICTS = "undoes a notified change"
    EMPTY = "has an empty dataset"
    UNDOES = "may undo a recent change"
    REVIVES = "revives a deleted listing"

    @property
    def needs_witnesses(self) -> bool:
        return self in (Doubt.OLDER, Doubt.INCOMPLETE)

    @property
    def wait(self) -> float:
        """How long after the first such answer a single read may confirm it."""
        return WORSE_ANSWER_LASTS if self.needs_witnesses or self is Doubt.CONTRADICTS else 0


def doubt_about(
    work: ListingWork, item: Item, copy: Record | None, datasets: tuple[str, ...], now: float
) -> Doubt | None:
    """The doubt about an answer whose content differs from the copy's, if there is one."""
    if copy is None:
        only_summaries = [name for name in datasets if name in item] == ["summaries"]
        return Doubt.EMPTY if only_summaries and len(datasets) > 1 else None
    if doubt := worse_than_copy(item, copy.item, datasets):
        return doubt
    # Status and issues change without moving the date, so an equal date can hide a stale answer.
    same_date = listing.updated_at(item) == listing.updated_at(copy.item)
    may_be_stale = same_date and not _recreated(item, copy.item)
    if may_be_stale and claims.undone(work, copy.item, item, now):
        return Doubt.CONTRADICTS
    if lost_datasets(item, copy.item, datasets):
        return Doubt.EMPTY
    return Doubt.UNDOES if may_be_stale and now - copy.changed_at < RECENT_CHANGE else None


def worse_than_copy(item: Item, copy: Item, datasets: tuple[str, ...]) -> Doubt | None:
    lost = lost_datasets(item, copy, datasets)
    omitted = any(copy.get(name) and item.get(name) is None for name in datasets)
    if omitted or len(lost) > 1 or lost & {"summaries", "attributes"}:
        return Doubt.INCOMPLETE
    older = (listing.updated_at(item) or 0) < (listing.updated_at(copy) or 0)
    return Doubt.OLDER if older and not _recreated(item, copy) else None


def lost_datasets(item: Item, copy: Item, datasets: tuple[str, ...]) -> set[str]:
    """Those that only the copy has content in. Issues don't count: they are often cleared."""
    return {name for name in datasets if copy.get(name) and not item.get(name)} - {"issues"}


def doubt_about_search_hit(work: ListingWork) -> Doubt | None:
    """Search can go on showing a listing after its deletion."""
    gone = work.state is State.DELETED or (
        work.state is State.MISSING and claims.says_deleted(work)
    )
    return Doubt.REVIVES if gone else None


def repeated(work: ListingWork, doubt: Doubt, digest: str, now: float) -> bool:
    """Whether a doubtful answer has lasted. A hot key's answers need not be equal."""
    if work.doubted_at is None or now < work.doubted_at + doubt.wait:
        return False
    return digest == work.doubted_digest or (work.hot and not doubt.wait)


def _recreated(item: Item, copy: Item) -> bool:
    return (listing.created_at(item) or 0) > (listing.created_at(copy) or 0)
