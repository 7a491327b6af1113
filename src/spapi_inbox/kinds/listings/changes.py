"""What changed between two copies of a listing, in plain terms."""

from spapi_inbox.domain.lane import seller_of
from spapi_inbox.domain.record import Item, Record, State
from spapi_inbox.events import Change, Facts, Issue, ListingChanged, TextChange
from spapi_inbox.kinds.listings import comparison, listing
from spapi_inbox.kinds.listings.comparison import ATTRIBUTES
from spapi_inbox.kinds.listings.flat import flatten, issues_of
from spapi_inbox.runtime import shapes
from spapi_inbox.runtime.clock import iso
from spapi_inbox.settings.model import DATASETS

FLAGS = {
    "buyable": (Change.STOPPED_BEING_BUYABLE, Change.BECAME_BUYABLE),
    "discoverable": (Change.STOPPED_BEING_DISCOVERABLE, Change.BECAME_DISCOVERABLE),
    "suppressed": (Change.STOPPED_BEING_SUPPRESSED, Change.BECAME_SUPPRESSED),
}
TRANSLATED = ("message", "displayName")  # the fields that can follow `issue_locale`
NOTHING = Facts(
    buyable=False, discoverable=False, suppressed=False, price=None, currency=None, quantity=None
)


def describe_change(old: Record | None, new: Record) -> ListingChanged | None:
    """None if nothing changed. `missing` is not a change: it is a doubt about the last copy."""
    before, after = _facts(old), _facts(new)
    datasets = _comparable_datasets(old, new)
    raised, cleared = _issue_changes(old, new) if "issues" in datasets else ([], [])
    edited = old if old and State.DELETED not in (old.state, new.state) else None
    changes = _existence(old, new)
    for flag, (off, on) in FLAGS.items():
        comparable = flag != "suppressed" or "issues" in datasets or not edited
        if comparable and getattr(before, flag) != getattr(after, flag):
            changes.append(on if getattr(after, flag) else off)
    found = {
        Change.ISSUE_RAISED: bool(raised),
        Change.ERROR_RAISED: any(issue.severity == "ERROR" for issue in raised),
        Change.ISSUE_CLEARED: bool(cleared),
    }
    changes += [change for change, happened in found.items() if happened]
    if edited:
        changes += _edits(edited, new, datasets, explained=bool(changes))
    if not changes:
        return None

    flat = flatten(new)
    was = flatten(old) if old else flat
    title, image = _text_change(was.title, flat.title), _text_change(was.image_url, flat.image_url)
    submitted = _overridden_title(new)
    overridden = bool(submitted)
    flipped = ATTRIBUTES in datasets and overridden != bool(old and _overridden_title(old))
    found = {
        Change.TITLE_CHANGED: bool(title),
        Change.IMAGE_CHANGED: bool(image),
        Change.TITLE_OVERRIDDEN: flipped and overridden,
        Change.TITLE_OVERRIDE_ENDED: flipped and not overridden and bool(edited),
    }
    changes += [change for change, happened in found.items() if happened]
    by_seller = Change.ATTRIBUTES_CHANGED in changes
    return ListingChanged(
        seller_id=seller_of(new.key.lane),
        marketplace_id=new.key.marketplace_id,
        sku=new.key.name,
        asin=listing.asin(new.item),
        revision=new.revision,
        changed_at=iso(new.changed_at),
        changes=[*changes],
        before=before if old else None,
        after=flat.model_copy(update=dict(after)),  # a deleted listing has no price or quantity
        issues_raised=raised,
        issues_cleared=cleared,
        title_change=title,
        image_change=image,
        changed_attributes=_changed_attributes(edited, new) if edited and by_seller else [],
        submitted_title=submitted,
    )


def _text_change(old: str | None, new: str | None) -> TextChange | None:
    return TextChange(old=old, new=new) if old != new else None


def _attributes(item: Item) -> Item:
    attributes = item.get(ATTRIBUTES)
    return attributes if isinstance(attributes, dict) else {}


