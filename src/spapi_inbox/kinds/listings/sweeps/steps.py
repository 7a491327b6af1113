"""Sweeps: find what no notification announced. They only mark; the reads do the writing."""

from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from typing import Any

from spapi_inbox.amazon.documents import Unreadable
from spapi_inbox.amazon.errors import CallFailed, Throttled
from spapi_inbox.domain.quota import Priority
from spapi_inbox.domain.record import Item, State
from spapi_inbox.domain.sweeps import next_sweep_at
from spapi_inbox.domain.work import QUICK_RETRIES, Cause, Mark, Work, WorkKey
from spapi_inbox.events import SweepFinished
from spapi_inbox.kinds.listings import listing
from spapi_inbox.kinds.listings.api import PAGE_SIZE, ListingsApi, batchable
from spapi_inbox.kinds.listings.sweeps.checkpoint import Phase, Sweep
from spapi_inbox.kinds.listings.sweeps.differences import compare
from spapi_inbox.kinds.listings.sweeps.report import ListingsReport
from spapi_inbox.kinds.listings.sweeps.search import MAX_UNREADABLE, SearchAbandoned, SearchStep
from spapi_inbox.kinds.listings.sweeps.spans import Search, Span
from spapi_inbox.kinds.listings.work import FULL_SWEEP, LISTING
from spapi_inbox.reconcile.context import LaneContext
from spapi_inbox.reconcile.diagnosis import Blame, diagnose
from spapi_inbox.reconcile.kind import Completion
from spapi_inbox.runtime.clock import HOUR, MINUTE, iso
from spapi_inbox.runtime.telemetry import Metric, log
from spapi_inbox.store import Write

SEARCH_LAG = 2 * HOUR + 10 * MINUTE  # a change can take this long to show in Amazon's search
SHORTEST_REPEAT = 5 * MINUTE  # of a full sweep in which Amazon showed nothing
NOTHING_SHOWN = "The listings report names SKUs, but Amazon shows none of them."


def sweep_step(context: LaneContext, ticket: Work) -> Completion:
    return _SweepStep(context, ticket).take()


