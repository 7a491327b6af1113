"""Finding listings by the cheapest route: their keys, a named list, or the small work rows.

Everything streams, and a document is fetched only for a work row that matches.
"""

import heapq
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor
from dataclasses import dataclass
from functools import partial
from itertools import chain, groupby, islice
from typing import TypedDict

from spapi_inbox.admin.filters import AnyOf, matches, several
from spapi_inbox.admin.records import Listing
from spapi_inbox.domain.lane import Lane
from spapi_inbox.domain.marketplaces import MARKETPLACES, find_marketplace
from spapi_inbox.domain.record import Record, State
from spapi_inbox.domain.work import WorkKey
from spapi_inbox.kinds.listings.listing import is_sku
from spapi_inbox.kinds.listings.work import LISTING, Group, ListingWork
from spapi_inbox.runtime.batching import chunks
from spapi_inbox.runtime.errors import BadInput, NotFound
from spapi_inbox.store.stores import Store
from spapi_inbox.store.work_rows import FAILED, SHARDS

SEVERITIES = ("ERROR", "WARNING", "INFO")
BATCH = 100  # rows in one BatchGetItem
BATCHES_AT_ONCE = 5
ROWS_PER_QUERY = 1000
# A first page looks no further than this, however few rows match.
PAGE_MAX_ROWS = 2000
PAGE_MAX_QUERIES = 256


class Filters(TypedDict, total=False):
    """A listing must match each one given, by any of its values. None and False filter nothing."""

    seller_id: AnyOf
    marketplace: AnyOf  # its id or country code
    sku: AnyOf
    asin: AnyOf
    state: AnyOf  # present, missing or deleted
    severity: AnyOf  # has an issue of this severity: ERROR, WARNING or INFO
    not_buyable: bool  # leaves out the deleted, unless `state` asks for them
    suppressed: bool
    dirty: bool  # this and `failed` also show SKUs that Amazon has not shown yet
    failed: bool


@dataclass(frozen=True)
class Page:
    listings: tuple[Listing, ...]
    complete: bool  # false if more may match: the page is full, or the search was cut short


