"""Questions about one listing: finding it by its SKU, and its history."""

from collections.abc import Iterator
from itertools import islice

from spapi_inbox.admin.filters import several
from spapi_inbox.admin.listings.selection import Filters, Select
from spapi_inbox.admin.records import Listing
from spapi_inbox.domain.lane import lane_id
from spapi_inbox.domain.marketplaces import MARKETPLACES
from spapi_inbox.domain.work import WorkKey
from spapi_inbox.events import ListingChanged
from spapi_inbox.kinds.listings.work import LISTING
from spapi_inbox.runtime.errors import BadInput, NotFound
from spapi_inbox.store.history import History


def find_by_sku(select: Select, filters: Filters) -> list[Listing]:
    """The listings of each SKU in the filters. A SKU that has none raises `Problem`."""
    skus = several(filters.get("sku"))
    return [found for sku in skus for found in _with_sku(select, sku, filters)]


def only_match(listings: Iterator[Listing], sku: str) -> Listing | None:
    found = list(islice(listings, 2))
    if len(found) > 1:
        raise BadInput(f"Several listings have SKU {sku!r}. Name the seller and marketplace.")
    return found[0] if found else None


def changes_of(listing: Listing, history: History, now: float) -> Iterator[ListingChanged]:
    lane = lane_id(listing.seller_id, MARKETPLACES[listing.marketplace_id].region)
    key = WorkKey(lane, LISTING, listing.marketplace_id, listing.sku)
    return map(ListingChanged.model_validate, history.of(key, now))


def _with_sku(select: Select, sku: str, others: Filters) -> list[Listing]:
    filters = others | {"sku": sku}
    # Query pending reads first: one that completes between the two queries shows in the second.
    unread = list(select(filters | {"dirty": True}).listings())
    if matches := list(select(filters).listings()):
        return matches
    if unread:
        error = next((f" Last error: {each.last_error}" for each in unread if each.last_error), "")
        raise NotFound(f"SKU {sku!r} is not read yet. Its first read is pending.{error}")
    raise NotFound(
        f"SKU {sku!r} was not found. Case and spaces count. "
        "`spapi-inbox listings refresh` asks Amazon for it."
    )
