"""Listing feeds and reading their results.

A feed has a small work row from the moment that Amazon announces it, and a result once it has been
fetched. A list is ordered from the work rows, and fetches only the results of the feeds it shows.
"""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor
from dataclasses import dataclass, field, replace
from itertools import chain, islice

from spapi_inbox.admin.api_record import to_time
from spapi_inbox.admin.feeds.records import (
    FeedDetail,
    FeedIssue,
    FeedState,
    FeedSummary,
    read_issues,
)
from spapi_inbox.admin.filters import AnyOf, matches, several
from spapi_inbox.admin.paging import Page, bad_cursor, check_limit, decode_cursor, encode_cursor
from spapi_inbox.domain.lane import Lane, seller_of
from spapi_inbox.domain.work import Work, WorkKey
from spapi_inbox.events import FeedFinished
from spapi_inbox.kinds.listings.feed_outcome import FeedOutcome
from spapi_inbox.kinds.listings.work import FEED
from spapi_inbox.notifications.parse import MAX_ID_BYTES
from spapi_inbox.runtime.batching import chunks
from spapi_inbox.runtime.clock import DAY, iso
from spapi_inbox.runtime.errors import BadInput, NotFound
from spapi_inbox.store.results import Stored
from spapi_inbox.store.stores import Store
from spapi_inbox.store.tasks import tasks_of
from spapi_inbox.store.work_rows import FINISHED_TASK_RETENTION

PAGE = 100


@dataclass
class _Feed:
    """A notification names no region, so a seller in several has a work row in each."""

    seller_id: str
    id: str
    works: list[Work] = field(default_factory=list)
    result: Stored | None = None

    @property
    def notified_at(self) -> float:
        times = (work.notified_at or work.dirty_since or work.read_at or 0 for work in self.works)
        return max(times, default=self.result.stored_at if self.result else 0)

    @property
    def position(self) -> tuple[str, str, str]:
        return iso(self.notified_at), self.id, self.seller_id

    @property
    def exists(self) -> bool:
        """Finished work with no result is of an expired feed, or of a region that lacks it."""
        return self.result is not None or any(work.dirty or work.error for work in self.works)

    def summary(self, outcome: FeedOutcome) -> FeedSummary:
        error = outcome.error
        if self.result and not error:
            state = FeedState.DONE
        else:
            troubled = [work for work in self.works if work.dirty or work.error]
            error = next((work.error for work in troubled if work.error), error)
            if any(work.dirty and not work.failed for work in troubled):
                state = FeedState.WAITING
            elif any(work.failed for work in troubled):
                state = FeedState.UNREADABLE
            else:
                state = FeedState.DISMISSED
        return FeedSummary(
            feed_id=self.id,
            seller_id=self.seller_id,
            state=state,
            notified_at=to_time(self.notified_at),
            **vars(replace(outcome, error=error, marketplace_ids=tuple(outcome.marketplace_ids))),
        )


