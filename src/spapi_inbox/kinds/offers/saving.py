"""Which of two versions of the offers is the newer, and when the record is read next.

A notification is dated by Amazon, and a read by when we sent it. Reads lag, so the two can't be
ordered exactly: when they disagree within `DOUBT` of each other, a later read settles it.
"""

from dataclasses import replace
from typing import NamedTuple

from spapi_inbox.domain.record import Item
from spapi_inbox.domain.sweeps import next_sweep_at
from spapi_inbox.kinds.offers.facts import facts_of
from spapi_inbox.kinds.offers.work import QUIET_FOR, UNOFFERED_FOR, OffersWork, product_of
from spapi_inbox.reconcile.context import LaneContext
from spapi_inbox.reconcile.kind import Completion
from spapi_inbox.reconcile.saving import digest_of, keep, save
from spapi_inbox.runtime.clock import HOUR, MINUTE, iso

DOUBT = 5 * MINUTE


class Version(NamedTuple):
    summary: Item
    offers: list[Item]
    as_of: float
    was_read: bool


def consider(context: LaneContext, ticket: OffersWork, version: Version) -> Completion | None:
    """What a version does to the record. None if it is old news."""
    now, as_of = context.now(), round(version.as_of, 3)
    item = {
        "source": "read" if version.was_read else "notification",
        "asOf": iso(as_of),
        "wasOurs": ticket.ours,
        "summary": version.summary,
        "offers": version.offers,
    }
    facts = facts_of(ticket.key, item)
    facts_digest = digest_of(facts.model_dump())
    differs, lead = facts_digest != ticket.facts_digest, as_of - (ticket.as_of or 0)
    read_lead = lead if version.was_read else -lead
    if differs and version.was_read != ticket.was_read and 0 < read_lead < DOUBT:
        return leave(context, replace(ticket, next_read_at=now + DOUBT))
    if lead < 0 or (lead == 0 and not differs):
        return None

    offered = not version.was_read or facts.our_price is not None
    newer = replace(
        ticket,
        as_of=as_of,
        was_read=version.was_read,
        facts_digest=facts_digest,
        ours=ticket.ours if facts.buy_box_ours is None else facts.buy_box_ours,
        offered_at=now if offered else ticket.offered_at,
    )
    newer = rested(newer, now, quiet_since=as_of)
    if lead == 0:  # of two versions with one time, the last to arrive is only a guess
        newer = replace(newer, next_read_at=now + DOUBT)
    # A version with the same facts is saved too, for its `as_of`. It makes no event.
    found_by = product_of(ticket.key.name)[:1]
    return save(
        context, newer, item, now, found_by=found_by, recheck=False, next_at=newer.next_read_at
    )


def leave(context: LaneContext, ticket: OffersWork) -> Completion:
    """Keep the copy as it is, until its next read."""
    return keep(context, ticket, context.now(), next_at=ticket.next_read_at)


def rested(ticket: OffersWork, now: float, quiet_since: float | None = None) -> OffersWork:
    """The row with the time of its next read, which is never if our offer ended long ago."""
    offered_at = now if ticket.importing else ticket.offered_at or now
    # A lane's timers go off together once an hour, so that they fill their calls.
    at = next_sweep_at(ticket.key.lane, HOUR, (quiet_since or now) + QUIET_FOR - 1.1 * HOUR)
    ended = now - offered_at > UNOFFERED_FOR
    return replace(ticket, offered_at=offered_at, next_read_at=None if ended else at)
