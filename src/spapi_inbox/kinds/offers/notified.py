"""ANY_OFFER_CHANGED is itself the data: it goes from ingest to the record with no call."""

import json
from dataclasses import replace

from spapi_inbox.domain.lane import Lane
from spapi_inbox.domain.work import Cause, Mark, Snapshot, WorkKey
from spapi_inbox.kinds.offers.saving import DOUBT, Version, consider, leave
from spapi_inbox.kinds.offers.work import OFFER_SET, OffersWork, condition_of, name_of
from spapi_inbox.notifications.parse import Notification
from spapi_inbox.notifications.types import TYPES
from spapi_inbox.reconcile.context import LaneContext
from spapi_inbox.reconcile.kind import Completion
from spapi_inbox.runtime.clock import parse_time
from spapi_inbox.runtime.shapes import objects
from spapi_inbox.store.bodies import MAX_INLINE_BYTES
from spapi_inbox.store.work import WorkStore

TYPE = "ANY_OFFER_CHANGED"


def marks_for(
    notification: Notification, lanes: list[Lane], work: WorkStore, now: float
) -> list[Mark]:
    """One whose data can't be used asks for a read, as an operator would."""
    if notification.type != TYPE:
        return []
    payload = notification.document["payload"]
    body = payload.get(TYPES[TYPE].wrapper) or payload
    match body, notification.marketplace_ids, notification.asins:
        case {"offerChangeTrigger": {"itemCondition": spelling}}, [marketplace_id], [asin] if (
            condition := condition_of(spelling)
        ):
            name = name_of(asin, condition)
        case _:
            return []
    readable = notification.payload_version in TYPES[TYPE].readable_versions
    snapshot = _snapshot(body, now) if readable else None
    cause = Cause.NOTIFICATION if snapshot else Cause.OPERATOR
    return [
        Mark(WorkKey(lane.id, OFFER_SET, marketplace_id, name), cause, snapshot=snapshot)
        for lane in lanes
        if marketplace_id in lane.marketplace_ids
    ]


def apply(context: LaneContext, tickets: list[OffersWork]) -> dict[WorkKey, Completion]:
    """Save each key's newest notification. The keys that are left out need a call."""
    snapshots = context.store.snapshots.get(t.key for t in tickets if t.notified_at)
    completions = {}
    for ticket in (each for each in tickets if each.key in snapshots):
        as_of, (summary, offers) = snapshots[ticket.key]
        saved = consider(context, ticket, Version(summary, offers, as_of, was_read=False))
        if not ticket.restart:
            completions[ticket.key] = saved or leave(context, ticket)
        elif saved:  # a read was asked for as well
            completions[ticket.key] = replace(saved, outcome=saved.outcome.again(context.now()))
    return completions


def _snapshot(body: object, now: float) -> Snapshot | None:
    match body:
        case {
            "offerChangeTrigger": {"timeOfOfferChange": time},
            "summary": dict(summary),
            "offers": list(offers),
        }:
            text = json.dumps([summary, objects(offers)], separators=(",", ":"))
            # A time in the future would shut out every true one until then. Twenty offers take
            # far less than a row holds, and ingest may not write a seller's objects.
            if 0 < (at := parse_time(time) or 0) < now + DOUBT and len(text) < MAX_INLINE_BYTES:
                return Snapshot(at, text)
    return None
