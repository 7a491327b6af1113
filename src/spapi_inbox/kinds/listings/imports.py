"""The end of an import: wait until the listings that the first sweep marked are stored."""

from dataclasses import dataclass, replace
from itertools import islice

from spapi_inbox.domain.work import Work, WorkType
from spapi_inbox.events import ImportFinished
from spapi_inbox.kinds.listings.sweeps.checkpoint import Sweep
from spapi_inbox.kinds.listings.work import FULL_SWEEP, LISTING, SEARCHES
from spapi_inbox.reconcile.context import LaneContext
from spapi_inbox.reconcile.kind import Completion
from spapi_inbox.runtime.clock import iso

IMPORT = WorkType("import", Work, SEARCHES)
ROWS_PER_STEP = 1000
POLL_SECONDS = 10


@dataclass(frozen=True)
class Progress:
    last_sku: str | None = None  # no listing up to this one is waiting for its first read
    stored: int = 0
    unread: int = 0
    announced: bool = False


def import_step(context: LaneContext, ticket: Work) -> Completion:
    """Walk the marketplace's work rows once, and wait at each whose first read is pending."""
    key, now, store = ticket.key, context.now(), context.store
    progress, outcome = ticket.progress(Progress) or Progress(), ticket.read(now)
    if progress.announced:
        return Completion(ticket, outcome)
    sweep_key = key._replace(type=FULL_SWEEP)
    sweep_work = store.work.tickets([sweep_key]).get(sweep_key)
    if sweep_work is None:  # its marketplace is being erased
        return Completion(ticket, outcome)
    sweep = Sweep.of(sweep_work)
    if sweep.finished_at is None:  # its last marks may still be on their way
        return Completion(ticket, outcome.again(now + 1))

    rows = store.work.scan(LISTING, key.lane, key.marketplace_id, after=progress.last_sku)
    works = list(islice(rows, ROWS_PER_STEP))
    for work in works:
        unread = work.state is None and work.dirty
        if unread and not (work.retrying or work.failed):
            return Completion(ticket, outcome.with_progress(progress).again(now + POLL_SECONDS))
        stored = progress.stored + (work.state is not None)
        progress = Progress(work.key.name, stored, progress.unread + unread)
    if len(works) == ROWS_PER_STEP:
        return Completion(ticket, outcome.with_progress(progress).again(now))

    event = ImportFinished(
        seller_id=context.lane.seller_id,
        marketplace_id=key.marketplace_id,
        kind=LISTING,
        finished_at=iso(now),
        stored=progress.stored,
        unread=progress.unread,
        error=sweep.error,
    )
    write = store.results.announce(key.lane, IMPORT, key.marketplace_id, event, now)
    outcome = outcome.with_progress(replace(progress, announced=True))
    return Completion(ticket, outcome, writes=(write,))
