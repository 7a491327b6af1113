"""The backstop for lost notifications. Sweeps compare Amazon's answers with ours, and only mark.

A full sweep has two parts. A pass through Amazon's pages finds new SKUs. It must be unbroken, as a
page token lasts 30 seconds. Then the SKUs that we know are asked for by name, because the pages
skip some. A recent sweep is a pass through what changed lately.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from itertools import islice

from spapi_inbox.amazon.errors import CallFailed
from spapi_inbox.domain.quota import Priority
from spapi_inbox.domain.record import Item, State
from spapi_inbox.domain.sweeps import IDLE, SweepProgress, next_sweep_at
from spapi_inbox.domain.work import QUICK_RETRIES, AnyWorkType, Cause, Mark, Work, WorkKey
from spapi_inbox.kinds.inventory import api, summary
from spapi_inbox.kinds.inventory.doubt import is_older
from spapi_inbox.kinds.inventory.work import FULL_SWEEP, STOCK, StockWork
from spapi_inbox.kinds.listings.api import batchable
from spapi_inbox.reconcile.context import LaneContext
from spapi_inbox.reconcile.kind import Completion
from spapi_inbox.runtime.clock import DAY, HOUR, MINUTE, iso
from spapi_inbox.settings import Settings

MAX_BREAKS = 3  # then the pass is given up, and tried again after RETRY_AFTER
RETRY_AFTER = 30 * MINUTE
BROKEN = "The pass for new SKUs kept breaking off: Amazon's page tokens last 30 seconds."
OVERLAP = 10 * MINUTE  # of recent sweeps, because reads lag
FURTHEST_BACK = 30 * DAY


@dataclass(frozen=True)
class Sweep:
    """A sweep's checkpoint."""

    started_at: float = 0
    running: bool = False
    finished_at: float | None = None  # of the last sweep that did
    covered_until: float | None = None  # when the last unbroken pass began
    checked: int = 0
    marked: int = 0
    error: str | None = None

    token: str | None = None  # of the pass's next page
    token_at: float = 0
    breaks: int = 0
    passed: bool = False  # the pass is over, and known SKUs are asked for
    last_sku: str | None = None

    @classmethod
    def of(cls, work: Work | None) -> "Sweep":
        return (work and work.progress(cls)) or cls()

    @property
    def first(self) -> bool:
        return self.covered_until is None

    def finished(self, now: float) -> "Sweep":
        return replace(self, running=False, finished_at=now)


def progress(work: Work) -> SweepProgress:
    sweep = Sweep.of(work)
    phase = IDLE if not sweep.running else "comparing" if sweep.passed else "searching"
    times = sweep.started_at or None, sweep.finished_at
    return SweepProgress(phase, *times, sweep.error, sweep.checked, sweep.marked)


def late_after(sweep: AnyWorkType, settings: Settings) -> float:
    return _period(sweep, settings) * 1.1 + (6 * HOUR if sweep is FULL_SWEEP else HOUR)


def _period(sweep: AnyWorkType, settings: Settings) -> float:
    if sweep is FULL_SWEEP:
        return settings.full_sweep_hours * HOUR
    return settings.recent_sweep_minutes * MINUTE


def full_step(context: LaneContext, ticket: Work) -> Completion:
    sweep = _current(ticket, context.now())
    if sweep.passed:
        sweep, marks = _known_skus(context, ticket.key, sweep)
    else:
        importing = sweep.first
        sweep, marks = _next_page(context, ticket.key, sweep, None, importing=importing)
        if importing and sweep.passed and not sweep.error:  # all that we know was just seen
            sweep = sweep.finished(context.now())
    return _completion(context, ticket, sweep, marks)


def recent_step(context: LaneContext, ticket: Work) -> Completion:
    sweep = _current(ticket, context.now())
    since = max(sweep.covered_until or sweep.started_at, sweep.started_at - FURTHEST_BACK)
    full = ticket.key._replace(type=FULL_SWEEP)
    importing = Sweep.of(context.store.work.tickets([full]).get(full)).first
    sweep, marks = _next_page(context, ticket.key, sweep, iso(since - OVERLAP), importing=importing)
    if sweep.passed:
        sweep = sweep.finished(context.now())
    return _completion(context, ticket, sweep, marks)


