"""Working out what a removal covers from the seller and marketplaces that an operator gives."""

from collections.abc import Iterable

from spapi_inbox.admin.sellers.oauth_codes import PendingTokens
from spapi_inbox.admin.sellers.registry import possible_id, unknown_seller
from spapi_inbox.domain.lane import Status
from spapi_inbox.domain.marketplaces import MARKETPLACES, find_marketplace
from spapi_inbox.domain.removal import RemovalScope
from spapi_inbox.runtime.errors import BadInput, NotFound
from spapi_inbox.wiring.services import Services


def scope_of(
    services: Services, seller_id: str, marketplaces: Iterable[str] | None
) -> RemovalScope:
    """Marketplaces that were already removed are accepted, so that a removal can be repeated."""
    store = services.store
    lanes = store.lanes.all(possible_id(seller_id))
    # A seller that failed to be added may have left the token of its OAuth code.
    pending = PendingTokens(store.secrets, seller_id)
    if not (lanes or store.removals.all(seller_id) or pending.read()):
        raise unknown_seller(seller_id)
    if marketplaces is None:
        return RemovalScope(seller_id, whole_seller=True, closing=tuple(lanes))
    requested = frozenset(find_marketplace(name).id for name in marketplaces)
    if not requested:
        raise BadInput("Name at least one marketplace to remove, such as CA. Nothing was erased.")
    known = {lane: {*lane.marketplace_ids, *lane.removed_marketplace_ids} for lane in lanes}
    if unknown := requested.difference(*known.values()):
        countries = ", ".join(sorted(MARKETPLACES[id].country for id in unknown))
        raise NotFound(
            f"Marketplace {countries} is not registered for {seller_id}. Nothing was erased."
        )
    staying = [
        lane
        for lane in lanes
        if lane.status is not Status.REMOVED and not requested.issuperset(lane.marketplace_ids)
    ]
    if not staying:
        return RemovalScope(seller_id, whole_seller=True, closing=tuple(lanes))
    touched = [lane for lane in lanes if requested & known[lane]]
    return RemovalScope(
        seller_id,
        whole_seller=False,
        closing=tuple(lane for lane in touched if lane not in staying),
        shrinking=tuple(lane for lane in touched if lane in staying),
        requested_ids=requested,
    )
