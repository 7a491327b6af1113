"""Sellers as an operator sees them: with their reauthorisation, and any unfinished removal."""

from dataclasses import dataclass
from typing import Literal

from spapi_inbox.admin.api_record import Time, optional_time
from spapi_inbox.admin.filters import AnyOf, several
from spapi_inbox.admin.records import Seller
from spapi_inbox.admin.sellers.registry import possible_id, unknown_seller
from spapi_inbox.domain.lane import Lane, Status
from spapi_inbox.settings import Settings
from spapi_inbox.store.removals import PendingRemoval
from spapi_inbox.wiring.services import Services


@dataclass(frozen=True)
class SellerDetail(Seller):
    """A seller in one SP-API region, with what an operator must know of it."""

    reauthorise_by: Time | None  # a public application's yearly deadline
    removal: Literal["running", "stuck"] | None  # while any of its data waits to be erased
    removal_detail: str | None


def sellers(services: Services, seller_id: AnyOf) -> list[SellerDetail]:
    """A removed lane is listed until it is erased. An unknown seller raises NotFound."""
    found = []
    for id in [None] if seller_id is None else sorted(map(possible_id, several(seller_id))):
        removals = services.store.removals.all(id)
        listed = [
            describe(lane, services.settings, removals, services.clock.now())
            for lane in services.store.lanes.all(id)
            if lane.status is not Status.REMOVED or any(each.concerns(lane) for each in removals)
        ]
        if id is not None and not listed:
            raise unknown_seller(id)
        found += listed
    return found


def describe(
    lane: Lane, settings: Settings, removals: list[PendingRemoval], now: float
) -> SellerDetail:
    own = [each for each in removals if each.concerns(lane)]
    stuck = any(each.is_stuck(now) for each in own)
    return SellerDetail(
        **vars(Seller.of(lane)),
        reauthorise_by=optional_time(lane.reauthorise_by(public=settings.public_application)),
        removal="stuck" if stuck else "running" if own else None,
        removal_detail=" ".join(each.describe(now) for each in own) or None,
    )
