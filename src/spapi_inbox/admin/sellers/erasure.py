"""Removing a seller or some of its marketplaces: stop, unsubscribe, erase all but the lanes' stubs.

Every step can be repeated, so a removal that was interrupted is finished by running it again.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from spapi_inbox.admin.sellers.removal_scope import scope_of
from spapi_inbox.admin.subscriptions.removal import unsubscribe_lane
from spapi_inbox.domain.lane import Lane, Status
from spapi_inbox.domain.removal import RemovalScope
from spapi_inbox.ingest.routing import LANES_CACHED_FOR
from spapi_inbox.kinds.listings.work import LISTING
from spapi_inbox.reconcile.worker import TIME_TO_FINISH
from spapi_inbox.runtime.clock import MINUTE
from spapi_inbox.runtime.errors import Problem
from spapi_inbox.store.erasure import Eraser
from spapi_inbox.store.holds import Held, Holds
from spapi_inbox.wiring.services import Services

SETTLE = 2  # seconds for writes in flight to land, and for the indexes to show them
MAX_PASSES = 6
CLOCK_SKEW = 15 * MINUTE  # between this machine and the functions that date the inbox


@dataclass(frozen=True)
class Removal:
    """What a removal would erase."""

    seller_id: str
    listings: int
    holds: int
    subscriptions: int


def plan_removal(
    services: Services, seller_id: str, marketplaces: Iterable[str] | None = None
) -> Removal:
    scope = scope_of(services, seller_id, marketplaces)
    return Removal(
        seller_id,
        listings=sum(
            each.state is not None
            for lane in scope.lanes
            for id in (*lane.marketplace_ids, *lane.removed_marketplace_ids)
            if lane in scope.closing or id in scope.requested_ids
            for each in services.store.work.scan(LISTING, lane.id, id)
        ),
        holds=sum(1 for _ in _holds(services.store.holds, scope)),
        subscriptions=sum(
            len(services.store.subscriptions.of_lane(lane.id)) for lane in scope.closing
        ),
    )


def remove_seller(
    services: Services, seller_id: str, marketplaces: Iterable[str] | None = None
) -> list[str]:
    """Returns what failed. A subscription that Amazon still has keeps its row, for the rerun."""
    scope = scope_of(services, seller_id, marketplaces)
    closed_at = services.clock.now()
    for lane in scope.closing:
        services.store.lanes.change(lane.id, status=Status.REMOVED, fault=None, fault_detail=None)
    for lane in scope.shrinking:
        services.store.lanes.remove_marketplaces(lane, scope.requested_ids, closed_at)
    failures = _unsubscribe(services, scope.closing)

    eraser = Eraser(services.store, services.pool)
    services.clock.sleep(LANES_CACHED_FOR)
    for number in range(MAX_PASSES):
        services.clock.sleep(SETTLE)
        _stop_if_added_again(services, scope)
        for lane in scope.closing:
            _close(services, lane)
        erased = sum(eraser.erase_rows(scope, lane) for lane in scope.lanes)
        # The inbox's index holds every seller's entries, so only the first pass reads all of it.
        erased += eraser.erase_notifications(scope, closed_at - CLOCK_SKEW if number else None)
        erased += _erase_holds(services.store.holds, scope)
        eraser.erase_folders(scope)
        if not erased:
            for lane in scope.shrinking:
                eraser.erase_replaced_bodies(scope, lane)
            # Unsubscribe again: a lagging index may have hidden a subscription the first time.
            return failures or _unsubscribe(services, scope.closing)
        if number == 0:
            # Shrinking lanes keep running, and a job that is under way can mark erased keys again.
            jobs_end_at = services.clock.now() + TIME_TO_FINISH
            for lane in scope.shrinking:
                services.turns.wait_for_worker(lane.id, until=jobs_end_at)
    return [*failures, "Its notifications keep arriving, and the newest are kept as holds."]


def _stop_if_added_again(services: Services, scope: RemovalScope) -> None:
    for lane in services.store.lanes.registered(scope.seller_id):
        if scope.whole_seller or scope.marketplace_ids.intersection(lane.marketplace_ids):
            raise Problem(
                f"Seller {scope.seller_id} was added again meanwhile, so erasure has stopped."
            )


def _unsubscribe(services: Services, lanes: Iterable[Lane]) -> list[str]:
    return [failure for lane in lanes for failure in unsubscribe_lane(services, lane)]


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
