"""The first load, and products listed since: both come from our copy of the listings."""

from dataclasses import dataclass, replace
from itertools import islice

from spapi_inbox.domain.record import Record, State
from spapi_inbox.domain.sweeps import IDLE, SweepProgress, next_sweep_at
from spapi_inbox.domain.work import Cause, Mark, Work, WorkKey
from spapi_inbox.kinds.listings import listing
from spapi_inbox.kinds.listings.sweeps.checkpoint import Sweep
from spapi_inbox.kinds.listings.work import FULL_SWEEP, LISTING
from spapi_inbox.kinds.offers.reads import probe
from spapi_inbox.kinds.offers.work import OFFER_SET, condition_of, name_of
from spapi_inbox.reconcile.context import LaneContext
from spapi_inbox.reconcile.kind import Completion
from spapi_inbox.runtime.clock import HOUR, MINUTE

ROWS_PER_STEP = 1000
# Seconds between passes while listings are imported. The wait doubles while none arrive.
SHORTEST_WAIT, LONGEST_WAIT = 30, 15 * MINUTE
OVERLAP = 2 * MINUTE  # a listing is saved a little after the time of its read


@dataclass(frozen=True)
class Progress:
    since: float = 0  # earlier passes have seen every listing that was read before this
    started_at: float | None = None  # of this pass
    last_sku: str | None = None
    importing: bool = False  # more listings are on their way
    finished_at: float | None = None  # of the last pass, once the listings are imported
    checked: int = 0
    marked: int = 0
    waited: float = 0  # before this pass


def sweep_progress(work: Work) -> SweepProgress:
    saved = work.progress(Progress) or Progress()
    return SweepProgress(
        phase="comparing" if saved.last_sku or saved.importing else IDLE,
        started_at=saved.started_at,
        finished_at=saved.finished_at,
        checked=saved.checked,
        marked=saved.marked,
    )


def product_name(record: Record) -> str | None:
    """The name of a listing's offers record."""
    asin = listing.asin(record.item)
    condition = condition_of(listing.summary(record.item).get("conditionType") or "new")
    return name_of(asin, condition) if asin and condition else None


def sweep_step(context: LaneContext, ticket: Work) -> Completion:
    """Mark the listed products that nothing is due to read. An operator's sweep marks them all."""
    key, now, store = ticket.key, context.now(), context.store
    if OFFER_SET in context.lane.paused_kinds:
        probe(context, key.marketplace_id)  # only a call ends a pause, and no read may be due
    progress = ticket.progress(Progress) or Progress()
    if ticket.restart or progress.last_sku is None:
        progress = Progress(
            since=0 if ticket.restart else progress.since,
            started_at=now,
            importing=_import_is_running(context, key),
            finished_at=progress.finished_at,
            waited=0 if ticket.restart else progress.waited,
        )
    rows = store.work.scan(LISTING, key.lane, key.marketplace_id, after=progress.last_sku)
    works = list(islice(rows, ROWS_PER_STEP))
    unread = any(w.state is None and w.dirty and not (w.retrying or w.failed) for w in works)
    new = [w.key for w in works if w.state is State.PRESENT and (w.read_at or 0) >= progress.since]
    names = set(filter(None, map(product_name, store.records.get(new).values())))
    keys = [key._replace(type=OFFER_SET, name=name) for name in sorted(names)]
    known = store.work.tickets(keys) if progress.since else {}
    marks = tuple(Mark(k, Cause.IMPORT) for k in keys if k not in known or not known[k].queue)

    progress = replace(
        progress,
        importing=progress.importing or unread,
        checked=progress.checked + len(works),
        marked=progress.marked + len(marks),
    )
    if len(works) == ROWS_PER_STEP:
        progress, at = replace(progress, last_sku=works[-1].key.name), now
    else:
        wait = min(max(0 if progress.marked else 2 * progress.waited, SHORTEST_WAIT), LONGEST_WAIT)
        since = (progress.started_at or now) - OVERLAP
        progress, at = replace(progress, last_sku=None, since=since, waited=wait), now + wait
        if not progress.importing or progress.finished_at:
            progress = replace(progress, importing=False, finished_at=now)
            at = next_sweep_at(key.lane, HOUR, now)
    return Completion(ticket, ticket.read(now).with_progress(progress).again(at), marks=marks)


def _import_is_running(context: LaneContext, key: WorkKey) -> bool:
    sweeps = context.store.work.tickets([key._replace(type=FULL_SWEEP)]).values()
    return any(Sweep.of(work).finished_at is None for work in sweeps)
