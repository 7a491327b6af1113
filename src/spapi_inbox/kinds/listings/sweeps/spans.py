"""Date spans: how a sweep divides a search, and what it remembers of each part.

A search can be paged only to 1,000 results, and fails whole if its page holds a listing that Amazon
cannot render. A span with either problem is split. The parts always cover the whole, so the date
on a listing can suggest where to split but can never make a sweep skip anything.
"""

from dataclasses import dataclass, field, replace
from typing import NamedTuple

from spapi_inbox.kinds.listings.api import PAGE_SIZE
from spapi_inbox.runtime.clock import iso

UNTRUSTED = 0  # a fingerprint that makes the next sweep read every page
END_OF_TIME = 253_402_214_400_000  # the last day of the year 9999


def milliseconds(moment: float) -> int:
    return round(moment * 1000)


class Dates(NamedTuple):
    """An inclusive range of milliseconds since the epoch."""

    first: int = 0
    last: int = END_OF_TIME

    @property
    def width(self) -> int:
        return self.last - self.first

    def holds(self, date: int) -> bool:
        return self.first <= date <= self.last

    def cut_after(self, *dates: int) -> list["Dates"]:
        """The parts, newest first."""
        ends = sorted({self.last, *filter(self.holds, dates)}, reverse=True)
        starts = [end + 1 for end in ends[1:]] + [self.first]
        return list(map(Dates, starts, ends))

    def filters(self, name: str) -> dict[str, str | None]:
        return {
            f"{name}After": iso(self.first / 1000) if self.first else None,
            f"{name}Before": iso(self.last / 1000) if self.last < END_OF_TIME else None,
        }


class Span(NamedTuple):
    """The listings updated and created within two ranges, and what the last search of them saw."""

    updated: Dates = Dates()
    created: Dates = Dates()
    total: int | None = None
    fingerprint: int | None = None  # of the count and the first page, if it has several
    unreadable: bool = False

    @property
    def sort_key(self) -> str:
        """The first key in which its listings can differ."""
        if self.updated.width:
            return "lastUpdatedDate"
        return "createdDate" if self.created.width else "sku"

    @property
    def divisible(self) -> bool:
        return bool(self.updated.width or self.created.width)

    def filters(self) -> dict[str, str | None]:
        dates = self.updated.filters("lastUpdated") | self.created.filters("created")
        return dates | {"sortBy": self.sort_key}

    def split(self, now: int, tie: int | None = None) -> list["Span"]:
        """Split around a date that many share, else at the present, else in the middle."""
        dates = self.updated if self.updated.width else self.created
        if tie is not None and dates.holds(tie):
            parts = dates.cut_after(tie - 1, tie)
        elif dates.last == END_OF_TIME and dates.first < now:
            parts = dates.cut_after(now)
        else:
            parts = dates.cut_after(dates.first + dates.width // 2)
        if self.updated.width:
            return [Span(part, self.created) for part in parts]
        return [Span(self.updated, part) for part in parts]

    def distrusted(self) -> "Span":
        return self._replace(fingerprint=UNTRUSTED) if self.fingerprint else self

    def joined(self, older: "Span") -> "Span | None":
        """One span for two neighbours whose listings fit on one page."""
        if self.total is None or older.total is None or self.total + older.total > PAGE_SIZE:
            return None
        total = self.total + older.total
        if self.created == older.created and older.updated.last + 1 == self.updated.first:
            return Span(Dates(older.updated.first, self.updated.last), self.created, total)
        if self.updated == older.updated and older.created.last + 1 == self.created.first:
            return Span(self.updated, Dates(older.created.first, self.created.last), total)
        return None


class Cursor(NamedTuple):
    """A position among the pages of one span."""

    order: str = "DESC"
    page_size: int = PAGE_SIZE
    token: str | None = None
    previous_token: str | None = None
    seen: int = 0
    restarts: int = 0


@dataclass(frozen=True)
class Search:
    """A sweep's progress through its spans, which run from the newest to the oldest."""

    todo: tuple[Span, ...] = ()
    done: tuple[Span, ...] = ()
    cursor: Cursor = field(default_factory=Cursor)  # in the first span of `todo`
    failures: int = 0
    unreadable: int = 0  # how many spans it has skipped
    saw_changes: bool = False

    def again(self, since: float, unreadable_since: float) -> "Search":
        """The next search of everything updated `since`. Unreadable spans are kept for longer."""
        first, todo = milliseconds(since), []
        for span in self.done + self.todo:
            if span.updated.last >= milliseconds(unreadable_since if span.unreadable else since):
                # Trimming a span of many pages would change its fingerprint.
                trim = span.updated.first < first and span.fingerprint is None
                if trim and not span.unreadable:
                    todo.append(Span(Dates(first, span.updated.last), span.created))
                else:
                    todo.append(span)
        return Search(tuple(todo) or (Span(Dates(first)),))

    def distrusting(self) -> "Search":
        """Make the next sweep read every page of the span that the last page came from."""
        if self.cursor != Cursor():
            return replace(self, todo=(self.todo[0].distrusted(), *self.todo[1:]))
        return replace(self, done=(*self.done[:-1], *(s.distrusted() for s in self.done[-1:])))

    def replacing(self, *spans: Span) -> "Search":
        """Go on with these in place of the current span."""
        return replace(self, todo=spans + self.todo[1:], cursor=Cursor())

    def finishing(self, span: Span) -> "Search":
        """Go on to the next span, and remember this one."""
        joined = self.done[-1].joined(span) if self.done else None
        done = (*self.done[:-1], joined) if joined else (*self.done, span)
        return replace(self.replacing(), done=done)
