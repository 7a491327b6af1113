"""Compare what a sweep sees at Amazon with the copy."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field

from spapi_inbox.domain.record import Item, Record, State
from spapi_inbox.domain.work import Work, WorkKey
from spapi_inbox.kinds.listings import listing
from spapi_inbox.kinds.listings.listing import View
from spapi_inbox.kinds.listings.work import LISTING, ListingWork
from spapi_inbox.reconcile.context import LaneContext


@dataclass
class Differences:
    unknown: list[WorkKey] = field(default_factory=list)
    to_read: list[WorkKey] = field(default_factory=list)
    unannounced: int = 0  # changes that no notification announced
    missed: int = 0  # those of them that Amazon has a notification for


def compare(
    context: LaneContext, answers: Mapping[WorkKey, Item | None], stale: Collection[str] = ()
) -> Differences:
    """Find what differs from Amazon's answer, and what may have an older read in flight.

    The answers for the `stale` SKUs prove nothing, so those listings are read in any case.
    """
    found, now = Differences(), context.now()
    works = context.store.work.tickets_of(LISTING, answers)
    unexpected = []
    for key, item in answers.items():
        work = works.get(key)
        if work is None or work.state is None:
            if not (work and single_read_pending(work)):
                found.unknown.append(key)
            continue
        digest = item and View.of(context.settings).digest(item)
        differs = digest != (work.digest if work.state is State.PRESENT else None)
        outdated = key.name in stale or (item and _row_is_outdated(work, item, now))
        if differs or outdated or work.dirty or work.is_due(now):
            found.to_read.append(key)
        new_view = digest and work.digest and not listing.same_view(digest, work.digest)
        if differs and work.priority is None and not new_view:
            unexpected.append(key)
    for key, copy in context.store.records.get(unexpected).items():
        item = answers[key]
        if item is None or _shows_a_change(item, copy):
            found.unannounced += 1
            notifiable = item and listing.notifiable_digest(item)
            found.missed += notifiable != listing.notifiable_digest(copy.item)
    return found


def single_read_pending(work: Work) -> bool:
    """Whether a read is already pending that will confirm a search's miss with a single read."""
    return work.dirty and work.named


def _row_is_outdated(work: ListingWork, item: Item, now: float) -> bool:
    """What the row derives from a document can go out of date, as when an exemption ends."""
    return (
        work.buyable is None  # written by release 0.1
        or work.suppressed != listing.suppressed(item, now)
        or work.notifiable_digest != listing.notifiable_digest(item)
        or (work.priority is None and listing.exemption_ends_at(item, now) is not None)
    )


def _shows_a_change(item: Item, copy: Record) -> bool:
    """An answer that is stale, partial or only in a new format is no evidence of a change."""
    shown, saved = listing.updated_at(item) or 0, listing.updated_at(copy.item) or 0
    if copy.state is State.DELETED:
        return shown > saved
    partial = any(value and item.get(name) is None for name, value in copy.item.items())
    return shown >= saved and not partial and listing.differs(copy.item, item)
