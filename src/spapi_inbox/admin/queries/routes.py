"""The cheapest way to the work rows that may match: by key, by a named list, or by a scan.

Every route goes in the order of the keys (seller, marketplace, name), so one cursor serves all.
"""

import heapq
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from typing import NamedTuple, cast

from spapi_inbox.admin.queries.spec import QuerySpec, Scopes, Wanted
from spapi_inbox.domain.record import RecordWork, State
from spapi_inbox.domain.work import WorkKey
from spapi_inbox.runtime.batching import chunks
from spapi_inbox.store.stores import Store

BATCH = 100  # rows in one BatchGetItem
REQUEST = 16  # the effort of one request, where that of one work row is 1


class Step(NamedTuple):
    key: WorkKey | None  # every key up to this one has now been looked at
    work: RecordWork | None = None  # of that key, if it is a candidate
    effort: int = 1


class Route:
    """Starts after a key. It first reads about `rows` rows at a time, and later up to `most`."""

    def __init__(
        self,
        store: Store,
        spec: QuerySpec,
        wanted: Wanted,
        scopes: Scopes,
        after: WorkKey,
        rows: int,
        most: int,
    ) -> None:
        self._store = store
        self._spec = spec
        self._type = spec.kind.record
        self._wanted = wanted
        self._scopes = {lane: ids for lane, ids in scopes.items() if lane >= after.lane}
        self._after = after
        self._rows = rows
        self._most = most

    def steps(self) -> Iterator[Step]:
        if not self._scopes or not all(self._wanted.values()):
            return iter(())
        if named := list(self._named()):
            return self._by_key(sorted(set.intersection(*named)))
        if self._wanted.get("failed"):
            first = max(self._after, WorkKey(min(self._scopes), self._type))
            return self._by_key(self._store.work.failed_keys(first, max(self._scopes)))
        if groups := self._groups():
            return self._by_list(groups)
        return self._by_scan()

    def _named(self) -> Iterator[set[WorkKey]]:
        """The keys of each filter that names records."""
        for name, values in self._wanted.items():
            if name == self._spec.key_filter:
                yield set(keys_named(self._spec, self._scopes, values))
            elif keys := self._spec.filters[name].keys:
                yield set(keys(self._store, self._scopes, values))

    def _groups(self) -> Sequence[str]:
        states = self._wanted.get("state")
        if states and State.PRESENT not in states:
            return sorted(states)
        return self._spec.groups(self._wanted)

    def _by_key(self, keys: Iterable[WorkKey]) -> Iterator[Step]:
        for chunk in chunks((key for key in keys if key > self._after), min(self._rows, BATCH)):
            ours = (key for key in chunk if key.marketplace_id in self._scopes.get(key.lane, ()))
            works = self._store.work.tickets_of(self._type, ours)
            yield from (Step(key, works.get(key)) for key in chunk)
            yield Step(chunk[-1], effort=REQUEST)

    def _by_list(self, groups: Sequence[str]) -> Iterator[Step]:
        group = self._store.records.group
        for lane in self._scopes:
            yield Step(WorkKey(lane, self._type), effort=0)
            starts: list[tuple[str | None, str | None]] = [(None, None)]
            if "marketplace" in self._wanted or lane == self._after.lane:
                starts = [(key.marketplace_id, key.name) for key in self._starts(lane)]
            lists = [
                group(self._type, lane, name, id, max(self._rows, BATCH), after)
                for name in groups
                for id, after in starts
            ]
            # A record that moves from one list to another can be seen in both.
            yield from self._by_key(key for key, _ in groupby(heapq.merge(*lists)))
            yield Step(None, effort=REQUEST * len(lists))

    def _by_scan(self) -> Iterator[Step]:
        scan = self._store.work.scan_by_name
        for start in (key for lane in self._scopes for key in self._starts(lane)):
            yield Step(start, effort=0)
            for run in scan(start, self._rows, self._most, self._searched_text()):
                yield from (Step(work.key, cast(RecordWork, work)) for work in run.works)
                yield Step(run.reached, effort=REQUEST * run.queries)

    def _starts(self, lane: str) -> list[WorkKey]:
        """The key to go on after, in each of a lane's marketplaces that is not yet passed."""
        keys = (WorkKey(lane, self._type, id) for id in self._scopes[lane])
        return [max(key, self._after) for key in keys if key >= self._after._replace(name="")]

    def _searched_text(self) -> str:
        """Text that every match has in its work row, so that DynamoDB can leave out the rest."""
        for name, value in self._wanted.items():
            if (searched := self._spec.filters[name].searched) and len(value) == 1:
                return searched(*value)
        return ""


def keys_named(spec: QuerySpec, scopes: Scopes, values: Iterable[str]) -> list[WorkKey]:
    """Every key that records with these names could have in these scopes."""
    names = sorted({name for value in values for name in spec.names(value)})
    type = spec.kind.record
    return [
        WorkKey(lane, type, id, name) for lane in scopes for id in scopes[lane] for name in names
    ]