class Selection:
    """The listings that match some filters, by seller, marketplace and SKU."""

    def __init__(
        self,
        store: Store,
        pool: Executor,
        find_lanes: Callable[[AnyOf], list[Lane]],
        filters: Filters,
    ) -> None:
        if unknown := filters.keys() - Filters.__optional_keys__:
            raise TypeError(f"Unknown filter: {', '.join(sorted(unknown))}")
        self._store = store
        self._pool = pool
        self._filters = filters
        self._states = _normalised(filters.get("state"), partial(_choice, "state", State))
        self._severities = _normalised(
            filters.get("severity"), partial(_choice, "severity", SEVERITIES)
        )
        self._asins = _normalised(filters.get("asin"), lambda asin: asin.strip().upper())
        self._marketplace_ids = _normalised(
            filters.get("marketplace"), lambda name: find_marketplace(name).id
        )
        self.lanes = {
            lane.id: lane
            for lane in find_lanes(filters.get("seller_id"))
            if matches(self._marketplace_ids, *lane.marketplace_ids)
        }
        if unregistered := set(self._marketplace_ids or ()) - {id for _, id in self._scopes()}:
            sellers = ", ".join(several(filters.get("seller_id"))) or "any seller"
            raise NotFound(
                f"Marketplace {MARKETPLACES[min(unregistered)].country} is not registered for "
                f"{sellers}. See `spapi-inbox sellers list`."
            )

    def keys_of(self, skus: AnyOf) -> list[WorkKey]:
        """Every key that these SKUs could have among these sellers and marketplaces."""
        names = sorted(several(skus))
        if not all(map(is_sku, names)):
            raise BadInput("That is not a SKU: it is empty, too long or not valid text.")
        return [WorkKey(lane, LISTING, id, sku) for lane, id in self._scopes() for sku in names]

    def works(self) -> Iterator[ListingWork]:
        sources, _ = self._sources(ROWS_PER_QUERY * SHARDS)
        return filter(self._matches, chain.from_iterable(sources))

    def listings(self) -> Iterator[Listing]:
        return self._with_documents(self.works())

    def page(self, size: int) -> Page:
        """The first listings, at a cost that does not grow with the catalogue."""
        sparse = any(map(self._filters.get, ("asin", "severity", "suppressed", "dirty")))
        sources, queries_each = self._sources(PAGE_MAX_ROWS if sparse else 2 * (size + 1))
        most_sources = PAGE_MAX_QUERIES // queries_each
        rows = chain.from_iterable(sources[:most_sources])
        found = filter(self._matches, islice(rows, max(PAGE_MAX_ROWS, size + 1)))
        works = list(islice(found, size + 1))
        complete = len(works) <= size and len(sources) <= most_sources and not next(rows, None)
        return Page(tuple(self._with_documents(works[:size])), complete)

    def _sources(self, rows: int) -> tuple[list[Iterator[ListingWork]], int]:
        """Streams of candidates, read about `rows` at a time, and the queries to start each."""
        work = self._store.work
        if (sku := self._filters.get("sku")) is not None:
            return [self._tickets(self.keys_of(sku), BATCH)], 1
        if self._filters.get("failed"):
            sellers: Iterable[str | None] = sorted(several(self._filters.get("seller_id"))) or [
                None
            ]
            return [
                self._tickets(work.keys_in_trouble(FAILED, seller), BATCH) for seller in sellers
            ], 1
        if groups := self._groups():
            return [self._grouped(lane, groups, rows) for lane in self.lanes], len(groups)
        page = rows // SHARDS + 1
        return [work.scan_by_name(LISTING, *scope, page) for scope in self._scopes()], SHARDS

    def _scopes(self) -> list[tuple[str, str]]:
        return [
            (lane.id, id)
            for lane in self.lanes.values()
            for id in sorted(lane.marketplace_ids)
            if matches(self._marketplace_ids, id)
        ]

    def _groups(self) -> list[Group]:
        if self._states and State.PRESENT not in self._states:
            return sorted(map(Group, self._states))
        if not self._filters.get("not_buyable"):
            return []
        return list(Group) if self._wants_deleted() else [Group.NOT_BUYABLE, Group.MISSING]

    def _wants_deleted(self) -> bool:
        return State.DELETED in (self._states or ())

    def _grouped(self, lane: str, groups: list[Group], rows: int) -> Iterator[ListingWork]:
        ids: Iterable[str | None] = sorted(self._marketplace_ids or ()) or [None]
        lists = [
            self._store.records.group(LISTING, lane, g, id, rows) for g in groups for id in ids
        ]
        # A listing that moves from one list to another can be seen in both.
        keys = (key for key, _ in groupby(heapq.merge(*lists)))
        return self._tickets(keys, min(rows, BATCH))

    def _tickets(self, keys: Iterable[WorkKey], batch: int) -> Iterator[ListingWork]:
        for chunk in chunks(keys, batch):
            works = self._store.work.tickets_of(LISTING, chunk)
            yield from (works[key] for key in chunk if key in works)

    def _matches(self, work: ListingWork) -> bool:
        wanted = self._filters.get
        exists = work.state in (State.PRESENT, State.MISSING)
        # A deleted listing's row describes its last copy, which matters only to those who ask.
        described = exists or self._wants_deleted()
        severities = (work.severities or "") if described else ""
        return (
            work.key.type is LISTING
            and work.key.lane in self.lanes
            and work.key.marketplace_id in self.lanes[work.key.lane].marketplace_ids
            and matches(self._marketplace_ids, work.key.marketplace_id)
            and (work.state is not None or bool(wanted("dirty") or wanted("failed")))
            and matches(self._states, work.state)
            and matches(self._asins, work.asin)
            and (work.dirty or not wanted("dirty"))
            and (work.failed or not wanted("failed"))
            and (described or not wanted("not_buyable"))
            and ((exists and work.suppressed) or not wanted("suppressed"))
            and matches(self._severities, *(s for s in SEVERITIES if s in severities))
        )

    def _with_documents(self, works: Iterable[ListingWork]) -> Iterator[Listing]:
        """Check the filters again on the document, which can be newer than a list or work row."""
        for work, document in self._documents(works):
            found = Listing.of(work, document)
            erased = work.state is not None and found.state is None
            wanted = self._filters.get
            stale = (wanted("not_buyable") and found.buyable) or (
                wanted("suppressed") and not found.suppressed
            )
            if not erased and not stale and matches(self._states, found.state):
                yield found

    def _documents(
        self, works: Iterable[ListingWork]
    ) -> Iterator[tuple[ListingWork, Record | None]]:
        """Fetch one batch first, since most callers need no more, then several in parallel."""
        store, batches, count = self._store.records, chunks(works, BATCH), 1
        while some := list(islice(batches, count)):
            keys = [[work.key for work in batch] for batch in some]
            for batch, rows in zip(some, self._pool.map(store.rows, keys), strict=True):
                for work in batch:
                    yield work, store.decode(rows[work.key]) if work.key in rows else None
            count = BATCHES_AT_ONCE


Select = Callable[[Filters], Selection]


def _normalised(wanted: AnyOf, normalise: Callable[[str], str]) -> set[str] | None:
    return None if wanted is None else set(map(normalise, several(wanted)))


def _choice(name: str, choices: Iterable[str], value: str) -> str:
    known = {choice.lower(): choice for choice in choices}
    if value.lower() not in known:
        raise BadInput(f"Unknown {name} {value!r}. Use one of {', '.join(known.values())}.")
    return known[value.lower()]
