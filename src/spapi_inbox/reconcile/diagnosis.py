"""Whose fault a failed call was: the key's, a marketplace's, the lane's or Amazon's."""

from dataclasses import replace
from enum import Enum, auto

from spapi_inbox.amazon.errors import CallFailed, LaneFault
from spapi_inbox.domain.lane import Fault
from spapi_inbox.domain.work import Cause, Mark, WorkKey
from spapi_inbox.reconcile.context import LaneContext
from spapi_inbox.reconcile.kind import AnyKind
from spapi_inbox.runtime.telemetry import log

REFUSALS = {400, 401, 403}


class Blame(Enum):
    KEY = auto()  # Amazon answers other calls, so the failure costs the key an attempt
    OUTAGE = auto()  # the failure costs no attempt


class MarketplaceClosed(Exception):
    """Amazon refuses a whole marketplace. Park its work; it costs no attempt."""


def diagnose(context: LaneContext, key: WorkKey) -> Blame:
    """Probe Amazon. Raises MarketplaceClosed or LaneFault if it refuses all of either."""
    lane, kind, failed_in = context.lane, context.kind_of(key), key.marketplace_id
    closed = lane.closed_marketplace_ids
    if failed_in in closed:
        raise MarketplaceClosed(failed_in)
    in_order = sorted(lane.marketplace_ids, key=lambda id: (id != failed_in, id in closed))
    answered, statuses = _probe(context, kind, in_order)
    # A 400 is about the marketplace that was named. A 403 may be about the whole lane.
    if statuses.get(failed_in) == 400 or (answered and statuses.get(failed_in) == 403):
        # The full sweep is what reopens a marketplace, so mark it before closing, in case we crash.
        sweep = WorkKey(lane.id, kind.sweeps[0], failed_in)
        context.store.work.mark(lane, [Mark(sweep, Cause.OPERATOR)])
        set_closed(context, failed_in, closed=True)
        raise MarketplaceClosed(failed_in)
    if answered or set(statuses.values()) == {400}:
        return Blame.KEY
    if set(statuses.values()) <= REFUSALS:
        raise LaneFault(
            Fault.ROLE,
            f"Amazon refuses to show this seller's {kind.record}s (HTTP 403). Check that the "
            f"application has the {kind.role} role and that the token is this seller's.",
        )
    context.client.answered = False
    context.client.pacer.back_off(kind.record.quota.last_resort.operation)
    return Blame.OUTAGE


def set_closed(context: LaneContext, marketplace_id: str, *, closed: bool) -> None:
    """A concurrent job may overwrite this. The next failure or probe then sets it again."""
    log.warning(
        "Marketplace closed" if closed else "Marketplace reopened",
        extra={"marketplace_id": marketplace_id},
    )
    lane = context.store.lanes.get(context.lane.id) or context.lane
    ids = tuple(
        id
        for id in lane.marketplace_ids
        if (closed if id == marketplace_id else id in lane.closed_marketplace_ids)
    )
    context.store.lanes.change(lane.id, closed_marketplace_ids=ids)
    context.lane = replace(context.lane, closed_marketplace_ids=ids)


def _probe(
    context: LaneContext, kind: AnyKind, marketplace_ids: list[str]
) -> tuple[bool, dict[str, int | None]]:
    """Try marketplaces until one answers. Returns whether one did, and the failures' statuses."""
    statuses: dict[str, int | None] = {}
    for marketplace_id in marketplace_ids:
        try:
            kind.probe(context, marketplace_id)
        except CallFailed as failure:
            statuses[marketplace_id] = failure.status
        else:
            return True, statuses
        errors = [status for status in statuses.values() if status not in REFUSALS]
        if None in errors or len(errors) == 2:
            break  # silence, or errors in two marketplaces, is an outage
    return False, statuses
