"""Adding, pausing and resuming sellers."""

import re
from collections.abc import Iterable
from dataclasses import replace

from spapi_inbox.admin.filters import AnyOf, several
from spapi_inbox.admin.sellers.token_check import TokenCheck
from spapi_inbox.domain.lane import Lane, Status, lane_id
from spapi_inbox.domain.marketplaces import Marketplace, find_marketplace
from spapi_inbox.domain.sweeps import sweep_marks
from spapi_inbox.domain.work import AnyWorkType
from spapi_inbox.runtime.errors import BadInput, NotFound
from spapi_inbox.wiring.services import Services

SELLER_ID = re.compile(r"[A-Za-z0-9_.-]{1,64}")  # it becomes part of keys and of a secret's name


def add_seller(
    services: Services, seller_id: str, marketplaces: Iterable[str], refresh_token: str
) -> list[Lane]:
    """Register a seller and begin its import, without subscribing it."""
    wanted = parse_request(seller_id, marketplaces)
    lanes = list(register(services, seller_id, wanted, refresh_token))
    start_import(services, lanes)
    return lanes


def parse_request(seller_id: str, marketplaces: Iterable[str] | None) -> list[Marketplace] | None:
    if not SELLER_ID.fullmatch(seller_id):
        # The id is not quoted: it may be a token that was pasted in the wrong place.
        raise BadInput("That is not a seller id. One looks like A3TH9S8BH6GOGM.")
    if marketplaces is None:
        return None
    if wanted := list(map(find_marketplace, marketplaces)):
        return wanted
    raise BadInput("Name at least one marketplace, such as US, or leave the marketplaces out.")


def register(
    services: Services,
    seller_id: str,
    wanted: list[Marketplace] | None,
    refresh_token: str,
    code_digest: str | None = None,
) -> dict[Lane, list[str]]:
    """Check the token with Amazon, store it, and open the lanes or add to them.

    Returns each lane, with its earlier marketplaces that no token reads any more.
    """
    check, store = TokenCheck(services, seller_id, refresh_token), services.store
    by_region = check.discover() if wanted is None else check.confirm(wanted)
    unread = {region: check.check_replacement(region) for region in by_region}
    known = {lane.region: lane for lane in store.lanes.registered(seller_id)}
    lanes = {}
    for region, ids in by_region.items():
        now, old = services.clock.now(), known.get(region)
        digest = code_digest or (old.code_digest if old else None)
        # The same token is no new authorisation.
        same = old and store.secrets.refresh_token(old.id) == refresh_token
        authorised_at = old.authorised_at if old and same else now
        store.secrets.set_refresh_token(lane_id(seller_id, region), refresh_token)
        lane = store.lanes.register(seller_id, region, ids, now)
        store.lanes.change(lane.id, authorised_at=authorised_at, code_digest=digest)
        lanes[replace(lane, authorised_at=authorised_at, code_digest=digest)] = unread[region]
    for removal in store.removals.all(seller_id):
        if any(removal.is_undone_by(lane) for lane in lanes):
            store.removals.delete(removal)
    return lanes


def start_import(services: Services, lanes: Iterable[Lane]) -> None:
    for lane in lanes:
        start_sweeps(services, lane, *(each for kind in services.kinds_on for each in kind.sweeps))


def lanes_of(services: Services, seller_id: AnyOf) -> list[Lane]:
    """Some sellers' lanes, or every lane. An unknown seller is a mistake, not an empty answer."""
    read = services.store.lanes.registered
    if seller_id is None:
        return read()
    lanes = []
    for id in sorted(several(seller_id)):
        if not (found := read(possible_id(id))):
            raise unknown_seller(id)
        lanes += found
    return lanes


def possible_id(seller_id: str) -> str:
    """Other text is not looked up, as it may not fit a key, nor quoted, as it may be a token."""
    if seller_id and not SELLER_ID.fullmatch(seller_id):
        raise NotFound("That is not a registered seller's id. See `spapi-inbox sellers list`.")
    return seller_id


def unknown_seller(seller_id: str) -> NotFound:
    name = seller_id or '""'
    return NotFound(f"Seller {name} is not registered. See `spapi-inbox sellers list`.")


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
