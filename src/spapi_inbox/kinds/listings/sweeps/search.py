"""One step of a sweep's search: read a page of the current span, or split the span."""

import zlib
from dataclasses import replace

from spapi_inbox.amazon.errors import CallFailed
from spapi_inbox.domain.record import Item
from spapi_inbox.domain.work import QUICK_RETRIES, Work
from spapi_inbox.kinds.listings import listing
from spapi_inbox.kinds.listings.api import PAGE_SIZE, PAGING_CEILING, ListingsApi, SearchPage
from spapi_inbox.kinds.listings.sweeps.spans import (
    END_OF_TIME,
    Cursor,
    Dates,
    Search,
    Span,
    milliseconds,
)
from spapi_inbox.runtime.clock import parse_time

MAX_RESTARTS = 3  # of one span, after Amazon refuses its page tokens
MAX_UNREADABLE = 200  # spans; past this the search itself is taken to be broken
ONE_SECOND = 1000
NO_LISTINGS = Span(Dates(0, ONE_SECOND))


class SearchAbandoned(CallFailed):
    """Amazon answers, but in a way that would keep the search from ending."""


class SearchStep:
    """`take` returns the search's next state. The listings that it saw are left in `items`."""

    def __init__(self, api: ListingsApi, ticket: Work, search: Search, started_at: float) -> None:
        self.items: dict[str, Item] = {}
        self._api = api
        self._ticket = ticket
        self._search = search
        self._span, self._cursor = search.todo[0], search.cursor
        self._now = milliseconds(started_at)

    def take(self, known: int | None = None) -> Search:
        """The search ends at once if it matches just as many listings as are `known`."""
        try:
            page = self._page(self._cursor.token)
        except CallFailed as failure:
            if failure.status == 400 and self._cursor.token:
                return self._token_refused(failure)
            if not _server_error(failure):
                raise
            if known is not None and self._count() == known:
                return Search()
            return self._isolate_failure()
        if page.total == known:
            return Search()
        first = self._cursor._replace(restarts=0) == Cursor()
        return self._first_page(page) if first else self._later_page(page)

    def stale_skus(self) -> set[str]:
        """The listings shown with a date older than the one by which the search found them."""
        earliest = (self._span.updated.first - ONE_SECOND) / 1000
        dates = {sku: listing.updated_at(item) for sku, item in self.items.items()}
        return {sku for sku, date in dates.items() if date and date < earliest}

    def _first_page(self, page: SearchPage) -> Search:
        span, search = self._span, self._search
        if page.total > PAGING_CEILING and span.divisible:
            return search.replacing(*span.split(self._now, self._shared_date(page)))
        if page.next_token and span.updated.last == END_OF_TIME and span.updated.first < self._now:
            # New changes would keep shifting the pages of a span that includes the present.
            return search.replacing(*span.split(self._now))
        self.items = page.items
        fingerprint = _fingerprint(page) if page.next_token else None
        if fingerprint is not None and fingerprint == span.fingerprint:
            # A listing that moved to a newer span can hide a late arrival from the count. If one
            # may have, the next sweep reads every page.
            return search.finishing(span.distrusted() if search.saw_changes else span)
        self._search = replace(search, saw_changes=search.saw_changes or page.total > 0)
        return self._next_page(page, Span(span.updated, span.created, page.total, fingerprint))

    def _later_page(self, page: SearchPage) -> Search:
        """Listings that leave the span pull unread ones back onto the page before."""
        span, cursor = self._span, self._cursor
        departed = (span.total or 0) - page.total
        if departed > PAGE_SIZE and span.divisible:
            return self._search.replacing(*span.split(self._now))
        self.items = page.items
        if departed > 0 and cursor.token:
            try:
                self.items = self._page(cursor.previous_token).items | page.items
            except CallFailed:
                if not span.divisible:
                    raise
                return self._search.replacing(*span.split(self._now))
        return self._next_page(page, span._replace(total=page.total))

    def _next_page(self, page: SearchPage, span: Span) -> Search:
        cursor = self._cursor
        if page.unusable:
            span = span.distrusted()
        seen = cursor.seen + cursor.page_size
        overlaps_descending = (
            cursor.order == "ASC" and not span.unreadable and (PAGING_CEILING + seen >= page.total)
        )
        if page.next_token and seen < PAGING_CEILING and not overlaps_descending:
            cursor = cursor._replace(token=page.next_token, previous_token=cursor.token, seen=seen)
        elif cursor.order == "DESC" and page.total > seen >= PAGING_CEILING:
            cursor = Cursor("ASC", cursor.page_size)
        elif span.unreadable and cursor.order == "ASC":
            return self._skip_unreadable()
        else:
            return self._search.finishing(span._replace(unreadable=False))
        return replace(self._search.replacing(span), cursor=cursor)

    def _isolate_failure(self) -> Search:
        """Narrow a failing span down to the listing that Amazon cannot render."""
        span, cursor = self._span, self._cursor
        if not self._search.failures:
            self._check_that_search_works()
        search = self._search = replace(self._search, failures=self._search.failures + 1)
        if cursor.page_size == 1 and cursor.order == "DESC":
            return replace(search, cursor=Cursor("ASC", 1))
        if cursor.page_size == 1 or (span.updated.width <= ONE_SECOND and self._count() is None):
            return self._skip_unreadable()
        if span.divisible:
            return search.replacing(*span.split(self._now))
        # Listings that share both dates are read one at a time, from each end up to the failure.
        span = Span(span.updated, span.created, unreadable=True)
        return replace(search.replacing(span), cursor=Cursor("DESC", 1))

    def _skip_unreadable(self) -> Search:
        self._check_that_search_works()
        if self._search.unreadable == MAX_UNREADABLE:
            raise SearchAbandoned(f"More than {MAX_UNREADABLE} listings make Amazon's search fail")
        search = replace(self._search, unreadable=self._search.unreadable + 1)
        return search.finishing(Span(self._span.updated, self._span.created, unreadable=True))

    def _token_refused(self, failure: CallFailed) -> Search:
        """Amazon sometimes refuses a good page token. Retry it, then start the span again."""
        cursor = self._cursor
        if cursor.restarts == MAX_RESTARTS:
            raise failure
        if self._ticket.attempts < len(QUICK_RETRIES):
            raise CallFailed(str(failure)) from None
        search = self._search.replacing(self._span._replace(fingerprint=None))
        cursor = Cursor(cursor.order, cursor.page_size, restarts=cursor.restarts + 1)
        return replace(search, cursor=cursor)

    def _shared_date(self, page: SearchPage) -> int | None:
        """The date of the page's listings, if they all have the same."""
        span = self._span
        moments = (parse_time(listing.summary(i).get(span.sort_key)) for i in page.items.values())
        dates = {milliseconds(moment) for moment in moments if moment}
        asked = span.updated if span.updated.width else span.created
        near = Dates(asked.first - ONE_SECOND, asked.last + ONE_SECOND)
        if asked.width <= ONE_SECOND and not any(map(near.holds, dates)):
            raise SearchAbandoned("Amazon's search ignores the dates that it is asked for")
        return dates.pop() if len(dates) == 1 else None

    def _count(self) -> int | None:
        """How many listings the span has. None if the listing at each end is unreadable."""
        for order in ("DESC", "ASC"):
            try:
                return self._search_span(self._span, sortOrder=order, pageSize=1).total
            except CallFailed as failure:
                if not _server_error(failure):
                    raise
        return None

    def _check_that_search_works(self) -> None:
        """A search that matches no listing can fail only through Amazon's own fault."""
        self._search_span(NO_LISTINGS)

    def _page(self, token: str | None) -> SearchPage:
        cursor = self._cursor
        return self._search_span(
            self._span, sortOrder=cursor.order, pageSize=cursor.page_size, pageToken=token
        )

    def _search_span(self, span: Span, **paging: str | int | None) -> SearchPage:
        return self._api.search(self._ticket.key.marketplace_id, **span.filters(), **paging)


def _fingerprint(page: SearchPage) -> int:
    return zlib.crc32(repr((page.total, sorted(page.items))).encode())


def _server_error(failure: CallFailed) -> bool:
    return failure.status is not None and failure.status >= 500