class Feeds:
    def __init__(
        self,
        store: Store,
        pool: Executor,
        find_lanes: Callable[[AnyOf], list[Lane]],
        retention_days: int,
    ) -> None:
        self._store = store
        self._pool = pool
        self._find_lanes = find_lanes
        self._retention_days = retention_days

    def search(self, *, seller_id: AnyOf = None, state: AnyOf = None) -> Iterator[FeedSummary]:
        """Every feed that matches, newest first."""
        return (summary for _, summary in self._matching(self._all(seller_id), state, PAGE))

    def page(
        self,
        *,
        seller_id: AnyOf = None,
        state: AnyOf = None,
        after: str | None = None,
        limit: int = PAGE,
    ) -> Page[FeedSummary]:
        check_limit(limit)
        start = None if after is None else decode_cursor(after, "feeds", 3)
        feeds = [feed for feed in self._all(seller_id) if not start or feed.position < start]
        found = list(islice(self._matching(feeds, state, min(limit + 1, PAGE)), limit + 1))
        next = encode_cursor("feeds", *found[limit - 1][0].position) if len(found) > limit else None
        return Page(tuple(summary for _, summary in found[:limit]), next)

    def get(self, id: str, *, seller_id: AnyOf = None) -> FeedSummary:
        """One feed's figures. If several sellers have this id, name one."""
        return self._summary(self._one(id, seller_id))

    def find(self, id: str, *, seller_id: AnyOf = None, rejected: bool = False) -> FeedDetail:
        """One feed with all its issues, or only those that `rejected` something."""
        feed = self._one(id, seller_id)
        result = self._load(feed)
        issues = read_issues(result.issues if result else [])
        return FeedDetail(
            **vars(feed.summary(FeedOutcome.of(result) if result else FeedOutcome())),
            skus=tuple(result.skus if result else ()),
            issues=tuple(issue for issue in issues if issue.rejected or not rejected),
        )

    def issues(
        self,
        id: str,
        *,
        seller_id: AnyOf = None,
        rejected: bool = False,
        after: str | None = None,
        limit: int = PAGE,
    ) -> Page[FeedIssue]:
        """The issues of `find`, a page at a time."""
        check_limit(limit)
        feed = self.find(id, seller_id=seller_id, rejected=rejected)
        of = f"{'rejections' if rejected else 'issues'} of feed {feed.feed_id}"
        (start,) = ("0",) if after is None else decode_cursor(after, of, 1)
        if not (start.isdecimal() and len(start) < 10):
            raise bad_cursor()
        end = int(start) + limit
        next = encode_cursor(of, str(end)) if end < len(feed.issues) else None
        return Page(feed.issues[int(start) : end], next)

    def _all(self, seller_id: AnyOf) -> list[_Feed]:
        lanes = [lane.id for lane in self._find_lanes(seller_id)]
        works = self._pool.map(lambda lane: list(tasks_of(self._store, FEED, lane)), lanes)
        results: Iterable[list[Stored]] = ()
        if self._retention_days * DAY > FINISHED_TASK_RETENTION:  # results outlive their work
            announced = self._store.results.announced
            results = self._pool.map(lambda lane: list(announced(lane, "feed")), lanes)
        feeds = _join(chain.from_iterable(works), chain.from_iterable(results))
        return sorted(feeds, key=lambda feed: feed.position, reverse=True)

    def _matching(
        self, feeds: list[_Feed], state: AnyOf, batch: int
    ) -> Iterator[tuple[_Feed, FeedSummary]]:
        if unknown := set(several(state)) - set(FeedState):
            raise BadInput(f"{min(unknown)!r} is not a state. Use one of: {', '.join(FeedState)}.")
        fetched = chain.from_iterable(map(self._with_results, chunks(feeds, batch)))
        summaries = ((feed, self._summary(feed)) for feed in fetched if feed.exists)
        return (pair for pair in summaries if matches(state, pair[1].state))

    def _with_results(self, feeds: list[_Feed]) -> list[_Feed]:
        works = [work for feed in feeds for work in feed.works]
        names = [(work.key.lane, work.key.name) for work in works]
        results = self._store.results.announced_of("feed", names)
        joined = _join(works, [*results, *(each.result for each in feeds if each.result)])
        return sorted(joined, key=lambda feed: feed.position, reverse=True)

    def _one(self, id: str, seller_id: AnyOf) -> _Feed:
        id = id.strip()
        if not id.isprintable() or not 0 < len(id.encode()) <= MAX_ID_BYTES:
            raise BadInput(f"A feed id is text of 1 to {MAX_ID_BYTES} bytes.")
        lanes = [lane.id for lane in self._find_lanes(seller_id)]
        works = self._store.work.tickets(WorkKey(lane, FEED, name=id) for lane in lanes)
        results = self._store.results.announced_of("feed", ((lane, id) for lane in lanes))
        feeds = [feed for feed in _join(works.values(), results) if feed.exists]
        if not feeds:
            raise NotFound(
                f"There is no feed {id}. A feed is known once Amazon announces that it has "
                f"finished, and is kept for {self._retention_days} days."
            )
        if len(feeds) > 1:
            sellers = ", ".join(sorted(feed.seller_id for feed in feeds))
            raise BadInput(f"Several sellers have a feed {id}: {sellers}. Name one.")
        return feeds[0]

    def _summary(self, feed: _Feed) -> FeedSummary:
        if feed.result and feed.result.outline:
            return feed.summary(FeedOutcome(**feed.result.outline))
        result = self._load(feed)  # release 0.1 stored no outline
        return feed.summary(FeedOutcome.of(result) if result else FeedOutcome())

    def _load(self, feed: _Feed) -> FeedFinished | None:
        stored = feed.result and self._store.results.get(feed.result.lane, "feed", feed.id)
        return FeedFinished(**stored) if stored else None


def _join(works: Iterable[Work], results: Iterable[Stored]) -> list[_Feed]:
    feeds: dict[tuple[str, str], _Feed] = {}

    def feed(lane: str, id: str) -> _Feed:
        key = seller_of(lane), id
        return feeds.setdefault(key, _Feed(*key))

    for work in works:
        feed(work.key.lane, work.key.name).works.append(work)
    # If two regions stored one, the one that could read the feed comes last and stands.
    for result in sorted(results, key=lambda each: not (each.outline or {}).get("error")):
        feed(result.lane, result.name).result = result
    return list(feeds.values())
