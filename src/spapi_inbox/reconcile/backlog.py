"""The due keys that a worker holds in memory, and which of them goes next.

Only ingest and operators mark from outside, and always as NOTIFIED, so those are the only queues
that are polled. The worker's own jobs report everything else that becomes due. An entry is only a
hint: the ticket decides.
"""

import random
from collections import defaultdict
from collections.abc import Container, Iterable, Iterator
from concurrent.futures import Executor
from itertools import islice
from math import inf
from typing import NamedTuple

from spapi_inbox.domain.quota import Priority, Queue, Quota
from spapi_inbox.domain.work import Due, WorkKey
from spapi_inbox.reconcile.turns import INDEX_LAG
from spapi_inbox.runtime.clock import Clock
from spapi_inbox.store.work import WorkStore

POLL_EVERY = 0.2
POLL_SIZE = 600
REFILL_BELOW = 240  # enough to fill batches when keys are spread over a dozen marketplaces
HORIZON = 12  # work that is further off than this is left to the schedule

# The calls of each cycle in which background work goes first, however much is notified.
CYCLE = 18
GOES_FIRST = {2: Priority.TIMED, 5: Priority.SWEPT, 11: Priority.SWEPT, 17: Priority.SWEPT}


class Taken(NamedTuple):
    keys: list[WorkKey]
    is_background: bool  # no notification calls for the first of them


class Backlog:
    def __init__(self, work: WorkStore, clock: Clock, pool: Executor, lane: str, turn: str) -> None:
        self._work = work
        self._clock = clock
        self._pool = pool
        self._lane = lane
        self._due_at: dict[Queue, dict[WorkKey, float]] = {queue: {} for queue in work.queues}
        self._more = set(work.queues)  # queues with more keys in the index, possibly
        self._polled = {q for q in work.queues if q.priority.urgent and self._has_timers(q.quota)}
        # A short turn ends before the cycle does, so each worker enters it at a random point.
        start = random.Random(f"{turn}#{clock.now()}").randrange(CYCLE)
        self._calls: dict[Quota, int] = defaultdict(lambda: start)
        self._not_before: dict[WorkKey, float] = {}
        self._index_current_at = clock.now() + INDEX_LAG
        self.polled_at = 0.0

    def poll(self, busy: Container[WorkKey]) -> bool:
        """Refill from the index, if it is time. True if it was."""
        now = self._clock.now()
        if now < self.polled_at + POLL_EVERY:
            return False
        self.polled_at = now
        self._more |= self._polled
        wanted = [
            q for q, keys in self._due_at.items() if q in self._more and len(keys) < REFILL_BELOW
        ]
        pages = self._pool.map(lambda q: self._work.due(self._lane, q, now, POLL_SIZE), wanted)
        for queue, (found, more) in zip(wanted, pages, strict=True):
            # The last worker may have been marking here, and the index may not show it all yet.
            lagging = found and queue.priority is Priority.SWEPT and now < self._index_current_at
            if not more and not lagging:
                self._more.discard(queue)
            self.add(each for each in found if each.key not in busy)
        return True

    def add(self, dues: Iterable[Due]) -> None:
        now = self._clock.now()
        for key, queue, at in dues:
            quota, priority = queue
            fallback = quota.fallback and self._due_at[Queue(quota.fallback, Priority.NOTIFIED)]
            if priority.urgent and fallback and key in fallback:
                continue  # a further mark must not send it back to the call that missed it
            if priority is not Priority.TIMED:
                at = 0  # due now, even if the machine that marked it has a fast clock
            at = max(at, self._not_before.get(key, 0))
            if at > now + HORIZON:
                continue
            if len(self._due_at[queue]) < 2 * POLL_SIZE:
                self._due_at[queue][key] = at
            else:
                self._more.add(queue)
            if priority is Priority.TIMED and not key.type.is_record:
                # A sweep that had to wait keeps the sweeps' share of calls.
                self._due_at[Queue(quota, Priority.SWEPT)][key] = at

    def postpone(self, due: Due, until: float) -> None:
        """Keep a key back until then, however often the index offers it meanwhile."""
        self._not_before[due.key] = until
        self.add([due])

    def take(
        self, quota: Quota, size: int, busy: Container[WorkKey], *, tasks: bool, background: bool
    ) -> Taken:
        """One task, or up to `size` records of one marketplace. No keys if none can go.

        Without `background`, background records only fill up a call for notified ones.
        """
        now = self._clock.now()
        goes_first = GOES_FIRST.get(self._calls[quota] % CYCLE) if background else None
        queues = sorted(self._queues(quota), key=lambda queue: queue.priority is not goes_first)
        notified = [queue for queue in queues if queue.priority.urgent]

        def ready(among: list[Queue]) -> Iterator[WorkKey]:
            for queue in among:
                for key, at in self._due_at[queue].items():
                    if at <= now and key not in busy and (tasks or key.type.is_record):
                        yield key

        if (first := next(ready(queues if background else notified), None)) is None:
            return Taken([], is_background=False)
        self._calls[quota] += 1
        keys = [first]
        if first.type.is_record:
            alike = (key for key in ready(queues) if key[:3] == first[:3])
            keys = list(dict.fromkeys(islice(alike, size)))
        is_background = not any(first in self._due_at[queue] for queue in notified)
        for entries in self._due_at.values():
            for key in keys:
                entries.pop(key, None)
        return Taken(keys, is_background)

    def next_at(self, quota: Quota, background_at: float) -> float:
        """When the first key may go, or infinity. Background work waits for `background_at`."""
        return min(
            max(
                0 if queue in self._more else min(self._due_at[queue].values(), default=inf),
                0 if queue.priority.urgent else background_at,
            )
            for queue in self._queues(quota)
        )

    def has_a_timer(self) -> bool:
        now = self._clock.now()
        return any(at > now for entries in self._due_at.values() for at in entries.values())

    def is_urgent(self) -> bool:
        return any(entries for queue, entries in self._due_at.items() if queue.priority.urgent)

    def _queues(self, quota: Quota) -> list[Queue]:
        """In order of priority."""
        return [queue for queue in self._due_at if queue.quota is quota]

    def _has_timers(self, quota: Quota) -> bool:
        """False for a fallback quota. Nothing outside the worker marks into its queues."""
        return Queue(quota, Priority.TIMED) in self._due_at
