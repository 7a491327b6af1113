"""Removing the orders that have not changed for `order_retention_days`.

Each order is in a named list for the day of its last change, so nothing has to be scanned.
"""

from itertools import islice

from spapi_inbox.domain.sweeps import next_sweep_at
from spapi_inbox.domain.work import Work
from spapi_inbox.kinds.orders.work import ORDER
from spapi_inbox.reconcile.context import LaneContext
from spapi_inbox.reconcile.kind import Completion
from spapi_inbox.reconcile.saving import remove
from spapi_inbox.runtime.clock import DAY, MINUTE

ORDERS_PER_STEP = 200
DAYS_REVISITED = 2  # for an order that was put in a list while it was being emptied


def group_of(context: LaneContext, updated_at: float) -> str:
    """An order that is already too old goes into the next list to expire."""
    return _group(max(int(updated_at // DAY), _first_day_kept(context)))


def expiry_step(context: LaneContext, ticket: Work) -> Completion:
    """The checkpoint is the first day whose list may not be empty, and the last id seen in it."""
    now, lane, store = context.now(), context.lane, context.store
    outcome, first_kept = ticket.read(now), _first_day_kept(context)
    # Without a checkpoint, no order was saved before the task was asked for.
    start = _first_day_kept(context, ticket.dirty_since) - DAYS_REVISITED, None
    day, after = ticket.progress(tuple[int, str | None]) or start
    if day >= first_kept:
        outcome = outcome.with_progress((first_kept - DAYS_REVISITED, None))
        return Completion(ticket, outcome.again(next_sweep_at(lane.id, DAY, now)))

    listed = store.records.group(ORDER, lane.id, _group(day), "", ORDERS_PER_STEP, after)
    keys = list(islice(listed, ORDERS_PER_STEP))
    works = store.work.tickets_of(ORDER, keys).values()
    expired = [work for work in works if work.state and work.updated_at < first_kept * DAY]
    # One that is waiting for a read may be about to change.
    removable = [work for work in expired if not work.dirty or work.retrying or work.failed]
    removed, _ = context.complete([remove(context, work) for work in removable])
    if sum(removed) < len(expired):
        return Completion(ticket, outcome.with_progress((day, after)).again(now + MINUTE))
    progress = (day, keys[-1].name) if len(keys) == ORDERS_PER_STEP else (day + 1, None)
    return Completion(ticket, outcome.with_progress(progress).again(now))


def _first_day_kept(context: LaneContext, at: float | None = None) -> int:
    return int((at or context.now()) // DAY) - context.settings.order_retention_days


def _group(day: int) -> str:
    return f"changed-{day}"
