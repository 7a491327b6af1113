"""The steps of removing a seller or some of its marketplaces. Only the lanes' stubs are left.

Every step can be repeated. `removals` puts them in order, and remembers how far they are.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from spapi_inbox.admin.sellers.oauth_codes import PendingTokens
from spapi_inbox.admin.sellers.removal_scope import scope_of
from spapi_inbox.admin.subscriptions.removal import unsubscribe_lane
from spapi_inbox.domain.lane import Lane, Status
from spapi_inbox.domain.removal import RemovalScope
from spapi_inbox.reconcile.kind import AnyKind
from spapi_inbox.reconcile.worker import TIME_TO_FINISH
from spapi_inbox.runtime.errors import Conflict
from spapi_inbox.store.erasure import Eraser, reset_followers
from spapi_inbox.store.holds import Held, Holds
from spapi_inbox.wiring.services import Services

SETTLE = 2  # seconds for writes in flight to land, and for the indexes to show them


class AddedAgain(Conflict):
    """What was being removed is registered again, so the removal is over."""


@dataclass(frozen=True)
class Removal:
    """What a removal would erase."""

    seller_id: str
    listings: int
    records: dict[str, int]  # of every kind, by its plural
    holds: int
    subscriptions: int


def plan_removal(
    services: Services, seller_id: str, marketplaces: Iterable[str] | None = None
) -> Removal:
    scope = scope_of(services, seller_id, marketplaces)
    records = {kind.flat.plural: _count_records(services, scope, kind) for kind in services.kinds}
    return Removal(
        seller_id,
        listings=records["listings"],
        records=records,
        holds=sum(1 for _ in _holds(services.store.holds, scope)),
        subscriptions=sum(
            len(services.store.subscriptions.of_lane(lane.id)) for lane in scope.closing
        ),
    )


def stop(services: Services, scope: RemovalScope) -> None:
    for lane in scope.closing:
        services.store.lanes.change(lane.id, status=Status.REMOVED, fault=None, fault_detail=None)
    for lane in scope.shrinking:
        services.store.lanes.remove_marketplaces(lane, scope.requested_ids, services.clock.now())
    # Only now: a code that is exchanged during the erasure is a new authorisation, and is kept.
    if scope.whole_seller:
        PendingTokens(services.store.secrets, scope.seller_id).clear()


def is_stopped(scope: RemovalScope) -> bool:
    return all(lane.status is Status.REMOVED for lane in scope.closing) and all(
        scope.requested_ids.isdisjoint(lane.marketplace_ids) for lane in scope.shrinking
    )


def unsubscribe(services: Services, scope: RemovalScope) -> list[str]:
    """Returns what failed."""
    return [failure for lane in scope.closing for failure in unsubscribe_lane(services, lane)]


def erase_once(
    services: Services, scope: RemovalScope, eraser: Eraser, since: float | None
) -> None:
    """One pass, or the rest of the one that `eraser` is in."""
    if not eraser.positions:
        services.clock.sleep(SETTLE)
        stop_if_added_again(services, scope)
        for lane in scope.closing:
            _close(services, lane)
    for lane in scope.lanes:
        eraser.erase_rows(scope, lane)
    eraser.erase_notifications(scope, since)
    eraser.once("holds", lambda: _erase_holds(services.store.holds, scope))
    eraser.erase_folders(scope)
    eraser.erase_log_entries(scope, since)


def wait_for_jobs(services: Services, scope: RemovalScope) -> None:
    """Shrinking lanes keep running, and a job that is under way can mark erased keys again."""
    jobs_end_at = services.clock.now() + TIME_TO_FINISH
    for lane in scope.shrinking:
        services.turns.wait_for_worker(lane.id, until=jobs_end_at)


def erase_leftovers(scope: RemovalScope, eraser: Eraser) -> None:
    """What no row leads to."""
    for lane in scope.shrinking:
        eraser.erase_replaced_bodies(scope, lane)


def stop_if_added_again(services: Services, scope: RemovalScope) -> None:
    if back := [
        lane
        for lane in services.store.lanes.registered(scope.seller_id)
        if scope.whole_seller or scope.marketplace_ids.intersection(lane.marketplace_ids)
    ]:
        reset_followers(services.store, back, services.clock.now())
        raise AddedAgain(
            f"Seller {scope.seller_id} was added again meanwhile, so erasure has stopped."
        )


def _count_records(services: Services, scope: RemovalScope, kind: AnyKind) -> int:
    by_marketplace = "marketplace_id" in kind.flat.key_fields
    return sum(
        each.state is not None
        for lane in scope.lanes
        for id in (
            (*lane.marketplace_ids, *lane.removed_marketplace_ids) if by_marketplace else [""]
        )
        if scope.covers(lane.id, id)
        for each in services.store.work.scan(kind.record, lane.id, id)
    )


def _close(services: Services, lane: Lane) -> None:
    services.turns.remove(lane.id)
    services.store.secrets.delete_refresh_token(lane.id)
    services.store.notices.clear(lane.id)


def _erase_holds(holds: Holds, scope: RemovalScope) -> int:
    """Returns how many of them call for another pass."""
    erased = 0
    for held in _holds(holds, scope):
        holds.delete(held.id)
        erased += 1
    # A shrinking lane stays subscribed, so its holds never stop coming.
    return 0 if scope.shrinking else erased


def _holds(holds: Holds, scope: RemovalScope) -> Iterator[Held]:
    of_seller = holds.all(scope.seller_id)
    return (held for held in of_seller if scope.covers_notification(held.notification))
