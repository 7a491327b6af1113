"""The records that match some filters, by seller, marketplace and name.

Everything streams. A record is fetched only if its small work row matches, or can't tell.
"""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import Executor
from typing import Any

from spapi_inbox.admin.copies import Copies
from spapi_inbox.admin.filters import AnyOf, matches, several
from spapi_inbox.admin.paging import MAX_LIMIT, Page, check_limit
from spapi_inbox.admin.queries import cursors
from spapi_inbox.admin.queries.found import Found, Tally
from spapi_inbox.admin.queries.routes import BATCH, Route, Step, keys_named
from spapi_inbox.admin.queries.spec import Join, QuerySpec
from spapi_inbox.domain.lane import Lane
from spapi_inbox.domain.marketplaces import MARKETPLACES
from spapi_inbox.domain.record import RecordWork, State
from spapi_inbox.domain.work import Work, WorkKey
from spapi_inbox.runtime.batching import chunks
from spapi_inbox.runtime.errors import NotFound
from spapi_inbox.store.stores import Store

DEFAULT_LIMIT = 100
PAGE_EFFORT = 2000  # a page stops here, however few rows match; see `routes.Step`
FETCH = 4  # the effort of fetching a record to see whether it matches
FIRST_ROWS, STREAM_ROWS = 1000, 16_000  # work rows that a stream reads at a time
BATCHES_AHEAD = 3

_WithRow = tuple[RecordWork, Mapping[str, Any] | None, Work | None]