class _SweepStep:
    """One call's worth of a sweep. Each phase moves `self._sweep` on and adds to `self._marks`."""

    def __init__(self, context: LaneContext, ticket: Work) -> None:
        self._context = context
        self._ticket = ticket
        self._lane = ticket.key.lane
        self._marketplace_id = ticket.key.marketplace_id
        self._full = ticket.key.type is FULL_SWEEP
        settings = context.settings
        self._period = (
            settings.full_sweep_hours * HOUR
            if self._full
            else settings.recent_sweep_minutes * MINUTE
        )
        self._sweep = Sweep.of(ticket)
        self._api = ListingsApi.of(context)
        self._report = ListingsReport(context, self._marketplace_id)
        self._marks: list[Mark] = []
        self._wait = 0.0

    def take(self) -> Completion:
        importing = self._full and self._sweep.finished_at is None
        if self._sweep.phase is Phase.IDLE or (self._ticket.restart and not importing):
            self._begin()
        elif self._ticket.restart:
            self._update(repeat=True)
        phases = {
            Phase.REQUEST_REPORT: self._request_report,
            Phase.COMPARE: self._compare_single
            if self._sweep.single_reads
            else self._compare_batch,
            Phase.SEARCH: self._search,
            Phase.AWAIT_REPORT: self._await_report,
            Phase.READ_REPORT: self._read_report,
        }
        try:
            phases[self._sweep.phase]()
        except CallFailed as failure:
            if not self._may_give_up(failure):
                raise
            self._give_up(failure)
        self._update(marked=self._sweep.marked + len(self._marks))
        if self._sweep.phase is Phase.IDLE:
            return self._finish()
        now = self._context.now()
        outcome = self._ticket.read(now).with_progress(self._sweep)
        if self._wait:
            outcome = outcome.again(now + self._wait)
        elif self._sweep.single_reads:
            outcome = outcome.again(now).to_fallback()
        else:
            outcome = outcome.again(now, Priority.SWEPT)
        return Completion(self._ticket, outcome, marks=tuple(self._marks))

    def _update(self, **changes: Any) -> None:
        self._sweep = replace(self._sweep, **changes)

    def _begin(self) -> None:
        now, last = self._context.now(), self._sweep
        self._sweep = Sweep(
            started_at=now,
            finished_at=last.finished_at,
            added_at=last.added_at if last.started_at else self._ticket.dirty_since,
            empty_since=last.empty_since,
        )
        if self._full:
            self._update(phase=Phase.REQUEST_REPORT)
        else:
            covered = last.covered_until or now
            self._update(covered_until=covered, search=last.search)
            self._begin_search()

    def _begin_search(self) -> None:
        search = Search((Span(),))
        if not self._full:
            covered = self._sweep.covered_until or self._context.now()
            # By then a full sweep has found the unreadable listing by its SKU, and marked it.
            unreadable_since = (
                covered - 2 * self._context.settings.full_sweep_hours * HOUR - SEARCH_LAG
            )
            search = self._sweep.search.again(covered - SEARCH_LAG, unreadable_since)
        self._update(phase=Phase.SEARCH, search=search)

    def _request_report(self) -> None:
        """Ask early, so that Amazon writes it meanwhile. `_await_report` retries a failure."""
        with suppress(CallFailed, Throttled):
            self._sweep = self._report.request(self._sweep)
        self._update(phase=Phase.COMPARE)

    def _compare_batch(self) -> None:
        """Ask for the next listings that we know, deleted ones too: they can come back."""
        works = self._context.store.work.scan(
            LISTING,
            self._lane,
            self._marketplace_id,
            after=self._sweep.last_sku,
            page=2 * PAGE_SIZE,
        )
        known = list(islice((work for work in works if work.state), PAGE_SIZE))
        if not known:
            self._begin_search()
            return
        skus = [work.key.name for work in known if batchable(work.key.name)]
        present = [work.key.name for work in known if work.state is State.PRESENT]
        found: dict[str, Item] = {}
        searchable = 0
        try:
            if skus:
                page = self._api.search_skus(self._marketplace_id, skus)
                found = {sku: page.items[sku] for sku in skus if sku in page.items}
                searchable = len(found)
        except CallFailed as failure:
            if not self._may_give_up(failure):
                raise
            # One unreadable listing fails a whole batch. Single reads will find out which.
            searchable = sum(map(batchable, present))
        self._compare(found)
        self._update(
            last_sku=known[-1].key.name,
            single_reads=[sku for sku in present if sku not in found],
            searchable=self._sweep.searchable + searchable,
        )

    def _compare_single(self) -> None:
        sku, *remaining = self._sweep.single_reads
        item = self._api.get(self._marketplace_id, sku)
        self._compare({sku: item})
        searchable = item is not None and not batchable(sku) and bool(listing.summary(item))
        self._update(single_reads=remaining, searchable=self._sweep.searchable + searchable)

    def _search(self) -> None:
        if not self._sweep.search.todo:  # a format 1 checkpoint has no spans
            self._begin_search()
        sweep = self._sweep
        step = SearchStep(self._api, self._ticket, sweep.search, sweep.started_at or 0)
        # If Amazon counts just as many listings as the comparison found, it has no new one.
        search = step.take(known=sweep.searchable if sweep.search.todo == (Span(),) else None)
        self._compare(step.items, step.stale_skus())
        if 0 < len(self._marks) < len(step.items):  # the unchanged ones may be stale answers
            search = search.distrusting()
        if search.unreadable > sweep.search.unreadable:
            self._note_error(_unreadable(search.done[-1]))
        self._update(search=replace(search, done=()) if self._full else search)
        if not search.todo:
            self._update(covered_until=self._covered_until())
            self._end_search()

    def _covered_until(self) -> float | None:
        """During false 404s every search is empty, so an empty one may have missed changes."""
        sweep = self._sweep
        if self._full or any(span.total or span.unreadable for span in sweep.search.done):
            return sweep.started_at
        with suppress(CallFailed):
            if self._api.search(self._marketplace_id, pageSize=1).total:
                # Amazon may have recovered between the two calls, so catch up in small steps.
                return min(sweep.started_at or 0, (sweep.covered_until or 0) + 2 * self._period)
        return sweep.covered_until

    def _end_search(self) -> None:
        self._mark_unreadable()
        self._update(phase=Phase.AWAIT_REPORT if self._full else Phase.IDLE)

    def _await_report(self) -> None:
        self._sweep, self._wait = self._report.poll(self._sweep)

    def _read_report(self) -> None:
        self._sweep, unknown = self._report.read(self._sweep)
        for key in unknown:
            self._mark(key)

    def _compare(self, answers: Mapping[str, Item | None], stale: Collection[str] = ()) -> None:
        found = compare(self._context, {self._key(s): item for s, item in answers.items()}, stale)
        for key in found.unknown:
            self._mark(key, answers[key.name])
        for key in found.to_read:
            self._mark(key)
        self._context.meter.count(Metric.UNANNOUNCED, found.unannounced)
        self._update(
            checked=self._sweep.checked + len(answers),
            unannounced=self._sweep.unannounced + found.unannounced,
            missed=self._sweep.missed + found.missed,
        )

    def _may_give_up(self, failure: CallFailed) -> bool:
        """A sweep goes on without a part that keeps failing, but waits out an outage.

        The comparison needs no retries, because other reads take over what it gives up.
        """
        if isinstance(failure, Unreadable | SearchAbandoned):
            return True
        spent = failure.permanent or self._ticket.attempts > len(QUICK_RETRIES)
        comparing = self._sweep.phase is Phase.COMPARE
        return (spent or comparing) and diagnose(self._context, self._ticket.key) is Blame.KEY

    def _give_up(self, failure: CallFailed) -> None:
        sweep = self._sweep
        if sweep.single_reads:
            sku, *remaining = sweep.single_reads
            self._update(single_reads=remaining, unreadable=[*sweep.unreadable, sku])
            if len(self._sweep.unreadable) >= MAX_UNREADABLE:
                self._mark_unreadable()
            return
        self._note_error(str(failure))
        if sweep.phase is Phase.SEARCH:
            self._update(search=Search())  # the next sweep starts again from `covered_until`
            self._end_search()
        else:
            self._update(phase=Phase.IDLE)

    def _mark_unreadable(self) -> None:
        """Hand them to reads, which retry and report them. Done late: retries slow the sweep."""
        for sku in self._sweep.unreadable:
            self._mark(self._key(sku))
        self._update(unreadable=[])

    def _note_error(self, reason: str) -> None:
        log.error("Sweep incomplete", extra={"work": self._ticket.key, "reason": reason})
        self._update(error=self._sweep.error or reason[:300])

    def _finish(self) -> Completion:
        now = self._context.now()
        next_at = now if self._sweep.repeat else next_sweep_at(self._lane, self._period, now)
        empty_since = None
        if self._sweep.report_size and not self._sweep.checked:
            self._note_error(NOTHING_SHOWN)
            empty_since = self._sweep.empty_since or now
            next_at = min(next_at, now + max(now - empty_since, SHORTEST_REPEAT))
        writes = (self._announcement(now),) if self._full else ()
        self._update(finished_at=now, empty_since=empty_since, report_id=None, last_sku=None)
        outcome = self._ticket.read(now).with_progress(self._sweep).again(next_at)
        return Completion(self._ticket, outcome, marks=tuple(self._marks), writes=writes)

    def _announcement(self, now: float) -> Write:
        sweep = self._sweep
        event = SweepFinished(
            seller_id=self._context.lane.seller_id,
            marketplace_id=self._marketplace_id,
            first_import=sweep.finished_at is None,
            started_at=iso(sweep.started_at or now),
            finished_at=iso(now),
            checked=sweep.checked,
            marked=sweep.marked,
            unannounced=sweep.unannounced,
            error=sweep.error,
        )
        results = self._context.store.results
        return results.announce(self._lane, "sweep", self._marketplace_id, event, now)

    def _key(self, sku: str) -> WorkKey:
        return WorkKey(self._lane, LISTING, self._marketplace_id, sku)

    def _mark(self, key: WorkKey, item: Item | None = None) -> None:
        if self._full:
            importing = self._sweep.finished_at is None
        else:  # a recent sweep can reach a listing before the import does
            added_at = self._sweep.added_at or self._context.lane.added_at
            importing = item is not None and (listing.created_at(item) or 0) <= added_at
        self._marks.append(Mark(key, Cause.IMPORT if importing else Cause.SWEEP))


def _unreadable(span: Span) -> str:
    date = iso(span.updated.first / 1000)
    return f"Amazon fails every search that holds the listing last updated at about {date}"
