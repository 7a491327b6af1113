"""Sweeps: find what no notification announced. They only mark; the reads do the writing."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from itertools import islice

from spapi_inbox import listing
from spapi_inbox.amazon.documents import UNFINISHED, Unreadable
from spapi_inbox.amazon.errors import CallFailed, Throttled
from spapi_inbox.amazon.listings import PAGE_SIZE, batchable
from spapi_inbox.clock import HOUR, MINUTE, iso
from spapi_inbox.listing import Item
from spapi_inbox.reconcile.context import LaneContext, Step
from spapi_inbox.store.table import Write
from spapi_inbox.sweep import Phase, Sweep, Window, next_sweep_at
from spapi_inbox.telemetry import Metric, log
from spapi_inbox.work import QUICK_RETRIES, Cause, Kind, Mark, Priority, State, Work, WorkKey

OVERLAP = 10 * MINUTE  # of one recent sweep with the last: longer than Amazon's reads lag
MAX_RESTARTS = 3  # of one window
REPORT_TIMEOUT = 6 * HOUR
REPORT_POLLS = (2, 5 * MINUTE)  # the shortest and the longest wait between looks
REPORT_SKUS_PER_STEP = 200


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
        self._marks: list[Mark] = []
        self._wait = 0.0

    def take(self) -> Step:
        if self._sweep.phase is Phase.IDLE or self._ticket.restart:
            self._begin()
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
            self._move(phase=Phase.SEARCH, covered_until=covered, window=Window(covered - OVERLAP))

    def _request_report(self) -> None:
        """Early, so that Amazon writes it meanwhile. No listing waits if that must be put off."""
        with suppress(CallFailed, Throttled):
            self._ask_for_report()
        self._move(phase=Phase.COMPARE)

    def _ask_for_report(self) -> None:
        self._move(report_id=self._context.documents.request_listings_report(self._marketplace_id))

    def _compare_batch(self) -> None:
        """Ask for the next listings that we know, deleted ones too: they can come back."""
        works = self._services.work.listings(
            self._lane, self._marketplace_id, after=self._sweep.last_sku, page=2 * PAGE_SIZE
        )
        known = list(islice((work for work in works if work.state), PAGE_SIZE))
        if not known:
            self._move(phase=Phase.SEARCH)
            return
        skus = [work.key.name for work in known if batchable(work.key.name)]
        found: dict[str, Item] = {}
        try:
            if skus:
                page = self._context.listings.search_skus(self._marketplace_id, skus)
                found = {sku: page.items[sku] for sku in skus if sku in page.items}
        except CallFailed as failure:
            if not self._may_give_up(failure):
                raise
        self._compare(found)
        self._move(
            last_sku=known[-1].key.name,
            alone=[
                w.key.name for w in known if w.state is State.PRESENT and w.key.name not in found
            ],
            searchable=self._sweep.searchable + len(found),
        )

    def _compare_alone(self) -> None:
        sku, *rest = self._sweep.alone
        item = self._context.listings.get(self._marketplace_id, sku)
        self._compare({sku: item})
        searchable = item is not None and not batchable(sku) and bool(listing.summary(item))
        self._move(alone=rest, searchable=self._sweep.searchable + searchable)

    def _search(self) -> None:
        window = self._sweep.window
        try:
            page = self._context.listings.search(self._marketplace_id, **window.filters())
        except CallFailed as failure:
            # Amazon sometimes refuses a good page token. Retry it, then start the window again.
            if not (window.token and failure.status == 400) or window.restarts == MAX_RESTARTS:
                raise
            if self._ticket.attempts < len(QUICK_RETRIES):
                raise CallFailed(str(failure)) from None
            self._move(window=window.restart())
            return
        self._compare(page.items)
        # If a search shows just as many listings as the comparison found, it has no new one.
        nothing_new = window == Window() and page.total == self._sweep.searchable
        if not nothing_new and (following := window.following(page)):
            self._move(window=following)
        else:
            self._move(covered_until=self._sweep.started_at)
            self._leave_search()

    def _leave_search(self) -> None:
        self._move(phase=Phase.AWAIT_REPORT if self._full else Phase.IDLE)

    def _await_report(self) -> None:
        if self._sweep.report_id is None:
            self._ask_for_report()
            return
        context = self._context
        report = context.documents.report(self._sweep.report_id)
        status = report["processingStatus"]
        waited = context.now() - (self._sweep.started_at or 0)
        if status in UNFINISHED and waited < REPORT_TIMEOUT:
            self._wait = min(max(waited, REPORT_POLLS[0]), REPORT_POLLS[1])
        elif status == "CANCELLED":  # Amazon's word for a report with no rows
            self._move(phase=Phase.IDLE)
        elif status == "DONE" and report.get("reportDocumentId"):
            skus = context.documents.report_skus(str(report["reportDocumentId"]))
            results = self._services.results
            write = results.put(self._lane, "report", self._marketplace_id, skus, context.now())
            self._services.table.write(write)
            self._move(phase=Phase.READ_REPORT)
        else:
            raise Unreadable(f"The listings report has status {status} and no document")

    def _read_report(self) -> None:
        """The report is hours old and can garble SKUs, so it only ever suggests a read."""
        skus = self._services.results.get(self._lane, "report", self._marketplace_id) or []
        offset = self._sweep.report_offset
        # A stretch of known SKUs costs no marks, so a step goes on until it has its fill.
        for _ in range(10):
            chunk = list(filter(listing.is_sku, skus[offset : offset + REPORT_SKUS_PER_STEP]))
            offset += REPORT_SKUS_PER_STEP
            for key, work in self._works(chunk).items():
                if work is None or (work.state in (None, State.DELETED) and not _awaited(work)):
                    self._mark(key)
            if len(self._marks) >= REPORT_SKUS_PER_STEP or offset >= len(skus):
                break
        self._move(
            report_offset=offset, phase=Phase.READ_REPORT if offset < len(skus) else Phase.IDLE
        )

    def _compare(self, answers: Mapping[str, Item | None]) -> None:
        """Mark what differs from Amazon's answer, and what may have an older read in flight."""
        unannounced = missed = 0
        now = self._context.now()
        for key, work in self._works(answers).items():
            item = answers[key.name]
            if work is None or work.state is None:
                if not (work and _awaited(work)):
                    self._mark(key, item)
                continue
            digest = item and self._services.view.digest(item)
            differs = digest != (work.digest if work.state is State.PRESENT else None)
            if differs or work.dirty or work.is_due(now):
                self._mark(key)
            new_view = digest and work.digest and not listing.same_view(digest, work.digest)
            if differs and work.priority is None and not new_view:
                unannounced += 1
                missed += not item or listing.notifiable_digest(item) != work.notifiable_digest
        self._services.meter.count(Metric.UNANNOUNCED, unannounced)
        self._move(
            checked=self._sweep.checked + len(answers),
            unannounced=self._sweep.unannounced + unannounced,
            missed=self._sweep.missed + missed,
        )

    def _may_give_up(self, failure: CallFailed) -> bool:
        """A sweep goes on without a part that keeps failing, but waits out an outage."""
        if isinstance(failure, Unreadable):
            return True
        spent = failure.permanent or self._ticket.attempts > len(QUICK_RETRIES)
        return spent and self._context.amazon_is_up(self._marketplace_id)

    def _give_up(self, failure: CallFailed) -> None:
        sweep = self._sweep
        if sweep.alone:  # the key's own read will retry it and show its error
            self._mark(self._key(sweep.alone[0]))
            self._move(alone=sweep.alone[1:])
            return
        log.error("Sweep incomplete", extra={"work": self._ticket.key, "reason": str(failure)})
        self._move(error=sweep.error or str(failure)[:300])
        if sweep.phase is Phase.SEARCH:
            self._leave_search()
        else:
            self._move(phase=Phase.IDLE)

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
        self._move(finished_at=now, report_id=None, last_sku=None, window=Window())
        period = (
            settings.full_sweep_hours * HOUR
            if self._full
            else settings.recent_sweep_minutes * MINUTE
        )
        outcome = self._ticket.read(now, checkpoint=self._sweep.checkpoint())
        return Step(outcome.again(next_sweep_at(self._lane, period, now)), self._marks, writes)

    def _works(self, skus: Iterable[str]) -> dict[WorkKey, Work | None]:
        keys = list(map(self._key, skus))
        works = self._services.work.tickets(keys)
        return {key: works.get(key) for key in keys}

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


def _awaited(work: Work) -> bool:
    """Whether a read that will not take a search's miss for an answer is already pending."""
    return work.dirty and work.named
