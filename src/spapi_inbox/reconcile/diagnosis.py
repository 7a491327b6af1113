"""Whose fault a failed call was: the key's, a marketplace's, the kind's or Amazon's."""

from dataclasses import replace
from enum import Enum, auto
from typing import Any

from spapi_inbox.amazon.errors import CallFailed, KindRefused
from spapi_inbox.domain.sweeps import scopes
from spapi_inbox.domain.work import Cause, Mark, WorkKey
from spapi_inbox.reconcile.context import LaneContext
from spapi_inbox.reconcile.kind import AnyKind
from spapi_inbox.runtime.telemetry import log

REFUSALS = {400, 401, 403}
PROBE_FOR = 15  # seconds; a small quota can't probe every marketplace within one job


class Blame(Enum):
    KEY = auto()  # Amazon answers other calls, so the failure costs the key an attempt
    OUTAGE = auto()  # the failure costs no attempt


class MarketplaceClosed(Exception):
    """Amazon refuses a whole marketplace. Park its work; it costs no attempt."""


def diagnose(context: LaneContext, key: WorkKey) -> Blame:
    """Probe Amazon. Raises MarketplaceClosed or KindRefused if it refuses all of either."""
    lane, kind, failed_in = context.lane, context.kind, key.marketplace_id
    closed = kind.closed_in(lane)
    if failed_in in closed:
        raise MarketplaceClosed(failed_in)
    in_order = sorted(scopes(lane, kind.record), key=lambda id: (id != failed_in, id in closed))
    answered, statuses = _probe(context, kind, in_order)
    # A 400 is about the marketplace that was named. A 403 may be about the whole lane.
    status = statuses.get(failed_in)
    if failed_in and (status == 400 or (answered and status == 403)):
        # The full sweep is what reopens a marketplace, so mark it before closing, in case we crash.
        sweep = WorkKey(lane.id, kind.sweeps[0], failed_in)
        context.store.work.mark(lane, [Mark(sweep, Cause.OPERATOR)])
        set_closed(context, failed_in, closed=True)
        raise MarketplaceClosed(failed_in)
    if answered or (status is None and set(statuses.values()) == {400}):
        return Blame.KEY
    if set(statuses.values()) <= REFUSALS:
        raise KindRefused(refusal(kind, max(filter(None, statuses.values()))))
    context.client.answered, context.outage = False, True
    context.client.pacer.back_off(kind.record.quota.last_resort.operation)
    return Blame.OUTAGE


def refusal(kind: AnyKind, status: int) -> str:
    return (
        f"Amazon refuses to show this seller's {kind.flat.plural} (HTTP {status}). Check that the "
        f"application has the {kind.role} role and that the token is this seller's."
    )


def set_closed(context: LaneContext, marketplace_id: str, *, closed: bool) -> None:
    """A concurrent job may overwrite this. The next failure or probe then sets it again."""
    kind = context.kind
    log.warning(
        "Marketplace closed" if closed else "Marketplace reopened",
        extra={"marketplace_id": marketplace_id, "kind": kind.record},
    )
    lane = context.store.lanes.get(context.lane.id) or context.lane
    field, entry = "closed_marketplace_ids", marketplace_id
    if not kind.essential:
        field, entry = "closed_for_kinds", f"{kind.record}:{marketplace_id}"
    entries = {*getattr(lane, field)} - {entry}
    if closed and marketplace_id in lane.marketplace_ids:
        entries.add(entry)
    change: dict[str, Any] = {field: tuple(sorted(entries))}
    context.store.lanes.change(lane.id, **change)
    context.lane = replace(context.lane, **change)


def _probe(
    context: LaneContext, kind: AnyKind, marketplace_ids: list[str]
) -> tuple[bool, dict[str, int | None]]:
    """Try marketplaces until one answers. Returns whether one did, and the failures' statuses."""
    statuses: dict[str, int | None] = {}
    stop_at = context.now() + PROBE_FOR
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
        if context.now() > stop_at:
            break
    return False, statuses
