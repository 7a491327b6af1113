"""A request's way through the simulator: token, fault, quota, operation, hook, latency."""

import random
import threading
import uuid
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager

from spapi_inbox.domain.marketplaces import MARKETPLACES
from spapi_inbox.local.simulator import notifications
from spapi_inbox.local.simulator.accounts import Accounts
from spapi_inbox.local.simulator.catalogue import Catalogue, Catalogues
from spapi_inbox.local.simulator.downloads import Downloads
from spapi_inbox.local.simulator.faults import Fault
from spapi_inbox.local.simulator.feeds import Feeds
from spapi_inbox.local.simulator.inventory import SUMMARIES, Warehouses
from spapi_inbox.local.simulator.listings import Listings
from spapi_inbox.local.simulator.offers import Offers
from spapi_inbox.local.simulator.orders import Orders
from spapi_inbox.local.simulator.quotas import Quotas
from spapi_inbox.local.simulator.reports import Reports, ReportStyle
from spapi_inbox.local.simulator.routes import ROUTES, read_call
from spapi_inbox.local.simulator.subscriptions import Subscriptions
from spapi_inbox.local.simulator.wire import Call, Json, Refusal, Response, denied, new_uuid
from spapi_inbox.runtime.clock import Clock


class Gateway:
    """The half of `Simulator` that answers requests. One lock guards all state.

    Callbacks and sleeps run outside the lock, so they may call the simulator or wait for it.
    """

    def __init__(
        self,
        *,
        clock: Clock | None = None,
        seed: int = 0,
        latency: float = 0.0,
        lag: float = 0.0,
        quotas: bool = True,
        application_rate: float = 100.0,
        shuffle: bool = False,
        stamp_versions: bool = True,
        application_id: str = "amzn1.sp.solution.simulator",
        client_id: str = "amzn1.application-oa2-client.simulator",
        client_secret: str = "amzn1.oa2-cs.v1.simulator",
        sink: Callable[[Json], object] | None = None,
    ) -> None:
        self.clock = clock or Clock()
        self.latency = latency
        self.lag = lag
        self.stamp_versions = stamp_versions
        self.application_id = application_id
        self.sink = sink
        self.after_answer: Callable[[Call, Response], object] | None = None
        self.report_style = ReportStyle()
        self.calls: Counter[tuple[str, int]] = Counter()
        self._calls_by_seller: Counter[tuple[str, int, str]] = Counter()
        self._lock = threading.RLock()
        self._chance = random.Random(seed)
        self._faults: list[Fault] = []
        self._late: list[tuple[float, Json]] = []  # Messages, each with the time that it is due.
        self._withheld: list[Json] | None = None
        self._catalogues: Catalogues = defaultdict(Catalogue)
        self.accounts = Accounts(self._chance, client_id, client_secret)
        self.quotas = Quotas(enforced=quotas, application_rate=application_rate)
        self.listings = Listings(self._catalogues, self._chance, shuffle=shuffle)
        self.orders = Orders(self, self._chance)
        self.offers = Offers(self._catalogues, self._chance)
        self.subscriptions = Subscriptions(self._chance, application_id)
        self.fba = Warehouses(self._chance)
        downloads = Downloads(self._chance)
        self._feeds = Feeds(downloads)
        self._reports = Reports(self._catalogues, downloads)
        self._operations: dict[str, Callable[[Call], Response]] = {
            "searchListingsItems": self.listings.search,
            "getListingsItem": self.listings.get,
            "searchOrders": self.orders.search,
            "getOrder": self.orders.get,
            SUMMARIES: self.fba.summaries,
            "getItemOffersBatch": self.offers.batch,
            "token": self.accounts.token,
            "download": downloads.download,
            "getFeed": self._feeds.get,
            "getFeedDocument": downloads.link,
            "createReport": lambda call: self._reports.create(call, self.report_style),
            "getReport": self._reports.get,
            "getReportDocument": downloads.link,
            "getMarketplaceParticipations": self.accounts.participations,
            "getDestinations": self.subscriptions.get_destinations,
            "createDestination": self.subscriptions.create_destination,
            "getDestination": self.subscriptions.get_destination,
            "deleteDestination": self.subscriptions.delete_destination,
            "getSubscriptions": self.subscriptions.get_all,
            "getSubscription": self.subscriptions.get,
            "createSubscription": self.subscriptions.create,
            "getSubscriptionById": self.subscriptions.get_by_id,
            "deleteSubscriptionById": self.subscriptions.delete_by_id,
            "sendTestNotification": self.subscriptions.send_test,
        }

    def handle(
        self,
        method: str,
        url: str,
        headers: Mapping[str, str] | None = None,
        body: bytes | str | None = None,
    ) -> Response:
        """Answer one request. The answer is computed first, and then spends `latency` in flight.

        A "timeout" fault raises TimeoutError and a "drop" ConnectionResetError; both are counted
        under status 0. Download links point at the scheme and host of `url`.
        """
        self.tick()
        content = body.encode() if isinstance(body, str) else body or b""
        sent = {name.lower(): value for name, value in (headers or {}).items()}
        try:
            with self._lock:
                call, status = read_call(method, url, content, self.clock.now()), 0
                try:
                    response = self._answer(call, sent.get("x-amz-access-token", ""))
                    response.headers["x-amzn-RequestId"] = new_uuid(self._chance)
                    status = response.status
                finally:
                    self.calls[call.operation, status] += 1
                    self._calls_by_seller[call.operation, status, call.seller_id] += 1
            if hook := self.after_answer:
                hook(call, response)
            return response
        finally:
            if self.latency:
                self.clock.sleep(self.latency)

    def tick(self) -> None:
        """Finish the reports and send the late messages that are due. Every request does this.

        `serve` ticks on its own; on a fake clock, call it after moving time.
        """
        with self._lock:
            now = self.clock.now()
            messages = [message for due, message in self._late if due <= now]
            self._late = [(due, message) for due, message in self._late if due > now]
            for seller_id, report in self._reports.finish_due(now):
                payload = notifications.finished_payload("report", seller_id, report)
                where = seller_id, report["marketplaceIds"][0]
                messages += self._for_subscribers(notifications.REPORT, payload, *where)
        self.send(messages)

    def send(self, messages: list[Json], *, delay: float = 0) -> None:
        """Give messages to the sink: now, or at the first tick after `delay` seconds."""
        with self._lock:
            if self._withheld is not None:
                self._withheld += messages
                return
            if delay:
                self._late += [(self.clock.now() + delay, message) for message in messages]
                return
        if sink := self.sink:
            for message in messages:
                sink(message)

    @contextmanager
    def withholding(self) -> Iterator[list[Json]]:
        """Make the block one atomic change, and collect its messages instead of sending them."""
        with self._lock:
            self._withheld = []
            try:
                yield self._withheld
            finally:
                self._withheld = None

    def count(
        self, operation: str | None = None, status: int | None = None, seller: str | None = None
    ) -> int:
        """How many calls match. Without an operation: all but "token" and "download"."""
        with self._lock:
            return sum(
                count
                for (name, answered, caller), count in self._calls_by_seller.items()
                if (name == operation if operation else name not in ("token", "download"))
                and status in (None, answered)
                and seller in (None, caller)
            )

    def reset_counts(self) -> None:
        with self._lock:
            self.calls.clear()
            self._calls_by_seller.clear()

    def message(
        self,
        type_: str,
        payload: Json,
        seller: str,
        marketplace_id: str | None = None,
        *,
        channel: str | None = None,
        happened_at: float | None = None,
    ) -> Json:
        """A notification of any type with this payload and fresh ids. Nothing is sent.

        It carries the seller's live subscription id, or else a made-up one that stays the same.
        `channel` is "sqs" (the bare body) or "eventbridge" (the envelope); by default, Amazon's.
        """
        region = MARKETPLACES[marketplace_id].region if marketplace_id else None
        with self._lock:
            now, live = self.clock.now(), self.subscriptions.find(seller, region, type_)
            return notifications.build(
                type_,
                payload,
                application_id=self.application_id,
                subscription=live[-1] if live else _made_up_id(seller, region, type_),
                channel=channel,
                happened_at=now if happened_at is None else happened_at,
                now=now,
                chance=self._chance,
            )

    def _for_subscribers(
        self, type_: str, payload: Json, seller: str, marketplace_id: str
    ) -> list[Json]:
        now, region = self.clock.now(), MARKETPLACES[marketplace_id].region
        return [
            notifications.build(
                type_,
                payload,
                application_id=self.application_id,
                subscription=subscription,
                channel=None,
                happened_at=now,
                now=now,
                chance=self._chance,
            )
            for subscription in self.subscriptions.find(seller, region, type_)
        ]

    def _answer(self, call: Call, access_token: str) -> Response:
        try:
            if (route := ROUTES.get(call.operation)) is None:
                raise denied()  # Amazon's answer to a path it does not know.
            if route.plan:
                self.accounts.authorize(call, access_token, grantless=route.grantless)
            elif call.operation == "token":
                self.accounts.identify(call)
        except Refusal as refusal:
            return refusal.response
        self._faults = [fault for fault in self._faults if not fault.spent]
        for fault in self._faults:
            if fault.strikes(call, self._chance):
                return fault.respond(
                    call, lambda: self._honest_answer(call), self._catalogues, self.fba
                )
        return self._honest_answer(call)

    def _honest_answer(self, call: Call) -> Response:
        plan, rate = ROUTES[call.operation].plan, None
        try:
            rate = self.quotas.spend(call, plan) if plan else None
            response = self._operations[call.operation](call)
        except Refusal as refusal:
            response = refusal.response
        if rate is not None and response.status in (200, 202, 400, 404):
            response.headers["x-amzn-RateLimit-Limit"] = str(float(rate))
        return response


def _made_up_id(*names: str | None) -> str:
    return str(uuid.uuid5(uuid.NAMESPACE_OID, repr(names)))
