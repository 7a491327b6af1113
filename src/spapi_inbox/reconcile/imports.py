"""The end of an import: wait until the records that the first sweep marked are stored."""

from dataclasses import dataclass, replace
from itertools import islice

from spapi_inbox.domain.work import Cause, Mark, Work
from spapi_inbox.events import ImportFinished
from spapi_inbox.reconcile.context import LaneContext
from spapi_inbox.reconcile.kind import Completion
from spapi_inbox.runtime.clock import iso

ROWS_PER_STEP = 1000
POLL_SECONDS = 10


@dataclass(frozen=True)
class Progress:
    last_name: str | None = None  # no record up to this one is waiting for its first read
    stored: int = 0
    unread: int = 0
    announced: bool = False


def import_step(context: LaneContext, ticket: Work) -> Completion:
    """Walk the marketplace's work rows once, and wait at each whose first read is pending."""
    key, now, store, kind = ticket.key, context.now(), context.store, context.kind
    progress, outcome = ticket.progress(Progress) or Progress(), ticket.read(now)
    if progress.announced:
        return Completion(ticket, outcome)
    sweep_key = key._replace(type=kind.sweeps[0])
    sweep_work = store.work.tickets([sweep_key]).get(sweep_key)
    if sweep_work is None:  # its marketplace is being erased
        return Completion(ticket, outcome)
    sweep = kind.progress(sweep_work)
    if sweep.finished_at is None:  # its last marks may still be on their way
        return Completion(ticket, outcome.again(now + 1))

    rows = store.work.scan(kind.record, key.lane, key.marketplace_id, after=progress.last_name)
    works = list(islice(rows, ROWS_PER_STEP))
    for work in works:
        unread = work.state is None and work.dirty
        if unread and not (work.retrying or work.failed):
            ready_at = context.client.pacer.ready_at(kind.record.quota.last_resort.operation)
            poll_at = max(now + POLL_SECONDS, ready_at)
            return Completion(ticket, outcome.with_progress(progress).again(poll_at))
        stored = progress.stored + (work.state is not None)
        progress = Progress(work.key.name, stored, progress.unread + unread)
    if len(works) == ROWS_PER_STEP:
        return Completion(ticket, outcome.with_progress(progress).again(now))

    event = ImportFinished(
        seller_id=context.lane.seller_id,
        marketplace_id=key.marketplace_id,
        kind=kind.record,
        finished_at=iso(now),
        stored=progress.stored,
        unread=progress.unread,
        error=sweep.error,
    )
    write = store.results.announce(key.lane, key.type, key.marketplace_id, event, now)
    outcome = outcome.with_progress(replace(progress, announced=True))
    return Completion(ticket, outcome, writes=(write,))


def ending_import(context: LaneContext, step: Completion) -> Completion:
    """A task's step, with a mark for the import if it finishes the first full sweep."""
    kind, key = context.kind, step.ticket.key
    if key.type is not kind.sweeps[0] or kind.progress(step.ticket).finished_at is not None:
        return step
    if kind.progress(step.outcome).finished_at is None:
        return step
    return replace(
        step, marks=(*step.marks, Mark(key._replace(type=kind.import_task), Cause.SWEEP))
    )
