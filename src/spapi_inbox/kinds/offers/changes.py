"""The event for a change in the offers on a product."""

from spapi_inbox.domain.record import Record
from spapi_inbox.events import OfferFacts, OffersChange, OffersChanged
from spapi_inbox.kinds.offers.facts import facts_of, flatten

_FIELDS = {
    OffersChange.BUY_BOX_PRICE_CHANGED: ("buy_box_price",),
    OffersChange.LOWEST_PRICE_CHANGED: (
        *("lowest_price", "lowest_fba_price", "lowest_merchant_price"),
    ),
    OffersChange.OUR_OFFER_CHANGED: ("our_price", "our_listing_price", "our_offer_is_fba"),
}


def describe_change(old: Record | None, new: Record) -> OffersChanged | None:
    before, after = facts_of(old.key, old.item) if old else None, flatten(new)
    if before == facts_of(new.key, new.item):
        return None
    return OffersChanged(
        seller_id=after.seller_id,
        marketplace_id=after.marketplace_id,
        asin=after.asin,
        condition=after.condition,
        revision=after.revision,
        changed_at=after.changed_at,
        changes=[*_changes(before, after, new.item["wasOurs"])],
        before=before,
        after=after,
    )


def _changes(
    before: OfferFacts | None, after: OfferFacts, was_ours: bool | None
) -> list[OffersChange]:
    """`was_ours` is the last that was known, so a version that names no winner hides no loss."""
    if before is None:
        return [OffersChange.CREATED]
    changes = []
    if {was_ours, after.buy_box_ours} == {True, False}:
        changes.append(OffersChange.BUY_BOX_LOST if was_ours else OffersChange.BUY_BOX_WON)
    for change, names in _FIELDS.items():
        if any(getattr(before, name) != getattr(after, name) for name in names):
            changes.append(change)
    return changes or [OffersChange.OTHER]
