"""What changed between two copies of a listing, in plain terms."""

from spapi_inbox import listing
from spapi_inbox.clock import iso
from spapi_inbox.events import Change, Facts, Issue, ListingChanged
from spapi_inbox.lane import seller_of
from spapi_inbox.listing import Document, Item
from spapi_inbox.work import State

FLAGS = {
    "buyable": (Change.STOPPED_BEING_BUYABLE, Change.BECAME_BUYABLE),
    "discoverable": (Change.STOPPED_BEING_DISCOVERABLE, Change.BECAME_DISCOVERABLE),
    "suppressed": (Change.STOPPED_BEING_SUPPRESSED, Change.BECAME_SUPPRESSED),
}
NOTHING = Facts(
    buyable=False, discoverable=False, suppressed=False, price=None, currency=None, quantity=None
)


def describe_change(old: Document | None, new: Document) -> ListingChanged | None:
    """None if nothing changed. `missing` is not a change: it is a doubt about the last copy."""
    before, after = _facts(old), _facts(new)
    raised: list[Issue] = []
    cleared: list[Issue] = []
    changes = _existence(old, new)
    # A new choice of datasets or locale changes documents but not listings. Only the status,
    # which every choice includes, can still be compared.
    comparable = old is None or listing.same_view(old.digest, new.digest)
    for flag, (off, on) in FLAGS.items():
        if getattr(before, flag) != getattr(after, flag) and (comparable or flag != "suppressed"):
            changes.append(on if getattr(after, flag) else off)
    if comparable and new.state is not State.DELETED:
        had, has = _issues(old.item if old else {}), _issues(new.item)
        raised = [issue for key, issue in has.items() if key not in had]
        cleared = [issue for key, issue in had.items() if key not in has]
        found = {
            Change.ISSUE_RAISED: bool(raised),
            Change.ERROR_RAISED: any(issue.severity == "ERROR" for issue in raised),
            Change.ISSUE_CLEARED: bool(cleared),
        }
        if old and old.state is not State.DELETED:
            found |= {
                Change.PRICE_CHANGED: listing.price(old.item) != listing.price(new.item),
                Change.QUANTITY_CHANGED: before.quantity != after.quantity,
                Change.ATTRIBUTES_CHANGED: old.item.get("attributes") != new.item.get("attributes"),
            }
        changes += [change for change, happened in found.items() if happened]
        if not changes and old and old.digest != new.digest:
            changes.append(Change.OTHER)
    if not changes:
        return None
    return ListingChanged(
        seller_id=seller_of(new.key.lane),
        marketplace_id=new.key.marketplace_id,
        sku=new.key.name,
        asin=listing.asin(new.item),
        revision=new.revision,
        changed_at=iso(new.changed_at),
        changes=changes,
        before=before if old else None,
        after=after,
        issues_raised=raised,
        issues_cleared=cleared,
    )


def _existence(old: Document | None, new: Document) -> list[Change]:
    if old is None:
        return [Change.CREATED]
    if (old.state is State.DELETED) == (new.state is State.DELETED):
        return []
    return [Change.DELETED if new.state is State.DELETED else Change.RETURNED]


def _facts(document: Document | None) -> Facts:
    if document is None or document.state is State.DELETED:
        return NOTHING
    item = document.item
    price, currency = listing.price(item)
    return Facts(
        buyable=listing.buyable(item),
        discoverable="DISCOVERABLE" in listing.statuses(item),
        suppressed=listing.suppressed(item),
        price=price,
        currency=currency,
        quantity=listing.quantity(item),
    )


def _issues(item: Item) -> dict[tuple[str | None, ...], Issue]:
    """By what makes an issue the same one. Its wording and enforcement may change meanwhile."""
    issues = (
        Issue(
            code=listing.text(issue.get("code")),
            severity=listing.text(issue.get("severity")),
            message=listing.text(issue.get("message")),
            attribute_names=sorted(listing.texts(issue.get("attributeNames"))),
            enforcements=listing.enforcements(issue),
        )
        for issue in listing.issues(item)
    )
    return {(i.code or i.message, i.severity, *i.attribute_names): i for i in issues}
