"""What an accepted answer leaves in a listing's work row and its record."""

from dataclasses import replace

from spapi_inbox.domain.record import Item, Record, State
from spapi_inbox.kinds.listings import flat, listing, problem
from spapi_inbox.kinds.listings.work import Group, ListingWork
from spapi_inbox.store import Write
from spapi_inbox.store.records import Records


def showing(
    ticket: ListingWork, item: Item, digest: str, copy: Record | None, now: float
) -> ListingWork:
    """The work row once `item` is accepted. `copy` is the record, if `item` differs from it."""
    reason = problem.reason(item, now)
    return replace(
        ticket.read(now),
        state=State.PRESENT,
        missing_since=None,
        importing=False,
        digest=digest,
        notifiable_digest=listing.notifiable_digest(item),
        asin=listing.asin(item),
        suppressed=listing.suppressed(item, now),
        severities=",".join(listing.severities(item)) or None,
        buyable=listing.buyable(item),
        problem=reason,
        problem_since=_since(ticket, reason, copy, item, now) if reason else None,
    ).found_by(ticket.key.name, listing.asin(item), flat.title(item))


def save(records: Records, work: ListingWork, item: Item, *, announce: bool) -> Write:
    return records.put(
        work,
        item,
        announce=announce,
        group=None if work.buyable else Group.NOT_BUYABLE,
        bulky=flat.BULKY,
        problem_since=work.problem_since,
    )


def _since(
    ticket: ListingWork, reason: problem.Reason, copy: Record | None, item: Item, now: float
) -> float | None:
    """When a listing began to have this problem. None if it had it at our first read."""
    if ticket.state is None:
        return None
    before = ticket.problem
    if ticket.buyable is None:  # a row of release 0.1
        before = problem.reason(copy.item if copy else item, ticket.read_at or now)
    return ticket.problem_since if before == reason and ticket.state is not State.DELETED else now
