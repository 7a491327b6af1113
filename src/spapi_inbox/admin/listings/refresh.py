"""Reads that an operator asks for. They only mark: the reconciler stays the one writer."""

from collections.abc import Iterable
from itertools import groupby

from spapi_inbox.admin.filters import AnyOf, several
from spapi_inbox.admin.listings.selection import Filters, Selection
from spapi_inbox.domain.lane import Lane, Status, seller_of
from spapi_inbox.domain.record import State
from spapi_inbox.domain.work import Cause, Mark, WorkKey
from spapi_inbox.reconcile.worker import CHECK_EVERY
from spapi_inbox.runtime.batching import chunks
from spapi_inbox.runtime.errors import Problem
from spapi_inbox.wiring.services import Services

MARKS_PER_WAKE = 500


def keys_to_refresh(services: Services, filters: Filters) -> Iterable[WorkKey]:
    """What matches. A SKU that we don't know is asked for wherever its seller sells."""
    selection = Selection(services, filters)
    keys = (work.key for work in selection.works())
    skus = several(filters.get("sku"))
    given = {name for name, value in filters.items() if value not in (None, False)}
    if not skus or not given <= {"sku", "seller_id", "marketplace"}:
        return keys
    known = list(keys)
    unknown = set(skus).difference(key.name for key in known)
    if unknown and len(set(map(seller_of, selection.lanes))) > 1:
        raise Problem(
            f"No seller has a listing {min(unknown)!r}. Name the seller to ask Amazon for it."
        )
    return sorted(known + selection.keys_of(unknown))


def refresh(services: Services, keys: Iterable[WorkKey]) -> int:
    """Have keys read ahead of any sweep. Returns how many were marked."""
    marked = 0
    for lane_id, of_lane in groupby(keys, key=lambda key: key.lane):
        lane = services.store.lanes.get(lane_id)
        if lane and lane.status is not Status.REMOVED:
            marked += _mark(services, lane, of_lane)
    return marked


def confirm_deleted(services: Services, seller_id: AnyOf, missing_before: float) -> int:
    """Let a wave of missing listings be deleted. Each still needs a second 404 from Amazon."""
    selection = Selection(services, {"seller_id": seller_id, "state": State.MISSING})
    marked = 0
    for lane_id, works in groupby(selection.works(), key=lambda work: work.key.lane):
        lane = selection.lanes[lane_id]
        confirmed_at = max(missing_before, lane.deletions_confirmed_at)
        services.store.lanes.change(lane.id, deletions_confirmed_at=confirmed_at)
        services.clock.sleep(CHECK_EVERY)  # a running worker must see that before the marks
        keys = (work.key for work in works if (work.missing_since or 0) <= confirmed_at)
        marked += _mark(services, lane, keys)
    return marked


def _mark(services: Services, lane: Lane, keys: Iterable[WorkKey]) -> int:
    marked = 0
    for chunk in chunks(keys, MARKS_PER_WAKE):
        services.store.work.mark(lane, [Mark(key, Cause.OPERATOR) for key in chunk])
        if lane.may_run(services.clock.now()):
            services.turns.wake(lane.id)
        marked += len(chunk)
    return marked
