"""Which window of time to search next. Amazon allows one search every three minutes.

Four passes each move forward through the times of orders' last changes:
- `fresh` runs every few minutes, as close to now as Amazon allows. It always goes first.
- `load` is the first load. It starts days back and ends where `fresh` began.
- `late` and `recent` follow hours and minutes behind, for changes that search was slow to show.
"""

from dataclasses import dataclass, field, replace
from math import inf
from typing import NamedTuple, Self

from spapi_inbox.kinds.orders.api import PAGE_SIZE
from spapi_inbox.runtime.clock import DAY, HOUR, MINUTE


class Pace(NamedTuple):
    behind: float  # how old a change is before the pass searches it
    every: float


FRESH, LOAD, LATE, RECENT = "fresh", "load", "late", "recent"
# In order of priority. Amazon refuses a bound under two minutes old; the rest is for its clock.
PACES = {
    FRESH: Pace(2 * MINUTE + 10, 4 * MINUTE),
    LOAD: Pace(0, 0),
    LATE: Pace(12 * HOUR, 3 * HOUR),
    RECENT: Pace(20 * MINUTE, 20 * MINUTE),
}
# A call costs the same however full its page is, so `fresh` overlaps as far as a page has room.
MIN_OVERLAP, MAX_OVERLAP = 2, DAY
PAGE_TO_FILL = 0.7 * PAGE_SIZE


@dataclass(frozen=True)
class Window:
    after: float
    before: float
    token: str | None = None
    found: int = 0


@dataclass(frozen=True)
class Plan:
    """The sweep's checkpoint."""

    covered: dict[str, float]  # each pass has searched up to this time
    load_until: float
    # By marketplace. An order that last changed before this time is not news when we find it.
    kept_since: dict[str, float]
    loaded_once: bool = False
    found: int = 0  # orders, since the latest load began
    overlap: float = 10 * MINUTE
    paging: dict[str, Window] = field(default_factory=dict)  # the windows that have more pages

    @classmethod
    def starting(cls, at: float) -> Self:
        start = at - PACES[FRESH].behind - PACES[FRESH].every
        return cls(dict.fromkeys(PACES, start), start, {})

    @property
    def loaded(self) -> bool:
        return self.covered[LOAD] >= self.load_until

    def loading(self, since: float) -> Self:
        """Search everything from `since` to where `fresh` has got."""
        covered = self.covered | {LOAD: since}
        return replace(self._closed(LOAD), covered=covered, load_until=self.covered[FRESH], found=0)

    def due_at(self, name: str) -> float:
        if name in self.paging:
            return 0
        if name == LOAD:
            return inf if self.loaded else 0
        return self.covered[name] + PACES[name].behind + PACES[name].every

    def window(self, name: str, now: float) -> Window:
        if name in self.paging:
            return self.paging[name]
        if name == LOAD:
            return Window(self.covered[LOAD], self.load_until)
        overlap = self.overlap if name == FRESH else MIN_OVERLAP
        return Window(self.covered[name] - overlap, now - PACES[name].behind)

    def after_page(self, name: str, window: Window, orders: int, token: str | None) -> Self:
        window = replace(window, token=token, found=window.found + orders)
        plan = replace(self, found=self.found + orders)
        if token:
            return replace(plan, paging=self.paging | {name: window})
        covered = self.covered | {name: max(window.before, self.covered[name])}
        if name != LOAD:
            # A window that overlaps where a slower pass has got does that pass's work too.
            searched_at = window.before + PACES[name].behind
            for other in (LATE, RECENT):
                if window.after <= covered[other]:
                    reached = min(window.before, searched_at - PACES[other].behind)
                    covered[other] = max(covered[other], reached)
        overlap = _overlap_after(window) if name == FRESH else self.overlap
        plan = replace(plan._closed(name), covered=covered, overlap=overlap)
        return replace(plan, loaded_once=self.loaded_once or plan.loaded)

    def after_refused_token(self, name: str) -> Self:
        """Start again with the first half, so that a long window ends even if tokens keep dying."""
        window = self.paging[name]
        middle = (max(window.after, self.covered[name]) + window.before) / 2
        return replace(self, paging=self.paging | {name: Window(window.after, middle)})

    def _closed(self, name: str) -> Self:
        return replace(self, paging={n: window for n, window in self.paging.items() if n != name})


def _overlap_after(window: Window) -> float:
    """The overlap with which the next window would fill most of a page, at this one's density.

    A window never starts before the last one did, so a burst of changes is paged through once.
    """
    if window.found > PAGE_SIZE:
        return MIN_OVERLAP
    length = window.before - window.after
    fills_page = length * PAGE_TO_FILL / max(window.found, 1)
    new_time = PACES[FRESH].every + MINUTE  # the schedule starts it up to a minute late
    return max(min(fills_page - new_time, length, MAX_OVERLAP), MIN_OVERLAP)
