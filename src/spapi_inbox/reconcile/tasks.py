"""Work other than reading listings. It goes in steps, each with a checkpoint."""

from collections.abc import Callable

from spapi_inbox.amazon.errors import CallFailed, Throttled
from spapi_inbox.amazon.listings import GET, PAGE_SIZE, PAGING_CEILING
from spapi_inbox.reconcile.audit import audit_step
from spapi_inbox.reconcile.context import LaneContext, Step
from spapi_inbox.reconcile.feeds import feed_step
from spapi_inbox.reconcile.missing import missing_step
from spapi_inbox.reconcile.sweeps import sweep_step
from spapi_inbox.telemetry import log
from spapi_inbox.work import Cause, Due, Kind, Mark, Work


def asin_step(context: LaneContext, ticket: Work) -> Step:
    """Mark the seller's SKUs that offer an ASIN."""
    key = ticket.key
    skus: list[str] = []
    token = None
    for _ in range(PAGING_CEILING // PAGE_SIZE):
        page = context.listings.search(
            key.marketplace_id, identifiers=key.name, identifiersType="ASIN", pageToken=token
        )
        skus += page.items
        if not (token := page.next_token):
            break
    marks = [Mark(key._replace(kind=Kind.LISTING, name=sku), Cause.NOTIFICATION) for sku in skus]
    return Step(ticket.read(context.now()), marks)


STEPS: dict[Kind, Callable[[LaneContext, Work], Step]] = {
    Kind.ASIN: asin_step,
    Kind.AUDIT: audit_step,
    Kind.FEED: feed_step,
    Kind.FULL_SWEEP: sweep_step,
    Kind.MISSING: missing_step,
    Kind.RECENT_SWEEP: sweep_step,
}


def run_task(context: LaneContext, ticket: Work) -> list[Due]:
    """Take one step. Marks go in before the checkpoint, so a crash repeats them and loses none."""
    try:
        step = _attempt(context, ticket)
    except Throttled as throttled:
        step = Step(ticket.again(context.client.pacer.book(throttled)))
    context.services.mark(context.lane, step.marks)
    _, due = context.complete(ticket, step.outcome, *step.writes)
    now = context.now()
    return [Due(mark.key, mark.cause.priority, now) for mark in step.marks] + due


def _attempt(context: LaneContext, ticket: Work) -> Step:
    try:
        return STEPS[ticket.key.kind](context, ticket)
    except CallFailed as failure:
        log.warning("Task failed", extra={"work": ticket.key, "reason": str(failure)})
        if context.amazon_is_up(ticket.key.marketplace_id):
            return Step(ticket.fail(context.now(), str(failure)))
        return Step(ticket.again(context.client.pacer.ready_at(GET)))
