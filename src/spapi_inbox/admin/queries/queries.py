"""The queries on one kind of record."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import Executor
from itertools import islice
from math import inf
from typing import Any

from spapi_inbox.admin.filters import AnyOf, several
from spapi_inbox.admin.paging import Page, bad_cursor, check_limit, decode_cursor, encode_cursor
from spapi_inbox.admin.queries.found import Found
from spapi_inbox.admin.queries.selection import Selection
from spapi_inbox.admin.queries.spec import QuerySpec
from spapi_inbox.domain.lane import Lane
from spapi_inbox.domain.work import WorkKey
from spapi_inbox.reconcile.kind import AnyKind
from spapi_inbox.runtime.clock import Clock
from spapi_inbox.runtime.errors import NotFound
from spapi_inbox.store.stores import Store


class Queries:
    def __init__(
        self,
        spec: QuerySpec,
        store: Store,
        pool: Executor,
        find_lanes: Callable[[AnyOf], list[Lane]],
        clock: Clock,
        kinds_on: Sequence[AnyKind],
    ) -> None:
        self.spec = spec
        # A kind that is off costs no reads, and its old records are not shown as current.
        join, on = spec.join, [kind.record for kind in kinds_on]
        self._join = join if join and join.kind.record in on else None
        self.is_on = spec.kind.record in on  # whether these records are being kept up to date
        self._store = store
        self._pool = pool
        self._find_lanes = find_lanes
        self._clock = clock

    def select(self, filters: Mapping[str, object]) -> Selection:
        return Selection(self.spec, self._store, self._pool, self._find_lanes, filters, self._join)

    def find(self, filters: Mapping[str, Any]) -> list[Found]:
        """The records of each name in the filters. If one has none, `NotFound` says why."""
        by = next(filter(filters.get, self.spec.aliases), self.spec.key_filter)
        return [f for name in several(filters.get(by)) for f in self._named(by, name, filters)]

    def history(self, key: WorkKey) -> Iterator[dict[str, Any]]:
        """A record's events within `history_retention_days`, newest first."""
        return self._store.history.of(key, self._clock.now())

    def history_page(self, key: WorkKey, after: str | None, limit: int) -> Page[dict[str, Any]]:
        """A page of `history`. Its cursor names a revision, so new events don't move it."""
        check_limit(limit)
        before = inf if after is None else _revision(after)
        events = self._store.history.by_revision(key, self._clock.now(), before=before)
        found = list(islice(events, limit + 1))
        next = encode_cursor("history", str(found[limit - 1][0])) if len(found) > limit else None
        return Page(tuple(event for _, event in found[:limit]), next)

    def _named(self, by: str, name: str, others: Mapping[str, object]) -> list[Found]:
        filters = {**others, by: name}
        # Query pending reads first: one that completes between the two queries shows in the second.
        unread = list(self.select(filters | {"dirty": True}).works())
        if matches := list(self.select(filters).all()):
            return matches
        label = self.spec.label if by == self.spec.key_filter else self.spec.filters[by].metavar
        what = f"{label} {name!r}"
        if unread:
            error = next((f" Last error: {work.error}" for work in unread if work.error), "")
            raise NotFound(f"{what} is not read yet. Its first read is pending.{error}")
        raise NotFound(
            f"{what} was not found. Case and spaces count. {self.spec.if_absent}".strip()
        )


def _revision(cursor: str) -> int:
    try:
        return int(decode_cursor(cursor, "history", 1)[0])
    except ValueError:
        raise bad_cursor() from None
