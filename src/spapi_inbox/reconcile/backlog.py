"""The due keys that a worker has in hand, and which of them goes next.

Only ingest and operators mark from outside, and always as NOTIFIED, so that is the one priority
that is polled. The worker's own jobs report everything else that becomes due. An entry is only a
hint: the ticket decides.
"""

import random
from collections.abc import Container, Iterable, Iterator
from itertools import cycle, islice

from spapi_inbox.wiring import Services
from spapi_inbox.work import Due, Kind, Priority, WorkKey

LOOK_EVERY = 0.2
LOOK_SIZE = 600
REFILL_BELOW = 240  # enough to fill batches when keys are spread over a dozen marketplaces
HORIZON = 12  # work that is further off than this is left to the schedule

BATCHED: tuple[Priority, ...] = (Priority.NOTIFIED, Priority.TIMED, Priority.SWEPT)
SINGLE: tuple[Priority, ...] = (Priority.NOTIFIED_SINGLE, Priority.SWEPT_SINGLE)
# In each cycle of calls, the ones in which background work goes first.
CYCLE = 18
GOES_FIRST = {Priority.TIMED: (2,), Priority.SWEPT: (5, 11, 17), Priority.SWEPT_SINGLE: (5, 11, 17)}


class Backlog:
    def __init__(self, services: Services, lane: str, turn: str) -> None:
        self._services = services
        self._lane = lane
        self._due_at: dict[Priority, dict[WorkKey, float]] = {each: {} for each in Priority}
        self._more = set(Priority)  # priorities of which the index may have more than is in hand
        # A short turn ends before the cycle does, so each worker enters it at a random point.
        start = random.Random(f"{turn}#{services.clock.now()}").randrange(CYCLE)
        self._orders = {each: islice(_orders(each), start, None) for each in (BATCHED, SINGLE)}
        self._not_before: dict[WorkKey, float] = {}
        self.looked_at = 0.0

    def look(self, busy: Container[WorkKey]) -> bool:
        """Refill from the index, if it is time. True if it was."""
        now = self._services.clock.now()
        if now < self.looked_at + LOOK_EVERY:
            return False
        self.looked_at = now
        self._more.add(Priority.NOTIFIED)
        wanted = [p for p in Priority if p in self._more and len(self._due_at[p]) < REFILL_BELOW]

        def due(priority: Priority) -> tuple[list[Due], bool]:
            return self._services.work.due(self._lane, priority, now, LOOK_SIZE)

        for priority, (found, more) in zip(
            wanted, self._services.pool.map(due, wanted), strict=True
        ):
            if not more:
                self._more.discard(priority)
            self.add(each for each in found if each.key not in busy)
        return True

    def add(self, dues: Iterable[Due]) -> None:
        now = self._services.clock.now()
        for key, priority, at in dues:
            if priority is Priority.NOTIFIED and key in self._due_at[Priority.NOTIFIED_SINGLE]:
                continue  # a further mark must not send it back to the search that missed it
            entries = self._due_at[priority]
            if priority is not Priority.TIMED:
                at = 0  # due whatever the clock of the machine that marked it said
            at = max(at, self._not_before.get(key, 0))
            if at > now + HORIZON:
                continue
            if len(entries) < 2 * LOOK_SIZE:
                entries[key] = at
            else:
                self._more.add(priority)
            if priority is Priority.TIMED and key.kind is not Kind.LISTING:
                # A sweep that had to wait keeps the sweeps' share of calls.
                self._due_at[Priority.SWEPT][key] = at

    def postpone(self, due: Due, until: float) -> None:
        """Keep a key back until then, however often the index offers it meanwhile."""
        self._not_before[due.key] = until
        self.add([due])

    def take(
        self, priorities: tuple[Priority, ...], size: int, busy: Container[WorkKey], tasks: bool
    ) -> list[WorkKey]:
        """One task, or up to `size` listings of one marketplace. Empty if none can go."""
        now = self._services.clock.now()

        def ready(order: Iterable[Priority]) -> Iterator[WorkKey]:
            for priority in order:
                for key, at in self._due_at[priority].items():
                    if at <= now and key not in busy and (tasks or key.kind is Kind.LISTING):
                        yield key

        if next(ready(priorities), None) is None:
            return []
        order = next(self._orders[priorities])
        first = next(ready(order))
        keys = [first]
        if first.kind is Kind.LISTING:
            mates = (key for key in ready(order) if key[:3] == first[:3])
            keys = list(dict.fromkeys(islice(mates, size)))
        for entries in self._due_at.values():
            for key in keys:
                entries.pop(key, None)
        return keys

    def next_at(self, priorities: Iterable[Priority]) -> float:
        """When the first key in hand is due, or infinity. Zero if the index has more."""
        times = (
            0 if p in self._more else min(self._due_at[p].values(), default=float("inf"))
            for p in priorities
        )
        return min(times)

    def has_a_timer(self) -> bool:
        now = self._services.clock.now()
        return any(at > now for entries in self._due_at.values() for at in entries.values())

    def is_urgent(self) -> bool:
        return any(entries for priority, entries in self._due_at.items() if priority.urgent)


def _orders(priorities: tuple[Priority, ...]) -> Iterator[tuple[Priority, ...]]:
    """The order of priority for each call. Background work has a share that marks can't take."""
    first = {call: (p,) for p in priorities for call in GOES_FIRST.get(p, ())}
    return cycle([first.get(call, ()) + priorities for call in range(CYCLE)])
