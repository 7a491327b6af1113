"""Sweeps: find what no notification announced. They only mark; the reads do the writing."""

from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import replace
from itertools import islice

from spapi_inbox import listing
from spapi_inbox.amazon.documents import Unreadable
from spapi_inbox.amazon.errors import CallFailed, Throttled
from spapi_inbox.amazon.listings import PAGE_SIZE, batchable
from spapi_inbox.clock import HOUR, MINUTE, iso
from spapi_inbox.listing import Item
from spapi_inbox.reconcile.comparison import compare
from spapi_inbox.reconcile.context import LaneContext, Step
from spapi_inbox.reconcile.report import ListingsReport
from spapi_inbox.reconcile.search import MAX_UNREADABLE, SearchAbandoned, SearchStep
from spapi_inbox.spans import Search, Span
from spapi_inbox.store.table import Write
from spapi_inbox.sweep import Phase, Sweep, next_sweep_at
from spapi_inbox.telemetry import Metric, log
from spapi_inbox.work import QUICK_RETRIES, Cause, Kind, Mark, Priority, State, Work, WorkKey

LOOK_BACK = 2 * HOUR + 10 * MINUTE  # a change can take this long to show in Amazon's search


def sweep_step(context: LaneContext, ticket: Work) -> Step:
    return _SweepStep(context, ticket).take()


