"""Asking Amazon where a refresh token can read, before the token is stored."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cached_property

from spapi_inbox.amazon.client import Client
from spapi_inbox.amazon.errors import CallFailed, LaneFault, Throttled
from spapi_inbox.amazon.sellers import participating_marketplaces
from spapi_inbox.domain.lane import Fault, Lane
from spapi_inbox.domain.marketplaces import MARKETPLACES, REGIONS, Marketplace
from spapi_inbox.kinds.listings.api import ListingsApi
from spapi_inbox.kinds.listings.listing import View
from spapi_inbox.runtime.errors import BadInput, Conflict, Unavailable
from spapi_inbox.wiring.services import Services

AUTHORISED_APART = "fe"  # a seller authorises JP, AU and SG one by one, each with its own token
TRIES = 4  # of a read that is throttled


def countries(ids: Iterable[str]) -> str:
    return ",".join(MARKETPLACES[id].country for id in ids)


class TokenCheck:
    def __init__(self, services: Services, seller_id: str, refresh_token: str) -> None:
        self._services = services
        self._seller_id = seller_id
        self._token = refresh_token
        self._lanes = {lane.region: lane for lane in services.store.lanes.registered(seller_id)}
        login = services.login(lambda: refresh_token)
        try:
            login.token()
        except LaneFault as fault:
            if fault.fault is Fault.TOKEN:
                raise BadInput("Amazon refuses this refresh token. Nothing was stored.") from None
            raise
        self._access = {each: self._new_access(services.client(each, login)) for each in REGIONS}

    def confirm(self, wanted: Sequence[Marketplace]) -> dict[str, list[str]]:
        """The marketplaces' ids by region. Raises if Amazon refuses one of them."""
        by_region = defaultdict(list)
        for marketplace in wanted:
            by_region[marketplace.region].append(marketplace.id)
        for region, ids in by_region.items():
            for id in ids:
                # If Amazon can't say just now, the import finds out, and health reports it.
                try:
                    self._require(self._access[region], id)
                except Unavailable as problem:
                    if isinstance(problem, LaneFault):
                        raise
        return by_region

    def discover(self) -> dict[str, list[str]]:
        """Where the token reads, by region, less the marketplaces that an operator removed."""
        found = zip(REGIONS, self._services.pool.map(self._readable, REGIONS), strict=True)
        if by_region := {region: ids for region, ids in found if ids}:
            return by_region
        if all(access.participating is None for access in self._access.values()):
            raise BadInput(
                "Amazon does not say where this token's seller sells. Name the marketplaces: "
                "a vendor, or an application without the role for the Sellers API, has to."
            )
        raise BadInput(
            f"This token reads the listings of {self._seller_id} in no marketplace that can be "
            "added. Check the seller id and the application's Product Listing role."
        )

    def check_replacement(self, region: str) -> list[str]:
        """Refuse a token that would lose a marketplace. Returns those that neither token reads."""
        if (lane := self._lanes.get(region)) is None:
            return []
        stored = self._services.store.secrets.refresh_token(lane.id)
        if stored == self._token:
            return []
        unread = [id for id in lane.marketplace_ids if self._access[region].refusal(id)]
        if lost := self._still_read(lane, stored, unread):
            raise Conflict(
                f"This token can't read {countries(lost)}, which the present token of {lane.id} "
                "reads, so that one was kept. A seller has one token in a region, and Amazon "
                "authorises JP, AU and SG apart: add each under its own seller id, or first run "
                f"`spapi-inbox sellers remove {lane.seller_id} --marketplaces {countries(lost)}`."
            )
        return unread

    def _still_read(self, lane: Lane, stored: str | None, ids: list[str]) -> list[str]:
        login = self._services.login(lambda: stored)
        present = self._new_access(self._services.client(lane.region, login))
        try:
            return [id for id in ids if not present.refusal(id)]
        except LaneFault as fault:
            if fault.fault is not Fault.TOKEN:
                raise
            return []

    def _readable(self, region: str) -> list[str]:
        access, lane = self._access[region], self._lanes.get(region)
        candidates = access.participating
        if candidates is None:
            if access.unanswered:
                raise access.unanswered
            candidates = set(lane.marketplace_ids if lane else ())
        removed = lane.removed_marketplace_ids if lane else ()
        return [
            id
            for id, marketplace in MARKETPLACES.items()
            if marketplace.region == region and id in candidates and id not in removed
            if not access.refusal(id)
        ]

    def _require(self, access: "_Access", id: str) -> None:
        country = MARKETPLACES[id].country
        if access.participating is not None and id not in access.participating:
            raise BadInput(f"Amazon says that this seller does not sell in {country}.")
        if refusal := access.refusal(id):
            raise BadInput(
                f"This token can't read the listings of {self._seller_id} in {country}. "
                "Check the seller id, the token's region and the application's Product "
                f"Listing role. {refusal}"
            )

    def _new_access(self, client: Client) -> "_Access":
        view = View.of(self._services.settings)
        return _Access(client, ListingsApi(client, self._seller_id, view))


class _Access:
    """What one token may read in one region."""

    def __init__(self, client: Client, listings: ListingsApi) -> None:
        self._client = client
        self._listings = listings
        self._read: set[str] = set()
        self.unanswered: Unavailable | None = None  # why `participating` is None, if not refused

    @cached_property
    def participating(self) -> set[str] | None:
        """None for another region's token, a vendor, or an application without the role."""
        try:
            return participating_marketplaces(self._client)
        except (CallFailed, Throttled) as failure:
            self.unanswered = failure if isinstance(failure, Unavailable) else None
            return None

    def refusal(self, id: str) -> CallFailed | None:
        """Why Amazon refuses a marketplace's listings. Raises Unavailable if it does not say."""
        # Only a read shows that the token is this seller's and has the Product Listing role.
        # One read then speaks for every marketplace that is authorised along with it.
        together = MARKETPLACES[id].region != AUTHORISED_APART
        if id in self._read or (together and self._read and id in (self.participating or ())):
            return None
        try:
            self._search(id)
        except CallFailed as failure:
            if not failure.permanent:
                raise
            return failure
        self._read.add(id)
        return None

    def _search(self, id: str) -> None:
        for tries_left in reversed(range(TRIES)):
            try:
                self._listings.search(id, pageSize=1)
            except Throttled:
                if not tries_left:
                    raise
            else:
                return