def _current(ticket: Work, now: float) -> Sweep:
    sweep = Sweep.of(ticket)
    if sweep.running and not ticket.restart:
        return sweep
    return Sweep(
        now, running=True, finished_at=sweep.finished_at, covered_until=sweep.covered_until
    )


def _next_page(
    context: LaneContext, key: WorkKey, sweep: Sweep, since: str | None, *, importing: bool
) -> tuple[Sweep, list[Mark]]:
    if sweep.token and context.now() >= sweep.token_at + api.TOKEN_LASTS:
        return _broken(sweep), []
    try:
        page = api.changed_since(context.client, key.marketplace_id, since, sweep.token)
    except CallFailed as failure:
        if sweep.token and failure.status == 400:
            return _broken(sweep), []
        raise
    if page.next_token and page.next_token == sweep.token:
        return _broken(sweep), []
    sweep = replace(sweep, token=page.next_token, token_at=context.now())
    if not page.next_token:
        sweep = replace(sweep, passed=True, covered_until=sweep.started_at)
    keys = [key._replace(type=STOCK, name=sku) for sku in page.summaries]
    works = context.store.work.tickets_of(STOCK, keys)
    cause = Cause.IMPORT if importing else Cause.SWEEP
    marks = [Mark(each, cause) for each in keys if each not in works]
    marks += _differences(works.values(), page.summaries, cause)
    return _counted(sweep, len(keys), marks), marks


def _broken(sweep: Sweep) -> Sweep:
    """Begin the pass again, or give it up."""
    sweep = replace(sweep, token=None, breaks=sweep.breaks + 1, checked=0)
    return sweep if sweep.breaks < MAX_BREAKS else replace(sweep, passed=True, error=BROKEN)


def _known_skus(context: LaneContext, key: WorkKey, sweep: Sweep) -> tuple[Sweep, list[Mark]]:
    rows = context.store.work.scan(
        STOCK, key.lane, key.marketplace_id, after=sweep.last_sku, page=api.MAX_SKUS + 1
    )
    works = list(islice(rows, api.MAX_SKUS))
    # A SKU that must go alone is left to a read, and a failing one to its retries.
    alone = [work for work in works if not batchable(work.key.name) and not work.dirty]
    marks = [Mark(work.key, Cause.SWEEP, named=False) for work in alone]
    if asked := [work for work in works if batchable(work.key.name) and not work.dirty]:
        page = api.of_skus(context.client, key.marketplace_id, [work.key.name for work in asked])
        marks += _differences(asked, page.summaries, Cause.SWEEP)
    if len(works) < api.MAX_SKUS:
        return _counted(sweep, 0, marks).finished(context.now()), marks
    return replace(_counted(sweep, 0, marks), last_sku=works[-1].key.name), marks


def _differences(
    works: Iterable[StockWork], summaries: Mapping[str, Item], cause: Cause
) -> list[Mark]:
    def differs(work: StockWork) -> bool:
        present = work.state is State.PRESENT
        if (item := summaries.get(work.key.name)) is None:
            return present
        return not present or (summary.digest(item) != work.digest and not is_older(work, item))

    return [Mark(work.key, cause) for work in works if not work.dirty and differs(work)]


def _counted(sweep: Sweep, checked: int, marks: list[Mark]) -> Sweep:
    return replace(sweep, checked=sweep.checked + checked, marked=sweep.marked + len(marks))


def _completion(context: LaneContext, ticket: Work, sweep: Sweep, marks: list[Mark]) -> Completion:
    now, period = context.now(), _period(ticket.key.type, context.settings)
    outcome = ticket.read(now).with_progress(sweep)
    if sweep.running:
        # A pass that has broken once stops giving way to other work.
        hurried = sweep.breaks and not sweep.passed
        outcome = outcome.again(now, Priority.NOTIFIED if hurried else Priority.TIMED)
    elif sweep.error:  # listed as retrying, so that `health` shows it
        retry_at, attempts = now + min(RETRY_AFTER, period), len(QUICK_RETRIES) + 1
        outcome = replace(outcome, attempts=attempts, retry_at=retry_at, error=sweep.error)
        outcome = outcome.again(retry_at)
    else:
        outcome = outcome.again(next_sweep_at(ticket.key.lane, period, now))
    return Completion(ticket, outcome, marks=tuple(marks))
