"""A listing as plain fields."""

from spapi_inbox.domain.record import Item, Record, State
from spapi_inbox.events import FlatListing, Issue
from spapi_inbox.events.model import record_fields
from spapi_inbox.kinds.listings import listing, problem
from spapi_inbox.runtime import shapes
from spapi_inbox.runtime.clock import iso

BULKY = ("attributes",)  # most of a document, and `flatten` reads none of it


def flatten(record: Record) -> FlatListing:
    """A missing or deleted listing keeps the fields of its last copy, but is not on sale."""
    item, present = record.item, record.state is State.PRESENT
    summary = listing.summary(item)
    image = summary.get("mainImage")
    price, currency = listing.price(item)
    words, since = problem.describe(record)
    return FlatListing(
        **record_fields(record),
        sku=record.key.name,
        asin=listing.asin(item),
        title=title(item),
        image_url=shapes.text(image.get("link")) if isinstance(image, dict) else None,
        buyable=present and listing.buyable(item),
        discoverable=present and "DISCOVERABLE" in listing.statuses(item),
        suppressed=listing.is_suppressed(record),
        price=price,
        currency=currency,
        quantity=listing.quantity(item),
        issues=issues_of(record),
        problem=words,
        problem_since=iso(since) if since else None,
    )


def title(item: Item) -> str | None:
    return shapes.text(listing.summary(item).get("itemName"))


def issues_of(record: Record) -> list[Issue]:
    return [
        Issue(
            code=shapes.text(issue.get("code")),
            severity=shapes.text(issue.get("severity")),
            message=shapes.text(issue.get("message")),
            attribute_names=sorted(shapes.texts(issue.get("attributeNames"))),
            enforcements=listing.enforcements(issue, record.as_of),
        )
        for issue in listing.issues(record.item)
    ]