class Selection:
    """Making one checks the filters: a mistake raises `BadInput` or `NotFound`."""

    def __init__(
        self,
        spec: QuerySpec,
        store: Store,
        pool: Executor,
        find_lanes: Callable[[AnyOf], list[Lane]],
        filters: Mapping[str, object],
        join: Join | None,
    ) -> None:
        self._join = join
        self.spec = spec
        self._store = store
        self._pool = pool
        self._copies = Copies(store.records, [spec.kind])
        self.wanted = wanted = spec.parse(filters)
        given = [(spec.filters[name], value) for name, value in wanted.items()]
        self._tests = [(each.test, value) for each, value in given if each.test]
        self._hints = [(each.hint, value) for each, value in given if each.test]
        asks_for_deleted = State.DELETED in wanted.get("state", ())
        self._skips_deleted = not asks_for_deleted and any(f.skips_deleted for f, _ in given)

        ids = wanted.get("marketplace")
        lanes = sorted(find_lanes(wanted.get("seller_id")), key=lambda lane: lane.id)
        self.lanes = {lane.id: lane for lane in lanes if matches(ids, *lane.marketplace_ids)}
        if unregistered := set(ids or ()).difference(*(lane.marketplace_ids for lane in lanes)):
            sellers = ", ".join(sorted(several(wanted.get("seller_id")))) or "any seller"
            raise NotFound(
                f"Marketplace {MARKETPLACES[min(unregistered)].country} is not registered for "
                f"{sellers}. See `spapi-inbox sellers list`."
            )
        self._scopes = {
            lane.id: [id for id in sorted(lane.marketplace_ids) if matches(ids, id)]
            if spec.keyed_by_marketplace
            else [""]
            for lane in self.lanes.values()
        }

    def keys_of(self, names: Iterable[str]) -> list[WorkKey]:
        """Every key that these names could have among these sellers and marketplaces."""
        return keys_named(self.spec, self._scopes, names)

    def all(self, after: str | None = None) -> Iterator[Found]:
        steps = self._steps(self._start(after), FIRST_ROWS, STREAM_ROWS)
        return self._fetched(work for work, _ in self._candidates(steps))

    def page(self, after: str | None = None, limit: int = DEFAULT_LIMIT) -> Page[Found]:
        """Up to `limit` records, at a bounded effort. It may be short or empty, with a `next`."""
        check_limit(limit)
        stretch = self._stretch(after, 2 * (limit + 1))
        candidates = self._candidates(stretch)
        items: list[Found] = []
        # One more than the limit shows whether a full page is the last.
        while len(items) <= limit and (works := _take(candidates, limit + 1 - len(items))):
            items += self._fetched(works)
        if len(items) > limit:
            return Page(tuple(items[:limit]), items[limit - 1].cursor)
        return Page(tuple(items), stretch.next)

    def first(self, size: int, after: str | None = None) -> Page[Found]:
        """A page that is short only at the end, however far it has to look."""
        items: list[Found] = []
        while True:
            page = self.page(after, min(size - len(items), MAX_LIMIT))
            items += page.items
            if (after := page.next) is None or len(items) == size:
                return Page(tuple(items), after)

    def works(self) -> Iterator[RecordWork]:
        """The work rows of the matches."""
        return self._matching_works(self._steps(self._start(None), STREAM_ROWS, STREAM_ROWS))

    def count(self) -> int:
        return sum(1 for _ in self.works())

    def tally(self, after: str | None = None) -> Tally:
        """A part of the count, at the effort of one page."""
        part = self.keys_part(after)
        return Tally(len(part.items), part.next)

    def keys_part(self, after: str | None = None) -> Page[WorkKey]:
        """The keys of the matches that the effort of one page finds."""
        stretch = self._stretch(after, PAGE_EFFORT // 2)
        keys = tuple(work.key for work in self._matching_works(stretch))
        return Page(keys, stretch.next)

    def _start(self, after: str | None) -> WorkKey:
        if after is None:
            return WorkKey("", self.spec.kind.record)
        return cursors.decode(after, self.spec)

    def _steps(self, after: WorkKey, rows: int, most: int) -> Iterator[Step]:
        return Route(self._store, self.spec, self.wanted, self._scopes, after, rows, most).steps()

    def _stretch(self, after: str | None, rows: int) -> "_Stretch":
        start = self._start(after)
        return _Stretch(self._steps(start, rows, PAGE_EFFORT // 2), start, self._verdict)

    def _candidates(self, steps: Iterable[Step]) -> Iterator[tuple[RecordWork, bool]]:
        """Each work row that may match, and whether that is certain."""
        for step in steps:
            if step.work and (verdict := self._verdict(step.work)) is not False:
                yield step.work, bool(verdict)

    def _verdict(self, work: RecordWork) -> bool | None:
        """Whether a record matches, or None if its work row can't tell."""
        dirty, failed = "dirty" in self.wanted, "failed" in self.wanted
        if (dirty and not work.dirty) or (failed and not work.failed):
            return False
        if self._skips_deleted and work.state in (State.DELETED, None):
            return False
        verdicts = [hint(work, value) for hint, value in self._hints]
        if work.state is None:
            return (dirty or failed) and all(verdicts)
        return False if False in verdicts else None if None in verdicts else True

    def _matching_works(self, steps: Iterable[Step]) -> Iterator[RecordWork]:
        for chunk in chunks(self._candidates(steps), BATCH * BATCHES_AHEAD):
            fetched = self._fetched(work for work, certain in chunk if not certain)
            confirmed = {found.work.key for found in fetched}
            yield from (work for work, certain in chunk if certain or work.key in confirmed)

    def _fetched(self, works: Iterable[RecordWork]) -> Iterator[Found]:
        """Check the filters again on each record, which can be newer than its work row."""
        for work, row, joined in self._with_rows(works):
            if row is None:
                if work.state is None:  # otherwise it has just been erased
                    yield Found(self.spec, work, None, joined)
                continue
            copy = self._copies.of_row(row)
            skipped = self._skips_deleted and copy.flat.state is State.DELETED
            if not skipped and all(test(copy.flat, value) for test, value in self._tests):
                yield Found(self.spec, work, copy, joined)

    def _joined(self, works: list[RecordWork]) -> dict[WorkKey, Work]:
        if self._join is None:
            return {}
        theirs = {work.key._replace(type=self._join.kind.record): work.key for work in works}
        return {theirs[key]: row for key, row in self._store.work.tickets(theirs).items()}

    def _with_rows(self, works: Iterable[RecordWork]) -> Iterator[_WithRow]:
        """Fetch a few batches ahead, while the caller deals with the one before."""

        def fetch(batch: list[RecordWork]) -> list[_WithRow]:
            rows = self._store.records.rows(work.key for work in batch)
            joined = self._joined(batch)
            return [(work, rows.get(work.key), joined.get(work.key)) for work in batch]

        ahead: deque[Iterator[list[_WithRow]]] = deque()
        for batch in chunks(works, BATCH):
            ahead.append(self._pool.map(fetch, [batch]))  # starts at once
            if len(ahead) > BATCHES_AHEAD:
                yield from next(ahead.popleft())
        while ahead:
            yield from next(ahead.popleft())


class _Stretch:
    """The steps that one page's effort pays for. Afterwards, `next` says where they ended."""

    def __init__(
        self, steps: Iterator[Step], start: WorkKey, verdict: Callable[[RecordWork], bool | None]
    ) -> None:
        self._steps = steps
        self._start = start
        self._verdict = verdict
        self.next: str | None = None

    def __iter__(self) -> Iterator[Step]:
        spent = 0
        for step in self._steps:
            yield step
            unsure = step.work and self._verdict(step.work) is None
            spent += FETCH if unsure else step.effort
            if spent >= PAGE_EFFORT and step.key and step.key > self._start:
                self.next = cursors.encode(step.key)
                return


def _take(candidates: Iterator[tuple[RecordWork, bool]], needed: int) -> list[RecordWork]:
    """Candidates until `needed` of them are certain, or a batch of them is not."""
    works, certain = [], 0
    for work, sure in candidates:
        works.append(work)
        certain += sure
        if certain == needed or len(works) - certain == BATCH:
            break
    return works
