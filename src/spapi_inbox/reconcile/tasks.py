"""Work other than reading records. It goes in steps, each with a checkpoint."""

from spapi_inbox.amazon.errors import CallFailed, Throttled
from spapi_inbox.domain.work import Due, Work
from spapi_inbox.reconcile.context import LaneContext
from spapi_inbox.reconcile.diagnosis import Blame, diagnose
from spapi_inbox.reconcile.imports import ending_import
from spapi_inbox.reconcile.kind import Completion, Step, retry
from spapi_inbox.runtime.telemetry import log


def run_task(context: LaneContext, step: Step, ticket: Work) -> list[Due]:
    """Take one step. Returns when the task, and what it marked, are due next."""
    try:
        completion = _attempt(context, step, ticket)
    except Throttled as throttled:
        completion = Completion(ticket, ticket.again(context.client.pacer.reserve(throttled)))
    _, due = context.complete([completion])
    return due


def _attempt(context: LaneContext, step: Step, ticket: Work) -> Completion:
    try:
        return ending_import(context, step(context, ticket))
    except CallFailed as failure:
        log.warning("Task failed", extra={"work": ticket.key, "reason": str(failure)})
        if diagnose(context, ticket.key) is Blame.KEY:
            return retry(context, ticket, failure)
        probe = context.kind.record.quota.last_resort.operation
        return Completion(ticket, ticket.again(context.client.pacer.ready_at(probe)))
