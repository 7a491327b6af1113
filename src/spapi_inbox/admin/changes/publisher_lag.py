"""How far the head of the change log is behind the copy. A stopped publisher logs nothing."""

from dataclasses import replace
from math import inf

from spapi_inbox.admin.changes.page import ChangePage
from spapi_inbox.health.conditions import LAG_SHOWN_FOR
from spapi_inbox.publish.publisher import LAG_LIMIT
from spapi_inbox.runtime.clock import Clock
from spapi_inbox.store.stores import Store

CACHED_FOR = 15  # seconds. `sync` polls twice a second, and the figure moves once a minute.


class PublisherLag:
    def __init__(self, store: Store, clock: Clock) -> None:
        self._store = store
        self._clock = clock
        self._read_at, self._seconds = -inf, 0.0

    def added_to(self, page: ChangePage) -> ChangePage:
        """The page, with `behind` counted from the copy and not from the head of the log."""
        now = self._clock.now()
        if now - self._read_at >= CACHED_FOR:
            self._read_at, self._seconds = now, self._read(now)
        return replace(page, behind=page.behind + self._seconds)

    def _read(self, now: float) -> float:
        survey, publisher = self._store.surveys.latest(), self._store.publisher.get()
        # The canary passes through only one shard. The others are known to lag only past a limit.
        on_a_shard = LAG_LIMIT if now - publisher.lagged_at < LAG_SHOWN_FOR else 0
        return max(publisher.canary_wait(survey), on_a_shard)