def _overridden_title(record: Record) -> str | None:
    """The title that the seller submitted, if Amazon shows another. Spacing does not count."""
    shown = shapes.text(listing.summary(record.item).get("itemName"))
    names = shapes.objects(_attributes(record.item).get("item_name"))
    submitted = [title for name in names if (title := shapes.text(name.get("value")))]
    if record.state is State.DELETED or not shown or not submitted:
        return None
    return None if shown.split() in map(str.split, submitted) else submitted[0]


def _changed_attributes(old: Record, new: Record) -> list[str]:
    """Those that only gained or lost an inner field are named if no other differs."""
    was, now = (comparison.canonical(ATTRIBUTES, _attributes(record.item)) for record in (old, new))
    unequal = [name for name in sorted({*was, *now}) if was.get(name) != now.get(name)]
    return [
        name
        for name in unequal
        if comparison.differs(ATTRIBUTES, {name: was.get(name)}, {name: now.get(name)})
    ] or unequal


def _same_view(old: Record | None, new: Record) -> bool:
    return old is None or listing.same_view(old.digest, new.digest)


def _comparable_datasets(old: Record | None, new: Record) -> set[str]:
    """After a change of `datasets`, one that a copy lacks is unknown rather than empty."""
    if old is None or _same_view(old, new):
        return set(DATASETS)
    return set(DATASETS).intersection(old.item, new.item)


def _edits(old: Record, new: Record, datasets: set[str], *, explained: bool) -> list[Change]:
    """`explained` says that a change of status or issues has been found already."""
    was, now = old.item, new.item
    ignoring = () if _same_view(old, new) else TRANSLATED
    changed = {
        name
        for name in datasets
        if comparison.differs(name, was.get(name), now.get(name), ignoring)
    }
    found = {
        Change.PRICE_CHANGED: "offers" in datasets and listing.price(was) != listing.price(now),
        Change.QUANTITY_CHANGED: "fulfillmentAvailability" in datasets
        and listing.quantity(was) != listing.quantity(now),
        Change.ATTRIBUTES_CHANGED: ATTRIBUTES in changed,
    }
    edits = [change for change, happened in found.items() if happened]
    if edits or explained or not changed:
        return edits
    # A field inside an attribute is the seller's doing if nothing else explains a new update date.
    before, after = (comparison.canonical(ATTRIBUTES, each.get(ATTRIBUTES)) for each in (was, now))
    updated = listing.updated_at(was) != listing.updated_at(now)
    by_seller = updated and ATTRIBUTES in datasets and before != after
    return [Change.ATTRIBUTES_CHANGED if by_seller else Change.OTHER]


def _existence(old: Record | None, new: Record) -> list[Change]:
    if old is None:
        return [Change.CREATED]
    if (old.state is State.DELETED) == (new.state is State.DELETED):
        return []
    return [Change.DELETED if new.state is State.DELETED else Change.RETURNED]


def _facts(document: Record | None) -> Facts:
    if document is None or document.state is State.DELETED:
        return NOTHING
    item = document.item
    price, currency = listing.price(item)
    return Facts(
        buyable=listing.buyable(item),
        discoverable="DISCOVERABLE" in listing.statuses(item),
        suppressed=listing.is_suppressed(document),
        price=price,
        currency=currency,
        quantity=listing.quantity(item),
    )


def _issue_changes(old: Record | None, new: Record) -> tuple[list[Issue], list[Issue]]:
    """The issues raised and those cleared."""
    if new.state is State.DELETED:
        return [], []
    same_language = _same_view(old, new)
    had, has = _issues(old, same_language) if old else {}, _issues(new, same_language)
    return [has[key] for key in has if key not in had], [had[key] for key in had if key not in has]


def _issues(document: Record, by_message: bool) -> dict[tuple[str | None, ...], Issue]:
    """By what makes an issue the same one. Its message counts only if it has no code."""
    return {
        (i.code or (i.message if by_message else None), i.severity, *i.attribute_names): i
        for i in issues_of(document)
    }
