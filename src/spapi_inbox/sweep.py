"""A sweep's checkpoint, its schedule, and its way past the search's 1,000-result ceiling."""

import json
import zlib
from dataclasses import asdict, dataclass, field, replace
from enum import StrEnum
from typing import Self

from spapi_inbox import listing
from spapi_inbox.amazon.listings import PAGE_SIZE, PAGING_CEILING, Page
from spapi_inbox.clock import iso
from spapi_inbox.lane import Lane
from spapi_inbox.work import Cause, Kind, Mark, Work, WorkKey


class Phase(StrEnum):
    """In a full sweep's order. A recent sweep only searches."""

    IDLE = "idle"
    REQUEST_REPORT = "requesting report"
    COMPARE = "comparing"
    SEARCH = "searching"
    AWAIT_REPORT = "awaiting report"
    READ_REPORT = "reading report"


@dataclass(frozen=True)
class Window:
    """A place in a search sorted by `lastUpdatedDate`.

    Each page moves `after` up to its newest date, so the ceiling is never reached and a listing
    that changes meanwhile shifts nothing. Page tokens are needed only among equal dates. When more
    than the ceiling share one, they are read by SKU from both ends; past twice the ceiling, the
    middle is left to the report.
    """

    after: float | None = None
    sku_order: str | None = None  # ASC or DESC while reading one date by SKU
    token: str | None = None
    seen: int = 0
    restarts: int = 0

    def filters(self) -> dict[str, str | None]:
        return {
            "lastUpdatedAfter": None if self.after is None else iso(self.after),
            "lastUpdatedBefore": iso(self._next_date() - 0.001) if self.sku_order else None,
            "sortBy": "sku" if self.sku_order else "lastUpdatedDate",
            "sortOrder": self.sku_order or "ASC",
            "pageToken": self.token,
        }

    def restart(self) -> "Window":
        return Window(self.after, self.sku_order, restarts=self.restarts + 1)

    def following(self, page: Page) -> "Window | None":
        """Where to look after this page. None at the end."""
        seen = self.seen + PAGE_SIZE
        more = bool(page.next_token) and seen < PAGING_CEILING
        turned = replace(self, token=page.next_token, seen=seen)
        if self.sku_order == "DESC":
            both_ends_meet = PAGING_CEILING + seen >= page.total
            return turned if more and not both_ends_meet else Window(self._next_date())
        capped = seen >= PAGING_CEILING and page.total > seen
        if self.sku_order == "ASC":
            end = Window(self.after, "DESC") if capped else Window(self._next_date())
            return turned if more else end
        if not more and not capped:
            return None
        dates = filter(None, map(listing.updated_at, page.items.values()))
        newest = max(dates, default=self.after or 0)
        if newest > (self.after or 0):
            return Window(newest)
        if more:
            return turned
        # A date before the one asked for means that Amazon ignores the filter: this would not end.
        return Window(newest, "ASC") if newest + 1 > (self.after or 0) else None

    def _next_date(self) -> float:
        """Amazon writes some dates to the second and some to the millisecond."""
        after = self.after or 0
        return round(after + (0.001 if after % 1 else 1), 3)


@dataclass(frozen=True)
class Sweep:
    """One marketplace's sweep, as saved after each step."""

    phase: Phase = Phase.IDLE
    started_at: float | None = None
    finished_at: float | None = None  # of the last sweep that finished; None during the import
    covered_until: float | None = None  # a recent sweep has seen every update before this
    error: str | None = None  # why a part of it was given up

    last_sku: str | None = None  # how far the comparison has got
    alone: list[str] = field(default_factory=list)  # SKUs to compare by single reads
    searchable: int = 0  # how many of the compared listings a search shows
    window: Window = Window()
    report_id: str | None = None
    report_offset: int = 0

    checked: int = 0
    marked: int = 0
    unannounced: int = 0  # changes that no notification announced
    missed: int = 0  # those of them that Amazon has a notification for

    @classmethod
    def of(cls, work: Work) -> Self:
        values = json.loads(work.checkpoint or "{}")
        phase, window = Phase(values.pop("phase", Phase.IDLE)), Window(**values.pop("window", {}))
        return cls(phase=phase, window=window, **values)

    def checkpoint(self) -> str:
        return json.dumps(asdict(self), separators=(",", ":"))


def sweep_marks(lane: Lane, *kinds: Kind) -> list[Mark]:
    """The marks that begin sweeps now, in each of a lane's marketplaces."""
    return [
        Mark(WorkKey(lane.id, kind, marketplace_id), Cause.OPERATOR)
        for kind in kinds
        for marketplace_id in lane.marketplace_ids
    ]


def next_sweep_at(lane: str, period: float, now: float) -> float:
    """Each lane has its own offset into the period, so that they don't all sweep at once."""
    earliest = now + period / 10
    return earliest + (zlib.crc32(lane.encode()) - earliest) % period
