"""Reads that have failed or are being retried, and giving up on a feed's result."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from itertools import chain, islice
from typing import Annotated, Any, Literal, Self

from spapi_inbox.admin.api_record import HIDDEN, ApiRecord, Time, optional_time
from spapi_inbox.admin.filters import AnyOf, matches, several
from spapi_inbox.domain.lane import seller_of
from spapi_inbox.domain.work import Work
from spapi_inbox.kinds.listings.work import FEED
from spapi_inbox.runtime.clock import Clock
from spapi_inbox.runtime.errors import NotFound
from spapi_inbox.store.work import WorkStore
from spapi_inbox.store.work_rows import FAILED, RETRYING


@dataclass(frozen=True)
class FailedRead(ApiRecord):
    kind: str
    seller_id: str
    marketplace_id: str | None
    name: str  # such as the SKU or the feed id
    state: Literal["failed", "retrying"]  # failed: its retries are spent, and it is tried daily
    error: str | None
    due_at: Time | None
    ticket: Annotated[Any, HIDDEN] = field(repr=False)  # `dismiss` skips work that changed since

    @classmethod
    def of(cls, work: Work) -> Self:
        return cls(
            kind=str(work.key.type),
            seller_id=seller_of(work.key.lane),
            marketplace_id=work.key.marketplace_id or None,
            name=work.key.name,
            state="failed" if work.failed else "retrying",
            error=work.error,
            due_at=optional_time(work.due_at),
            ticket=work,
        )


@dataclass(frozen=True)
class Dismissed(ApiRecord):
    feed_id: str
    seller_id: str
    outcome: Literal["dismissed", "skipped"]
    reason: str | None = None  # why it was skipped


class FailedWork:
    def __init__(self, work: WorkStore, clock: Clock) -> None:
        self._work = work
        self._clock = clock

    def reads(self, limit: int | None = None) -> Iterator[FailedRead]:
        """The failed reads, then those that are being retried."""
        return map(FailedRead.of, islice(self._in_trouble(), limit))

    def feeds(self, ids: AnyOf = None, *, seller_id: AnyOf = None) -> list[FailedRead]:
        """The feeds whose results can't be read. An id that is not among them raises `NotFound`."""
        works = {work.key: work for work in self._in_trouble() if work.key.type is FEED}
        feeds = [
            FailedRead.of(work)
            for key, work in works.items()
            if work.failed or work.retrying  # the index may still list work that has recovered
            if matches(seller_id, seller_of(key.lane)) and matches(ids, key.name)
        ]
        if unknown := set(several(ids)) - {feed.name for feed in feeds}:
            raise NotFound(f"Feed {min(unknown)} is not failing, so nothing was dismissed.")
        return feeds

    def dismiss(self, feeds: Iterable[FailedRead]) -> list[Dismissed]:
        """Stop trying to read these feeds' results. Their errors stay on record."""
        return list(map(self._dismiss, feeds))

    def _in_trouble(self) -> Iterator[Work]:
        return chain.from_iterable(map(self._work.in_trouble, (FAILED, RETRYING)))

    def _dismiss(self, feed: FailedRead) -> Dismissed:
        work: Work = feed.ticket
        if work.key.type is not FEED:
            return Dismissed(feed.name, feed.seller_id, "skipped", "Only a feed can be dismissed.")
        outcome = replace(work.read(self._clock.now()), checkpoint=None, error=work.error)
        if self._work.complete(work, outcome):
            return Dismissed(feed.name, feed.seller_id, "dismissed")
        reason = "It has just been read or marked again."
        return Dismissed(feed.name, feed.seller_id, "skipped", reason)
