"""What tests, benchmarks and the demo do to the simulated Amazon."""

import hashlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from spapi_inbox.domain.marketplaces import find_marketplace
from spapi_inbox.local.simulator import notifications
from spapi_inbox.local.simulator.catalogue import Catalogue
from spapi_inbox.local.simulator.documents import DATASETS, Issue, Listing
from spapi_inbox.local.simulator.faults import KINDS, Fault
from spapi_inbox.local.simulator.feeds import LISTINGS_FEED
from spapi_inbox.local.simulator.inventory_control import InventoryControl
from spapi_inbox.local.simulator.offer_control import OfferControl
from spapi_inbox.local.simulator.quotas import LISTINGS_OPERATIONS, Plan
from spapi_inbox.local.simulator.routes import ROUTES
from spapi_inbox.local.simulator.subscriptions import EVENTBRIDGE_ONLY
from spapi_inbox.local.simulator.wire import Json
from spapi_inbox.runtime.clock import DAY

_NOUNS = ("Desk Lamp", "Tea Kettle", "Wool Blanket", "Chef Knife", "Plant Pot", "Wall Clock")


class Simulator(InventoryControl, OfferControl):
    """Amazon, for one application. Marketplaces are given as ids or country codes.

    These options are also attributes, to change at any time:
    `latency`: seconds that each answer is in flight. `lag`: seconds until reads show a change.
    `sink`: called with each message that Amazon itself sends for a live subscription.
    `stamp_versions`: every change alters the stamp that `version_of` reads; turn it off to make
    documents differ only in what was edited.

    Further switches: `after_answer(call, response)`, `report_style`, `listings.shuffle`,
    `listings.unreadable`, `listings.misdated`, `quotas.enforced`, `quotas.application_rate`,
    `accounts.token_lifetime`, `accounts.accept_any_client` and `subscriptions.numeric_versions`.
    """

    @property
    def client_id(self) -> str:
        return self.accounts.client_id

    @property
    def client_secret(self) -> str:
        return self.accounts.secrets[-1]

    def add_seller(
        self, seller: str, marketplaces: Iterable[str] = ("US",), refresh_token: str | None = None
    ) -> str:
        """Returns a refresh token for the regions of these marketplaces. Call again for more."""
        with self._lock:
            ids = [find_marketplace(name).id for name in marketplaces]
            return self.accounts.add(seller, ids, refresh_token)

    def revoke(self, seller: str, revoked: bool = True) -> None:
        """The seller's refresh token gets invalid_grant, and its access tokens 403."""
        self.accounts.sellers[seller].revoked = revoked

    def reauthorize(self, seller: str) -> None:
        self.revoke(seller, False)

    def close_marketplace(self, seller: str, marketplace: str) -> None:
        """The seller leaves a marketplace: calls that name it get 400. Its listings are kept."""
        with self._lock:
            self.accounts.sellers[seller].marketplace_ids.remove(find_marketplace(marketplace).id)

    def reopen_marketplace(self, seller: str, marketplace: str) -> None:
        with self._lock:
            self.accounts.sellers[seller].marketplace_ids.append(find_marketplace(marketplace).id)

    def set_listing_role(self, seller: str, granted: bool) -> None:
        """Without the role, listings calls and listings subscriptions get a bare 403."""
        self.accounts.sellers[seller].has_listing_role = granted

    def expire_access_tokens(self) -> None:
        """End every access token now, ahead of the time that its holder was told."""
        with self._lock:
            self.accounts.expire_tokens()

    def expire_secret(self) -> None:
        """Tokens are still issued for the present secret, but SP-API answers them with 403."""
        self.accounts.expired_secrets.add(self.client_secret)

    def rotate_secret(self, secret: str | None = None, *, keep_old: bool = False) -> str:
        """Returns the new client secret. The old ones get invalid_client unless kept."""
        with self._lock:
            secret = secret or f"amzn1.oa2-cs.v1.{self._chance.getrandbits(128):032x}"
            self.accounts.secrets = [*(self.accounts.secrets if keep_old else ()), secret]
            return secret

    def set_quota(
        self,
        seller: str,
        rate: float,
        burst: float = 1,
        *,
        operations: Iterable[str] = LISTINGS_OPERATIONS,
        truthful: bool = True,
    ) -> None:
        """Give a seller another rate. Unless `truthful`, the header still gives the default."""
        for operation in operations:
            self.quotas.overrides[seller, _known(operation)] = Plan(rate, burst, truthful)

    def inject(
        self,
        kind: int | str,
        *,
        operation: str | None = None,
        seller: str | None = None,
        marketplace: str | None = None,
        sku: str | None = None,
        times: int | None = None,
        probability: float = 1.0,
    ) -> Fault:
        """Spoil the calls that match: `times` of them, or until the fault is cleared.

        `kind` is an HTTP status, or one of:
        "not_found": getListingsItem gives a false 404, and search omits the SKU (or everything).
        "stale": the version before the one that reads show, with its own lastUpdatedDate. A call
        that names a deleted listing gets its last version.
        "partial": only `summaries`. "no_summary": only an empty `summaries`.
        "timeout": the call takes effect but its answer never comes. "drop": the connection breaks.
        "not_json", "empty": a 200 whose body is HTML, or `{}`.
        "other_sku", "other_marketplace": the answer is about something that was not asked for.
        "bad_page_token": 400 for a good page token.

        "not_found", "stale" and "partial" also spoil getInventorySummaries, if it is named.
        Operations have Amazon's names. "token" and "download" are struck only when named.
        """
        if isinstance(kind, str) and kind not in KINDS:
            raise ValueError(f"Unknown fault {kind!r}. Use a status or one of {', '.join(KINDS)}.")
        where = seller, marketplace and find_marketplace(marketplace).id, sku
        fault = Fault(kind, operation and _known(operation), *where, times, probability)
        with self._lock:
            self._faults.append(fault)
        return fault

    def clear_faults(self) -> None:
        with self._lock:
            self._faults.clear()

    def seed_catalogue(
        self,
        seller: str,
        marketplace: str,
        skus: int | Iterable[str],
        *,
        size: int | tuple[int, int] = 0,
        **fields: Any,
    ) -> list[str]:
        """Add listings that have been there for a while: no lag, no notification. Returns SKUs.

        `skus` is the SKUs or their number. `size` is bytes of JSON, or a range to draw from.
        They are dated a second apart, from 30 days ago backwards, unless `updated_at` is given.
        """
        with self._lock:
            catalogue = self._catalogue(seller, marketplace)
            start, newest = len(catalogue.versions), self.clock.now() - 30 * DAY
            if isinstance(skus, int):
                skus = (f"SKU-{number:06}" for number in range(start, start + skus))
            names = list(skus)
            catalogue.drop_indexes()
            for age, sku in enumerate(names, start):
                drawn = size if isinstance(size, int) else self._chance.randint(*size)
                usual: Json = {"size": drawn, "updated_at": newest - age}
                self.create(seller, marketplace, sku, lag=0, **(usual | fields))
            return names

    def create(
        self,
        seller: str,
        marketplace: str,
        sku: str,
        *,
        lag: float | None = None,
        notify: bool = False,
        **fields: Any,
    ) -> Listing:
        """Add a listing, or bring a deleted one back as new. Options are those of `edit`."""
        with self._lock:
            catalogue = self._catalogue(seller, marketplace)
            versions, now = catalogue.versions.get(sku, ()), self.clock.now()
            if versions and not versions[-1].deleted:
                raise ValueError(f"{seller} already lists {sku!r} in {marketplace}.")
            digest = hashlib.blake2s(f"{seller} {sku}".encode(), digest_size=4).hexdigest().upper()
            usual = {
                "asin": f"B0{digest}",
                "title": f"{_NOUNS[int(digest, 16) % len(_NOUNS)]} {digest[:4]}",
                "created_at": fields.get("updated_at", now),
                "updated_at": now,
            }
            where = seller, find_marketplace(marketplace).id, sku
            listing = Listing(
                *where, len(versions) + 1, self.stamp_versions, now, **_tidy(usual | fields)
            )
            catalogue.add(listing, self.lag if lag is None else lag)
        return self._announce(listing) if notify else listing

    def edit(
        self,
        seller: str,
        marketplace: str,
        sku: str,
        *,
        touch: bool | None = None,
        lag: float | None = None,
        notify: bool = False,
        **fields: Any,
    ) -> Listing:
        """Make a new version with these `Listing` fields: buyable, issues, price, quantity, ...

        `touch` says whether lastUpdatedDate moves; by default it does unless only issues change.
        `lag` overrides the simulator's. `notify` sends what Amazon would send to the sink.
        """
        if touch is None:
            touch = fields.keys() != {"issues"}
        with self._lock:
            before, now = self.listing(seller, marketplace, sku), self.clock.now()
            fields = _tidy({"updated_at": now} | fields if touch else fields)
            listing = replace(before, version=before.version + 1, changed_at=now, **fields)
            self._catalogue(seller, marketplace).add(listing, self.lag if lag is None else lag)
        return self._announce(listing) if notify else listing

    def delete(self, seller: str, marketplace: str, sku: str, **options: Any) -> Listing:
        return self.edit(seller, marketplace, sku, deleted=True, **options)

    def restore(self, seller: str, marketplace: str, sku: str, **options: Any) -> Listing:
        """Bring a deleted listing back as it was."""
        return self.edit(seller, marketplace, sku, deleted=False, **options)

    def listing(self, seller: str, marketplace: str, sku: str) -> Listing:
        """The newest version, whether or not reads show it yet."""
        return self.history(seller, marketplace, sku)[-1]

    def history(self, seller: str, marketplace: str, sku: str) -> list[Listing]:
        """Every version, oldest first, deletions included."""
        with self._lock:
            return list(self._catalogue(seller, marketplace).versions[sku])

    def truth(
        self, seller: str, marketplace: str, datasets: Sequence[str] = DATASETS
    ) -> dict[str, Json]:
        """The newest document of each listing that is not deleted, by SKU, never shuffled."""
        with self._lock:
            listings = self._catalogue(seller, marketplace).current()
        return {listing.sku: listing.document(datasets) for listing in listings}

    def notification(
        self,
        listing: Listing,
        type_: str = notifications.STATUS,
        *,
        channel: str | None = None,
        happened_at: float | None = None,
    ) -> Json:
        """One notification about a version of a listing, not sent. See `message`."""
        payload = notifications.listing_payload(type_, self._before(listing), listing)
        when = listing.changed_at if happened_at is None else happened_at
        where = listing.seller_id, listing.marketplace_id
        return self.message(type_, payload, *where, channel=channel, happened_at=when)

    def notifications_for(self, listing: Listing, *, channel: str | None = None) -> list[Json]:
        """All that Amazon would send about the change that made this version: often nothing."""
        types = notifications.types_for(self._before(listing), listing)
        return [self.notification(listing, type_, channel=channel) for type_ in types]

    def finish_feed(
        self,
        seller: str,
        marketplace: str,
        *,
        issues: Mapping[str | None, Issue] | None = None,
        accepted: Sequence[str] = (),
        status: str = "DONE",
        feed_type: str = LISTINGS_FEED,
        content: bytes | None = None,
        gzip: bool = True,
    ) -> Json:
        """Make a finished feed. Returns its notification, which the sink gets too if subscribed.

        `issues` is by SKU, with None for the whole feed. `content` replaces the result document.
        """
        where = seller, find_marketplace(marketplace).id
        with self._lock:
            feed = self._feeds.finish(
                *where,
                self.clock.now(),
                feed_type=feed_type,
                status=status,
                accepted=accepted,
                issues=issues or {},
                content=content,
                compress=gzip,
            )
            payload = notifications.finished_payload("feed", seller, feed)
            messages = self._for_subscribers(notifications.FEED, payload, *where)
        self.send(messages)
        return messages[-1] if messages else self.message(notifications.FEED, payload, *where)

    def subscribe(
        self,
        seller: str,
        type_: str,
        *,
        region: str | None = None,
        version: str | None = None,
        resource: Json | None = None,
    ) -> str:
        """Subscribe without the API, even to a retired version. Returns the subscription id.

        `resource` is a destination's resourceSpecification, such as someone else's queue.
        """
        queue = {"sqs": {"arn": "arn:aws:sqs:us-east-1:000000000000:simulator"}}
        bus = {"eventBridge": notifications.AWS_ACCOUNT}
        resource = resource or (bus if type_ in EVENTBRIDGE_ONLY else queue)
        version = version or notifications.payload_version(type_)
        with self._lock:
            destination = self.subscriptions.destination_for(region, resource)
            return self.subscriptions.add(seller, region, type_, version, destination, {}).id

    def _catalogue(self, seller: str, marketplace: str) -> Catalogue:
        marketplace_id = find_marketplace(marketplace).id
        account = self.accounts.sellers.get(seller)
        sells = account is not None and marketplace_id in account.marketplace_ids
        if not sells and (seller, marketplace_id) not in self._catalogues:
            raise ValueError(f"{seller} does not sell in {marketplace}. Call add_seller first.")
        return self._catalogues[seller, marketplace_id]

    def _before(self, listing: Listing) -> Listing | None:
        versions = self._catalogues[listing.seller_id, listing.marketplace_id].versions[listing.sku]
        return versions[listing.version - 2] if listing.version > 1 else None

    def _announce(self, listing: Listing) -> Listing:
        messages, where = [], (listing.seller_id, listing.marketplace_id)
        with self._lock:
            before = self._before(listing)
            for type_ in notifications.types_for(before, listing):
                payload = notifications.listing_payload(type_, before, listing)
                messages += self._for_subscribers(type_, payload, *where)
        self.send(messages)
        return listing


def _known(operation: str) -> str:
    if operation not in ROUTES:
        raise ValueError(f"Unknown operation {operation!r}. Use one of {', '.join(ROUTES)}.")
    return operation


def _tidy(fields: Mapping[str, Any]) -> dict[str, Any]:
    """Times are kept to the millisecond that documents show, so that filters match them."""
    tidy = dict(fields)
    for name in fields.keys() & {"created_at", "updated_at"}:
        tidy[name] = round(fields[name], 3)
    if "issues" in fields:
        tidy["issues"] = tuple(fields["issues"])
    return tidy
