"""Offers as queries see them: their filters and their columns."""

from collections.abc import Iterable, Mapping
from typing import Any

from spapi_inbox.admin.listings.selection import LISTING_QUERIES
from spapi_inbox.admin.queries.routes import keys_named
from spapi_inbox.admin.queries.spec import Filter, QuerySpec, Scopes, iso_time
from spapi_inbox.domain.work import WorkKey
from spapi_inbox.kinds.offers.kind import OFFERS
from spapi_inbox.kinds.offers.sweep import product_name
from spapi_inbox.kinds.offers.work import CONDITIONS, OFFER_SET, name_of, product_of
from spapi_inbox.runtime.clock import iso
from spapi_inbox.store.stores import Store

_BUY_BOX = {True: "ours", False: "not-ours", None: "unknown"}


def _keys_of_skus(store: Store, scopes: Scopes, skus: Iterable[str]) -> list[WorkKey]:
    """Amazon names no SKU in offers, so each SKU's listing says which product it is."""
    listings = store.records.get(keys_named(LISTING_QUERIES, scopes, skus))
    return [
        key._replace(type=OFFER_SET, name=name)
        for key, listing in listings.items()
        if (name := product_name(listing))
    ]


def _change_words(change: Mapping[str, Any]) -> str | None:
    before, after = change["before"] or {}, change["after"]
    words = [
        f"{name} {before[name] or 'none'} -> {after[name] or 'none'}"
        for name in ("buy_box_seller_id", "buy_box_price", "lowest_price", "our_price")
        if before.get(name, after[name]) != after[name]
    ]
    return ", ".join(words) or None


OFFER_QUERIES = QuerySpec(
    kind=OFFERS,
    label="ASIN",
    example="B00EXAMPLE",
    names=lambda asin: [name_of(asin, condition) for condition in CONDITIONS],
    if_absent="Offers are kept for the products that the seller lists.",
    own_filters=(
        Filter(
            "condition",
            "Only this condition.",
            test=lambda offers, wanted: offers.condition in wanted,
            hint=lambda work, wanted: product_of(work.key.name)[1] in wanted,
            choices=CONDITIONS,
        ),
        Filter(
            "sku",
            "Only the product that is listed under this SKU.",
            keys=_keys_of_skus,
            clean=LISTING_QUERIES.filters["sku"].clean,
            metavar="SKU",
        ),
        Filter(
            "buy_box",
            "Whose the Buy Box is.",
            test=lambda offers, wanted: _BUY_BOX[offers.buy_box_ours] in wanted,
            choices=tuple(_BUY_BOX.values()),
        ),
        Filter(
            "as_of_before",
            "With no news since this time, in ISO 8601.",
            test=lambda offers, times: offers.as_of < max(times),
            hint=lambda work, times: iso(work.as_of or 0) < max(times),
            clean=iso_time,
            metavar="TIME",
        ),
    ),
    table_columns=(
        *("seller_id", "marketplace", "asin", "condition", "state", "buy_box_ours"),
        *("buy_box_price", "lowest_price", "our_price", "currency", "as_of", "last_error"),
    ),
    change_words=_change_words,
)
