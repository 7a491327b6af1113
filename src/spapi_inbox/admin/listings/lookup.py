"""Questions about one listing."""

from collections.abc import Iterator
from itertools import islice

from spapi_inbox.admin.records import Listing
from spapi_inbox.domain.lane import lane_id
from spapi_inbox.domain.marketplaces import MARKETPLACES
from spapi_inbox.domain.work import WorkKey
from spapi_inbox.kinds.listings.work import LISTING
from spapi_inbox.runtime.errors import BadInput


def only_match(listings: Iterator[Listing], sku: str) -> Listing | None:
    found = list(islice(listings, 2))
    if len(found) > 1:
        raise BadInput(f"Several listings have SKU {sku!r}. Name the seller and marketplace.")
    return found[0] if found else None


def key_of(listing: Listing) -> WorkKey:
    lane = lane_id(listing.seller_id, MARKETPLACES[listing.marketplace_id].region)
    return WorkKey(lane, LISTING, listing.marketplace_id, listing.sku)
