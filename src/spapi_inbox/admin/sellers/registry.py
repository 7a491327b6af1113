"""Adding, pausing and resuming sellers."""

import re
from collections import defaultdict
from collections.abc import Iterable

from spapi_inbox.admin.filters import AnyOf, several
from spapi_inbox.admin.listings.access import check_access
from spapi_inbox.amazon.errors import CallFailed, LaneFault, Throttled
from spapi_inbox.amazon.sellers import participating_marketplaces
from spapi_inbox.domain.lane import Fault, Lane, Status, lane_id
from spapi_inbox.domain.marketplaces import Marketplace, find_marketplace
from spapi_inbox.domain.sweeps import sweep_marks
from spapi_inbox.domain.work import AnyWorkType
from spapi_inbox.runtime.errors import BadInput, NotFound, Problem
from spapi_inbox.wiring.services import Services

SELLER_ID = re.compile(r"[A-Za-z0-9_.-]{1,64}")  # it becomes part of keys and of a secret's name


def add_seller(
    services: Services, seller_id: str, marketplaces: Iterable[str], refresh_token: str
) -> list[Lane]:
    """Check the token with Amazon, register the seller, and begin the import.

    Run it again to replace the token or to add marketplaces.
    """
    if not SELLER_ID.fullmatch(seller_id):
        raise BadInput(f"{seller_id!r} is not a seller id. One looks like A3TH9S8BH6GOGM.")
    if not refresh_token:
        raise BadInput("The refresh token is empty.")
    by_region = defaultdict(list)
    for marketplace in map(find_marketplace, marketplaces):
        by_region[marketplace.region].append(marketplace)
    if not by_region:
        raise BadInput("Name at least one marketplace, such as US.")
    for region, wanted in by_region.items():
        _check_with_amazon(services, seller_id, region, wanted, refresh_token)

    lanes = []
    for region, wanted in by_region.items():
        ids = [marketplace.id for marketplace in wanted]
        services.store.secrets.set_refresh_token(lane_id(seller_id, region), refresh_token)
        lanes.append(services.store.lanes.register(seller_id, region, ids, services.clock.now()))
        start_sweeps(
            services, lanes[-1], *(each for kind in services.kinds for each in kind.sweeps)
        )
    return lanes


def lanes_of(services: Services, seller_id: AnyOf, *, removed_too: bool = False) -> list[Lane]:
    """Some sellers' lanes, or every lane. An unknown seller is a mistake, not an empty answer."""
    read = services.store.lanes.all if removed_too else services.store.lanes.registered
    if seller_id is None:
        return read()
    lanes = []
    for id in sorted(several(seller_id)):
        if not (found := read(id)):
            name = id or '""'
            raise NotFound(f"Seller {name} is not registered. See `spapi-inbox sellers list`.")
        lanes += found
    return lanes


def start_sweeps(services: Services, lane: Lane, *sweeps: AnyWorkType) -> None:
    services.turns.mark_and_wake(lane, sweep_marks(lane, *sweeps))


def pause(services: Services, lane: Lane) -> None:
    """Stop reading. Notifications are still recorded, and their work waits."""
    services.store.lanes.change(lane.id, status=Status.PAUSED)


def resume(services: Services, lane: Lane) -> None:
    services.store.lanes.change(lane.id, status=Status.ACTIVE)
    try_again(services, lane)


def try_again(services: Services, lane: Lane) -> None:
    """Cut short a lane's wait for its next probe."""
    services.store.lanes.change(lane.id, resume_at=None, pace=None, retried_at=services.clock.now())
    services.turns.wake(lane.id)


def _check_with_amazon(
    services: Services, seller_id: str, region: str, wanted: list[Marketplace], refresh_token: str
) -> None:
    client = services.client(region, services.login(lambda: refresh_token))
    try:
        participating = participating_marketplaces(client)
    except LaneFault as fault:
        if fault.fault is Fault.TOKEN:
            raise Problem("Amazon refuses this refresh token. Nothing was stored.") from None
        raise
    except (CallFailed, Throttled):
        participating = None  # vendors, and applications without its role, can't ask
    for marketplace in wanted:
        if participating is not None and marketplace.id not in participating:
            raise Problem(f"Amazon says that this seller does not sell in {marketplace.country}.")
    # Only a read shows that the token is this seller's and has the Product Listing role.
    for marketplace in wanted if participating is None else wanted[:1]:
        try:
            check_access(client, services.settings, seller_id, marketplace.id)
        except CallFailed as failure:
            if failure.permanent:
                raise Problem(
                    f"This token can't read the listings of {seller_id} in {marketplace.country}. "
                    "Check the seller id, the token's region and the application's Product "
                    f"Listing role. {failure}"
                ) from None