class _SweepStep:
    """One call's worth of a sweep. Each phase moves `self._sweep` on and adds to `self._marks`."""

    def __init__(self, context: LaneContext, ticket: Work) -> None:
        self._context = context
        self._services = context.services
        self._ticket = ticket
        self._lane = ticket.key.lane
        self._marketplace_id = ticket.key.marketplace_id
        self._full = ticket.key.kind is Kind.FULL_SWEEP
        self._sweep = Sweep.of(ticket)
        self._report = ListingsReport(context, self._marketplace_id)
        self._marks: list[Mark] = []
        self._wait = 0.0

    def take(self) -> Step:
        importing = self._full and self._sweep.finished_at is None
        if self._sweep.phase is Phase.IDLE or (self._ticket.restart and not importing):
            self._begin()
        elif self._ticket.restart:
            self._move(repeat=True)
        phases = {
            Phase.REQUEST_REPORT: self._request_report,
            Phase.COMPARE: self._compare_alone if self._sweep.alone else self._compare_batch,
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
        self._move(marked=self._sweep.marked + len(self._marks))
        if self._sweep.phase is Phase.IDLE:
            return self._finish()
        now = self._context.now()
        outcome = self._ticket.read(now, checkpoint=self._sweep.checkpoint())
        priority = Priority.SWEPT_SINGLE if self._sweep.alone else Priority.SWEPT
        outcome = outcome.again(now + self._wait, Priority.TIMED if self._wait else priority)
        return Step(outcome, self._marks)

    def _begin(self) -> None:
        now, last = self._context.now(), self._sweep
        self._sweep = Sweep(started_at=now, finished_at=last.finished_at)
        if self._full:
            self._move(phase=Phase.REQUEST_REPORT)
        else:
            covered = last.covered_until or now
            self._move(covered_until=covered, search=last.search)
            self._begin_search()

    def _begin_search(self) -> None:
        search = Search((Span(),))
        if not self._full:
            covered = self._sweep.covered_until or self._context.now()
            # By then a full sweep has found the unreadable listing by its SKU, and marked it.
            handed_over = covered - 2 * self._services.settings.full_sweep_hours * HOUR - LOOK_BACK
            search = self._sweep.search.again(covered - LOOK_BACK, handed_over)
        self._move(phase=Phase.SEARCH, search=search)

    def _request_report(self) -> None:
        """Early, so that Amazon writes it meanwhile. No listing waits if that must be put off."""
        with suppress(CallFailed, Throttled):
            self._sweep = self._report.request(self._sweep)
        self._move(phase=Phase.COMPARE)

    def _compare_batch(self) -> None:
        """Ask for the next listings that we know, deleted ones too: they can come back."""
        works = self._services.work.listings(
            self._lane, self._marketplace_id, after=self._sweep.last_sku, page=2 * PAGE_SIZE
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
                page = self._context.listings.search_skus(self._marketplace_id, skus)
                found = {sku: page.items[sku] for sku in skus if sku in page.items}
                searchable = len(found)
        except CallFailed as failure:
            if not self._may_give_up(failure):
                raise
            # One unreadable listing fails a whole batch. Single reads will find out which.
            searchable = sum(map(batchable, present))
        self._compare(found)
        self._move(
            last_sku=known[-1].key.name,
            alone=[sku for sku in present if sku not in found],
            searchable=self._sweep.searchable + searchable,
        )

    def _compare_alone(self) -> None:
        sku, *rest = self._sweep.alone
        item = self._context.listings.get(self._marketplace_id, sku)
        self._compare({sku: item})
        searchable = item is not None and not batchable(sku) and bool(listing.summary(item))
        self._move(alone=rest, searchable=self._sweep.searchable + searchable)

    def _search(self) -> None:
        if not self._sweep.search.todo:  # a format 1 checkpoint has no spans
            self._begin_search()
        sweep = self._sweep
        step = SearchStep(self._context.listings, self._ticket, sweep.search, sweep.started_at or 0)
        # If Amazon counts just as many listings as the comparison found, it has no new one.
        search = step.take(known=sweep.searchable if sweep.search.todo == (Span(),) else None)
        self._compare(step.items, step.stale_skus())
        if search.unreadable > sweep.search.unreadable:
            self._note_error(_unreadable(search.done[-1]))
        self._move(search=replace(search, done=()) if self._full else search)
        if not search.todo:
            self._move(covered_until=sweep.started_at)
            self._leave_search()

    def _leave_search(self) -> None:
        self._mark_unreadable()
        self._move(phase=Phase.AWAIT_REPORT if self._full else Phase.IDLE)

    def _await_report(self) -> None:
        self._sweep, self._wait = self._report.poll(self._sweep)

    def _read_report(self) -> None:
        self._sweep, unknown = self._report.read(self._sweep)
        for key in unknown:
            self._mark(key)

    def _compare(self, answers: Mapping[str, Item | None], stale: Collection[str] = ()) -> None:
        found = compare(self._services, {self._key(s): item for s, item in answers.items()}, stale)
        for key in found.unknown:
            self._mark(key, answers[key.name])
        for key in found.to_read:
            self._mark(key)
        self._services.meter.count(Metric.UNANNOUNCED, found.unannounced)
        self._move(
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
        return (spent or comparing) and self._context.amazon_is_up(self._marketplace_id)

    def _give_up(self, failure: CallFailed) -> None:
        sweep = self._sweep
        if sweep.alone:
            sku, *rest = sweep.alone
            self._move(alone=rest, unreadable=[*sweep.unreadable, sku])
            if len(self._sweep.unreadable) >= MAX_UNREADABLE:
                self._mark_unreadable()
            return
        self._note_error(str(failure))
        if sweep.phase is Phase.SEARCH:
            self._move(search=Search())  # the next sweep starts again from `covered_until`
            self._leave_search()
        else:
            self._move(phase=Phase.IDLE)

    def _mark_unreadable(self) -> None:
        """Their own reads retry them and show their errors. Any sooner, those slow the sweep."""
        for sku in self._sweep.unreadable:
            self._mark(self._key(sku))
        self._move(unreadable=[])

    def _note_error(self, reason: str) -> None:
        log.error("Sweep incomplete", extra={"work": self._ticket.key, "reason": reason})
        self._move(error=self._sweep.error or reason[:300])

    def _finish(self) -> Step:
        now, sweep, settings = self._context.now(), self._sweep, self._services.settings
        writes: tuple[Write, ...] = ()
        if self._full:
            figures = {
                "seller_id": self._context.lane.seller_id,
                "marketplace_id": self._marketplace_id,
                "first_import": sweep.finished_at is None,
                "started_at": iso(sweep.started_at or now),
                "finished_at": iso(now),
                "checked": sweep.checked,
                "marked": sweep.marked,
                "unannounced": sweep.unannounced,
                "error": sweep.error,
            }
            results = self._services.results
            writes = (results.put(self._lane, "sweep", self._marketplace_id, figures, now),)
        self._move(finished_at=now, report_id=None, last_sku=None)
        period = (
            settings.full_sweep_hours * HOUR
            if self._full
            else settings.recent_sweep_minutes * MINUTE
        )
        outcome = self._ticket.read(now, checkpoint=self._sweep.checkpoint())
        next_at = now if sweep.repeat else next_sweep_at(self._lane, period, now)
        return Step(outcome.again(next_at), self._marks, writes)

    def _key(self, sku: str) -> WorkKey:
        return WorkKey(self._lane, Kind.LISTING, self._marketplace_id, sku)

    def _mark(self, key: WorkKey, item: Item | None = None) -> None:
        if self._full:
            importing = self._sweep.finished_at is None
        else:  # a recent sweep can reach a listing before the import does
            importing = (
                item is not None and (listing.updated_at(item) or 0) <= self._context.lane.added_at
            )
        self._marks.append(Mark(key, Cause.IMPORT if importing else Cause.SWEEP))

    def _move(self, **changes: object) -> None:
        self._sweep = replace(self._sweep, **changes)  # type: ignore[arg-type]


def _unreadable(span: Span) -> str:
    date = iso(span.updated.first / 1000)
    return f"Amazon fails every search that holds the listing last updated at about {date}"
