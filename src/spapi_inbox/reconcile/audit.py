"""The daily check of a lane's subscriptions. It only reports: changes are an operator's to make."""

import json

from spapi_inbox.amazon.errors import CallFailed
from spapi_inbox.amazon.notifications import NotificationsApi
from spapi_inbox.clock import DAY
from spapi_inbox.notifications.types import TYPES, UNKNOWN
from spapi_inbox.reconcile.context import LaneContext, Step
from spapi_inbox.store.subscriptions import Subscription
from spapi_inbox.subscriptions.destinations import target
from spapi_inbox.subscriptions.plan import Comparison, compare, findings, types_to_check
from spapi_inbox.subscriptions.survey import refused
from spapi_inbox.sweep import next_sweep_at
from spapi_inbox.work import Work


def audit_step(context: LaneContext, ticket: Work) -> Step:
    """One type a step: at one call a second, all of them could outlast an invocation."""
    services, lane = context.services, context.lane
    checked, found = ("", []) if ticket.restart else json.loads(ticket.checkpoint or '["", []]')
    stored = services.subscriptions.of_lane(lane.id)
    remaining = [type for type in types_to_check(services.settings, stored) if type > checked]
    if remaining:
        found += findings([_compare(context, remaining[0], stored)])
    now = context.now()
    if len(remaining) > 1:
        return Step(ticket.read(now, checkpoint=json.dumps([remaining[0], found])).again(now))
    outcome = ticket.read(now, checkpoint=None).again(next_sweep_at(lane.id, DAY, now))
    return Step(outcome, writes=(services.subscriptions.put_drift(lane.id, found),))


def _compare(context: LaneContext, type: str, stored: list[Subscription]) -> Comparison:
    services = context.services
    try:
        live = NotificationsApi(context.client, services.clock, patience=0).subscriptions(type)
    except CallFailed as failure:
        if not failure.permanent:
            raise
        return refused(type, failure)
    # The stored id spares a call on the application's quota, which every lane shares.
    ids = services.subscriptions.destinations(context.lane.region)
    destination_id = ids.get(target(services, TYPES.get(type, UNKNOWN).channel))
    return compare(type, services.settings, live, stored, destination_id)
