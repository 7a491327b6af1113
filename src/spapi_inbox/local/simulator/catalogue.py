"""One seller's listings in one marketplace: what is true, and what reads show so far."""

import heapq
from bisect import bisect_left, bisect_right, insort
from collections import defaultdict
from collections.abc import Callable
from typing import Any

from spapi_inbox.local.simulator.documents import Listing

ORDERS: dict[str, Callable[[Listing], tuple[Any, str]]] = {
    "sku": lambda listing: (listing.sku, listing.sku),
    "createdDate": lambda listing: (listing.created_at, listing.sku),
    "lastUpdatedDate": lambda listing: (listing.updated_at, listing.sku),
}


def in_search(listing: Listing) -> bool:
    return listing.searchable and listing.has_summary and not listing.deleted


class Catalogue:
    """Reads lag the truth but never go backwards: a version once shown hides all earlier ones."""

    def __init__(self) -> None:
        self.versions: dict[str, list[Listing]] = {}
        self.shown: dict[str, Listing] = {}
        self.changes = 0  # Counts changes to what is shown, so that results can be cached.
        self._waiting: list[tuple[float, str, int]] = []
        # Indexes of what search shows. Each is built when first asked for, then kept current.
        self._sorted: dict[str, list[Listing]] = {}
        self._by_asin: defaultdict[str, dict[str, Listing]] | None = None

    def current(self) -> list[Listing]:
        return [versions[-1] for versions in self.versions.values() if not versions[-1].deleted]

    def add(self, listing: Listing, lag: float) -> None:
        self.versions.setdefault(listing.sku, []).append(listing)
        if lag:
            heapq.heappush(self._waiting, (listing.changed_at + lag, listing.sku, listing.version))
        else:
            self._show(listing)

    def drop_indexes(self) -> None:
        """Before a bulk load, for which one sort is cheaper than an insertion each."""
        self._sorted.clear()

    def catch_up(self, now: float) -> None:
        while self._waiting and self._waiting[0][0] <= now:
            _, sku, version = heapq.heappop(self._waiting)
            self._show(self.versions[sku][version - 1])

    def with_asin(self, asin: str) -> list[Listing]:
        if self._by_asin is None:
            self._by_asin = defaultdict(dict)
            for listing in filter(in_search, self.shown.values()):
                self._by_asin[listing.asin][listing.sku] = listing
        return list(self._by_asin.get(asin, {}).values())

    def between(self, order: str, span: tuple[float, float] | None) -> tuple[list[Listing], range]:
        """Everything that search shows, sorted, and the places of those in an inclusive span."""
        key = ORDERS[order]
        if order not in self._sorted:
            self._sorted[order] = sorted(filter(in_search, self.shown.values()), key=key)
        listings = self._sorted[order]
        if span is None:
            return listings, range(len(listings))
        first = bisect_left(listings, span[0], key=lambda listing: key(listing)[0])
        end = bisect_right(listings, span[1], key=lambda listing: key(listing)[0])
        return listings, range(first, end)

    def _show(self, listing: Listing) -> None:
        old = self.shown.get(listing.sku)
        if old and old.version > listing.version:
            return
        self.shown[listing.sku] = listing
        self.changes += 1
        if old and in_search(old):
            for order, listings in self._sorted.items():
                del listings[bisect_left(listings, ORDERS[order](old), key=ORDERS[order])]
            if self._by_asin is not None:
                del self._by_asin[old.asin][old.sku]
        if in_search(listing):
            for order, listings in self._sorted.items():
                insort(listings, listing, key=ORDERS[order])
            if self._by_asin is not None:
                self._by_asin[listing.asin][listing.sku] = listing


Catalogues = defaultdict[tuple[str, str], Catalogue]  # By seller and marketplace.
