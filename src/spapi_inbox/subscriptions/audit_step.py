"""The daily check of a lane's subscriptions. It only reports: changes are an operator's to make."""

from typing import NamedTuple

from spapi_inbox.amazon.errors import CallFailed
from spapi_inbox.amazon.notifications import NotificationsApi
from spapi_inbox.domain.drift import Drift
from spapi_inbox.domain.sweeps import next_sweep_at
from spapi_inbox.domain.work import Work
from spapi_inbox.notifications.types import TYPES, UNKNOWN
from spapi_inbox.reconcile.context import LaneContext
from spapi_inbox.reconcile.kind import Completion
from spapi_inbox.runtime.clock import DAY
from spapi_inbox.store.subscriptions import Subscription
from spapi_inbox.subscriptions.plan import (
    Comparison,
    compare,
    destination_target,
    findings,
    refused,
    types_to_check,
)


class AuditProgress(NamedTuple):
    checked: str = ""  # the last type, in alphabetical order
    findings: tuple[str, ...] = ()  # each Drift so far, in its stored form


def audit_step(queue_url: str, context: LaneContext, ticket: Work) -> Completion:
    """One type a step: at one call a second, all of them could outlast an invocation."""
    lane = context.lane
    checked, found = (None if ticket.restart else ticket.progress(AuditProgress)) or AuditProgress()
    stored = context.store.subscriptions.of_lane(lane.id)
    remaining = [type for type in types_to_check(context.settings, stored) if type > checked]
    if remaining:
        found += tuple(map(str, findings([_compare(queue_url, context, remaining[0], stored)])))
    now = context.now()
    if len(remaining) > 1:
        return Completion(
            ticket, ticket.read(now).with_progress(AuditProgress(remaining[0], found)).again(now)
        )
    outcome = ticket.read(now).with_progress(None).again(next_sweep_at(lane.id, DAY, now))
    return Completion(
        ticket,
        outcome,
        writes=(context.store.subscriptions.put_drift(lane.id, map(Drift.parse, found)),),
    )


def _compare(
    queue_url: str, context: LaneContext, type: str, stored: list[Subscription]
) -> Comparison:
    try:
        live = NotificationsApi(context.client, context.clock, patience=0).subscriptions(type)
    except CallFailed as failure:
        if not failure.permanent:
            raise
        return refused(type, failure)
    # The stored id spares a call on the application's quota, which every lane shares.
    ids = context.store.subscriptions.destinations(context.lane.region)
    channel = TYPES.get(type, UNKNOWN).channel
    destination_id = ids.get(destination_target(channel, context.settings, queue_url))
    return compare(type, context.settings, live, stored, destination_id)
