"""`Inbox`: every query and action on one deployment. Commands and console are built on it.

The logic of each topic is in a module of its own. `Inbox` only hands each what it needs.
"""

from collections.abc import Iterable, Iterator, Mapping
from datetime import datetime
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Self, Unpack

from spapi_inbox.admin.changes.cursor import log_id
from spapi_inbox.admin.changes.page import ChangePage, RecordChange
from spapi_inbox.admin.changes.publisher_lag import PublisherLag
from spapi_inbox.admin.changes.reader import DEFAULT_LIMIT, ChangeReader
from spapi_inbox.admin.copies import Copies
from spapi_inbox.admin.deployment import Deployment, find_deployment, operator_clients
from spapi_inbox.admin.doctor import HopCheck, examine
from spapi_inbox.admin.feeds.queries import Feeds
from spapi_inbox.admin.filters import AnyOf
from spapi_inbox.admin.listings.lookup import key_of, only_match
from spapi_inbox.admin.listings.refresh import MissingCount, Refresher
from spapi_inbox.admin.listings.selection import Filters
from spapi_inbox.admin.listings.sweeps import Sweeps
from spapi_inbox.admin.paging import Page as Page
from spapi_inbox.admin.queries.found import Tally
from spapi_inbox.admin.queries.queries import Queries
from spapi_inbox.admin.queries.registry import spec_of
from spapi_inbox.admin.queries.selection import Selection
from spapi_inbox.admin.records import Listing, ListingPage, SweepStatus
from spapi_inbox.admin.records import Seller as Seller
from spapi_inbox.admin.sellers import erasure, registry, removals, status
from spapi_inbox.admin.sellers.onboarding import AddedSeller, onboard
from spapi_inbox.admin.sellers.status import SellerDetail
from spapi_inbox.admin.setup.credentials import check_credentials, set_credentials
from spapi_inbox.admin.stack_name import choose_stack, find_settings
from spapi_inbox.admin.subscriptions.operations import Subscriptions
from spapi_inbox.admin.triage.dead_letters import DeadLetters
from spapi_inbox.admin.triage.failed_work import FailedWork
from spapi_inbox.admin.triage.health import HealthPoint, HealthReport
from spapi_inbox.admin.triage.holds import HeldNotifications
from spapi_inbox.admin.triage.notifications import Notifications
from spapi_inbox.admin.triage.replay import Replayed, Replayer, Tracker
from spapi_inbox.events import ListingChanged
from spapi_inbox.notifications.files import SavedMessage
from spapi_inbox.runtime.errors import NotFound
from spapi_inbox.settings import Settings
from spapi_inbox.store.secrets import Credentials
from spapi_inbox.wiring import health
from spapi_inbox.wiring.ingest import new_ingest, new_router
from spapi_inbox.wiring.publish import log_changes, publish
from spapi_inbox.wiring.services import Services

if TYPE_CHECKING:
    import boto3


