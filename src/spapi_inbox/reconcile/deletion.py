"""When a 404 may be believed. Amazon's are sometimes false, singly and in waves."""

from contextlib import suppress

from spapi_inbox.amazon.errors import CallFailed, Throttled
from spapi_inbox.clock import HOUR, MINUTE
from spapi_inbox.reconcile.context import LaneContext
from spapi_inbox.store.listings import Group
from spapi_inbox.work import WorkKey

SECOND_404_AFTER = 10 * MINUTE
LOOK_AGAIN_IN_A_WAVE = 30 * MINUTE
EMPTY_MARKETPLACE_AFTER = 6 * HOUR


def delete_after(
    context: LaneContext, key: WorkKey, missing_since: float, sent_at: float
) -> float | None:
    """None if this 404 deletes a missing listing. Otherwise, when to ask again."""
    if sent_at < missing_since + SECOND_404_AFTER:
        return missing_since + SECOND_404_AFTER + 1
    if missing_since <= context.lane.deletions_confirmed_at:
        return None
    most, listings = context.services.settings.max_missing_listings, context.services.listings
    context.in_wave = context.in_wave or listings.count(key.lane, Group.MISSING, most + 1) > most
    if context.in_wave:
        return sent_at + LOOK_AGAIN_IN_A_WAVE
    # A wave over a small catalogue stays under that limit, so Amazon must also show another
    # listing. If it shows none for hours, the seller has emptied the marketplace.
    if sent_at >= missing_since + EMPTY_MARKETPLACE_AFTER:
        return None
    if _shows_a_listing(context, key.marketplace_id):
        return None
    return sent_at + SECOND_404_AFTER


def _shows_a_listing(context: LaneContext, marketplace_id: str) -> bool:
    """A call that fails shows nothing: one unreadable listing must not hold up every deletion."""
    with suppress(CallFailed, Throttled):
        for sku in context.listings.search(marketplace_id, pageSize=3).items:
            with suppress(CallFailed):
                if context.listings.get(marketplace_id, sku) is not None:
                    return True
    return False