class Inbox:
    """One deployment. A mistake, such as an unknown seller, raises `Problem`.

    >>> inbox = Inbox.connect()
    >>> for listing in inbox.listings(marketplace="US", not_buyable=True):
    ...     print(listing.sku, listing.read_at)
    """

    def __init__(self, services: Services, outputs: Mapping[str, str] | None = None) -> None:
        self._services = services
        self._outputs = dict(outputs or {})  # the stack's: `subscriptions` and `doctor` need them

    @classmethod
    def of(cls, deployment: Deployment) -> Self:
        return cls(deployment.services, deployment.outputs)

    @classmethod
    def connect(
        cls,
        stack: str | None = None,
        session: "boto3.Session | None" = None,
        *,
        config: str | Path | None = None,
    ) -> Self:
        """Find a deployment as the commands do. `stack` and `config` are --stack and --config."""
        stack = choose_stack(stack, lambda: find_settings(None if config is None else Path(config)))
        return cls.of(find_deployment(stack, operator_clients(session)))

    @property
    def name(self) -> str:
        return self._services.environment.name

    # Triage

    @cached_property
    def notifications(self) -> Notifications:
        services = self._services
        days = services.settings.inbox_retention_days
        router = partial(new_router, services)
        return Notifications(services.store, services.turns, services.clock, router, days)

    @cached_property
    def holds(self) -> HeldNotifications:
        services = self._services
        ingest = partial(new_ingest, services)
        return HeldNotifications(services.store.holds, services.turns, ingest)

    @cached_property
    def dead_letters(self) -> DeadLetters:
        services = self._services
        return DeadLetters(
            services.aws("sqs"),
            services.environment,
            services.store.unpublished,
            partial(publish, services),
            partial(log_changes, services),
            partial(health.count_queues, services),
        )

    @cached_property
    def failed_work(self) -> FailedWork:
        return FailedWork(self._services.store.work, self._services.clock)

    def replay(self, messages: Iterable[SavedMessage], *, track: Tracker = iter) -> Replayed:
        """Send saved messages to the queue, as if Amazon had."""
        services = self._services
        sqs, url = services.aws("sqs"), services.environment.queue_url
        return Replayer(sqs, url, services.clock, services.pool).replay(messages, track)

    def health(self) -> HealthReport:
        """Whether the copy can be trusted, and if not, why not."""
        return HealthReport.of(health.check(self._services))

    def health_series(self, minutes: int) -> list[HealthPoint]:
        """One point for each recent minute in which the schedule ran, oldest first."""
        return list(map(HealthPoint.of, health.series(self._services, minutes)))

    # Records of any kind

    def records(self, plural: str) -> Queries:
        """The queries on one kind of record, such as "listings"."""
        services = self._services
        kinds = {kind.flat.plural: kind for kind in services.kinds}
        if plural not in kinds:
            raise NotFound(f"This deployment keeps no {plural}. It keeps {', '.join(kinds)}.")
        spec, find_lanes = spec_of(kinds[plural]), partial(registry.lanes_of, services)
        return Queries(
            spec, services.store, services.pool, find_lanes, services.clock, services.kinds_on
        )

    def refresh_part(
        self, plural: str, filters: Mapping[str, object], after: str | None = None
    ) -> Tally:
        """Have some of the matches read again, in bounded time. Go on until `next` is None."""
        return self._refresher.refresh_part(self.records(plural).select(filters), after)

    # Listings

    def listing(
        self, sku: str, *, seller_id: AnyOf = None, marketplace: AnyOf = None
    ) -> Listing | None:
        """One listing, or None. If several have this SKU, name the seller and marketplace."""
        return only_match(self.listings(sku=sku, seller_id=seller_id, marketplace=marketplace), sku)

    def listings(self, **filters: Unpack[Filters]) -> Iterator[Listing]:
        """Stream the listings that match, by seller, marketplace and SKU."""
        return map(Listing.of, self._select(filters).all())

    def find_listings(self, **filters: Unpack[Filters]) -> list[Listing]:
        """The listings of each `sku`. If one has none, `NotFound` says why."""
        return list(map(Listing.of, self.records("listings").find(filters)))

    def listings_page(
        self, after: str | None = None, *, limit: int = 100, **filters: Unpack[Filters]
    ) -> ListingPage:
        """A page of `listings` in bounded time. It may be short or empty, and still have `next`."""
        return ListingPage.of(self._select(filters).page(after, limit))

    def first_listings(self, size: int = 50, **filters: Unpack[Filters]) -> ListingPage:
        """The start of `listings`. It looks as far as it must to fill the page."""
        return ListingPage.of(self._select(filters).first(size))

    def count_listings(self, **filters: Unpack[Filters]) -> int:
        return self._select(filters).count()

    @property
    def history_retention_days(self) -> int:
        return self._services.settings.history_retention_days

    def history(self, listing: Listing) -> Iterator[ListingChanged]:
        """The changes published within `history_retention_days`, newest first."""
        return map(ListingChanged.model_validate, self.records("listings").history(key_of(listing)))

    def refresh(self, *, dry_run: bool = False, **filters: Unpack[Filters]) -> int:
        """Have the listings that match read again. Returns how many, without waiting for it."""
        return self._refresher.count(filters) if dry_run else self._refresher.refresh(filters)

    def count_missing(self, seller_id: AnyOf = None) -> MissingCount:
        """How many listings `confirm_deleted` would confirm now."""
        return self._refresher.count_missing(seller_id)

    def confirm_deleted(
        self, seller_id: AnyOf = None, *, missing_before: datetime | None = None
    ) -> int:
        """Let missing listings be deleted if Amazon still lacks them. Returns how many."""
        return self._refresher.confirm_deleted(seller_id, missing_before)

    def _select(self, filters: Filters) -> Selection:
        return self.records("listings").select(filters)

    @cached_property
    def _refresher(self) -> Refresher:
        services = self._services
        return Refresher(self._select, services.store.lanes, services.turns, services.clock)

    # The change log

    def changes(self, after: str | None = None, *, limit: int = DEFAULT_LIMIT) -> ChangePage:
        """What changed after a cursor. With none, the pages first hold every seller and record.

        Raises `CursorExpired` if the log can no longer go on from that cursor.
        """
        return self._change_reader.page(after, limit)

    def changes_with_lag(self, after: str | None = None) -> ChangePage:
        """The same, with the publisher's own lag counted in `behind`. It costs two more reads."""
        return self._publisher_lag.added_to(self.changes(after))

    def follow(self, after: str | None = None) -> Iterator[RecordChange]:
        """The items of `changes`, page after page. At the head of the log it waits for more."""
        return (change for page in self.change_pages(after, follow=True) for change in page.items)

    def change_pages(
        self, after: str | None = None, *, follow: bool = False
    ) -> Iterator[ChangePage]:
        """The pages of `changes` up to the head of the log or, with `follow`, for ever."""
        return self._change_reader.pages(after, follow=follow)

    @property
    def change_log_id(self) -> str:
        """The same for the life of the deployment, and different for every other."""
        return log_id(self._services.environment)

    @cached_property
    def _publisher_lag(self) -> PublisherLag:
        return PublisherLag(self._services.store, self._services.clock)

    @cached_property
    def _change_reader(self) -> ChangeReader:
        services, store = self._services, self._services.store
        copies = Copies(store.records, services.kinds)
        return ChangeReader(self.change_log_id, store, copies, services.clock, services.pool)

    # Credentials and sellers

    def set_credentials(self, client_id: str, client_secret: str) -> str | None:
        """Check and store the application's credentials. Returns why, if the check was not made."""
        services, url = self._services, self._services.environment.token_url
        return set_credentials(
            Credentials(client_id, client_secret),
            partial(check_credentials, url, services.transport, services.clock),
            services.store,
            partial(registry.try_again, services),
        )

    def sellers(self, seller_id: AnyOf = None) -> list[SellerDetail]:
        """The registered sellers, and the removed ones that are not yet erased."""
        return status.sellers(self._services, seller_id)

    def add_seller(
        self,
        seller_id: str,
        marketplaces: Iterable[str] | None = None,
        refresh_token: str | None = None,
        *,
        code: str | None = None,
        redirect_uri: str | None = None,
        subscribe: bool = True,
        within: float | None = None,
    ) -> list[AddedSeller]:
        """Check a refresh token or an OAuth `code`, subscribe, and begin the import.

        With no `marketplaces`, it finds them. Subscribing stops `within` seconds of the call.
        Call it again for a new token or marketplace.
        """
        return onboard(
            self._services,
            self._outputs,
            seller_id,
            None if marketplaces is None else _names(marketplaces),
            refresh_token=refresh_token,
            code=code,
            redirect_uri=redirect_uri,
            subscribe=subscribe,
            within=within,
        )

    def pause_seller(self, seller_id: str) -> list[SellerDetail]:
        """Stop reading. Notifications are still recorded, and their work waits."""
        for lane in registry.lanes_of(self._services, seller_id):
            registry.pause(self._services, lane)
        return self.sellers(seller_id)

    def resume_seller(self, seller_id: str) -> list[SellerDetail]:
        """End a pause, and cut short the wait after a fault."""
        for lane in registry.lanes_of(self._services, seller_id):
            registry.resume(self._services, lane)
        return self.sellers(seller_id)

    def plan_removal(
        self, seller_id: str, marketplaces: Iterable[str] | None = None
    ) -> erasure.Removal:
        """Count what `remove_seller` would erase."""
        names = None if marketplaces is None else _names(marketplaces)
        return erasure.plan_removal(self._services, seller_id, names)

    def remove_seller(self, seller_id: str, marketplaces: Iterable[str] | None = None) -> list[str]:
        """Erase a seller, or only some marketplaces. Returns what failed: then call it again."""
        names = None if marketplaces is None else _names(marketplaces)
        return removals.remove_seller(self._services, seller_id, names)

    def start_removal(
        self, seller_id: str, marketplaces: Iterable[str] | None = None
    ) -> list[SellerDetail]:
        """Stop reading and return at once. `continue_removals` or `remove_seller` then erases."""
        names = None if marketplaces is None else _names(marketplaces)
        removals.start_removal(self._services, seller_id, names)
        try:
            return self.sellers(seller_id)
        except NotFound:  # nothing of it is left to show
            return []

    def continue_removals(self, within: float) -> bool:
        """Go on with unfinished removals for about that many seconds. True if work remains."""
        return removals.continue_removals(self._services, within)

    # Subscriptions and the doctor

    @cached_property
    def subscriptions(self) -> Subscriptions:
        return Subscriptions(self._services, self._outputs)

    def doctor(
        self,
        seller_id: AnyOf = None,
        *,
        local: Settings | None = None,
        probe_seconds: float | None = 30,
    ) -> Iterator[HopCheck]:
        """Check each hop from Amazon to the bus, and `local` against the deployed settings.

        With `probe_seconds=None` it sends no probe, and writes nothing.
        """
        deployment = Deployment(self.name, self._outputs, self._services)
        lanes = registry.lanes_of(self._services, seller_id)
        return examine(deployment, lanes, local, probe_seconds=probe_seconds)

    # Feeds

    @cached_property
    def feeds(self) -> Feeds:
        services = self._services
        days = services.settings.history_retention_days
        return Feeds(services.store, services.pool, partial(registry.lanes_of, services), days)

    # Sweeps

    def start_sweep(self, seller_id: AnyOf = None) -> list[SweepStatus]:
        """Begin a full sweep now. One that is running starts afresh."""
        return self._sweeps.start(seller_id)

    def sweeps(self, seller_id: AnyOf = None) -> list[SweepStatus]:
        return self._sweeps.status(seller_id)

    @cached_property
    def _sweeps(self) -> Sweeps:
        services = self._services
        return Sweeps(
            services.store.work,
            services.turns,
            services.kinds_on,
            partial(registry.lanes_of, services),
        )


def _names(marketplaces: Iterable[str]) -> Iterable[str]:
    return marketplaces.split(",") if isinstance(marketplaces, str) else marketplaces
