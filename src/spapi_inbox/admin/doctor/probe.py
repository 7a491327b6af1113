"""A made-up notification, sent through the live queue and followed by its nonce in the table.

It reports a change to a SKU that no seller has. A type that causes a read is not itself published,
and a listing that was never seen announces nothing, so nothing reaches the output bus. With no
lane to read for, it names a made-up seller instead, and its hold is dropped once seen.
No message is received from the queue, so real ones are not touched.
"""

import json
from collections.abc import Callable
from uuid import uuid4

from spapi_inbox.admin.doctor.result import HopResult, broken, ok, unknown
from spapi_inbox.domain.lane import Lane
from spapi_inbox.domain.work import WorkKey
from spapi_inbox.kinds.listings.work import LISTING
from spapi_inbox.notifications.parse import PROBE_SKU, Notification, parse
from spapi_inbox.runtime.clock import iso
from spapi_inbox.store.holds import hold_id
from spapi_inbox.wiring.services import Services

POLL_SECONDS = 0.25
NO_SUCH_SELLER = "SPAPI-INBOX-PROBE"


class Probe:
    def __init__(self, services: Services, lanes: list[Lane], timeout: float) -> None:
        self._services = services
        self._timeout = timeout
        self._nonce = f"spapi-inbox-probe-{uuid4()}"
        now = services.clock.now()
        self._lane = next((lane for lane in lanes if lane.may_run(now) and not lane.fault), None)
        self._accepted = False

    def through_ingest(self) -> HopResult:
        services, body = self._services, self._body()
        notification = parse(body)
        assert isinstance(notification, Notification)
        hold = hold_id(notification)
        services.aws("sqs").send_message(QueueUrl=services.environment.queue_url, MessageBody=body)
        took = self._wait(
            lambda: services.store.inbox.find(self._nonce) or services.store.holds.get(hold)
        )
        if took is None:
            return broken(
                f"The queue took probe {self._nonce}, but ingest has not recorded it after "
                f"{self._timeout:g} seconds.",
                "Put right any hop above. Otherwise read the ingest function's log, and look for a "
                "backlog (`spapi-inbox health`) or another consumer of the queue.",
            )
        if services.store.holds.get(hold):
            services.store.holds.delete(hold)
        else:
            self._accepted = True
        return ok(f"A probe went through the queue and ingest in {took:.1f} seconds.")

    def through_reconciler(self) -> HopResult:
        if self._lane is None:
            return unknown("No lane is running, so there is none to send a probe through.")
        if not self._accepted:
            return unknown("The probe did not get this far.")
        key = WorkKey(self._lane.id, LISTING, self._lane.marketplace_ids[0], PROBE_SKU)
        work = self._services.store.work
        if self._wait(lambda: not work.tickets([key])[key].dirty) is not None:
            return ok(f"The state machine ran {key.lane}, which asked Amazon for the probe's SKU.")
        lane = self._services.store.lanes.get(key.lane)
        if reason := work.tickets([key])[key].error or (lane and lane.fault_detail):
            return broken(
                f"The reconciler ran {key.lane}, but could not read from Amazon: {reason}",
                "Put right any hop above, then see `spapi-inbox health`.",
            )
        return broken(
            f"The probe's work in {key.lane} was not done within {self._timeout:g} seconds.",
            "Read the state machine's and the reconcile function's logs, and look for a backlog "
            "with `spapi-inbox health`.",
        )

    def _body(self) -> str:
        payload = {"SellerId": NO_SUCH_SELLER, "Sku": PROBE_SKU}
        if lane := self._lane:
            payload |= {"SellerId": lane.seller_id, "MarketplaceId": lane.marketplace_ids[0]}
        return json.dumps(
            {
                "NotificationType": "LISTINGS_ITEM_STATUS_CHANGE",
                "PayloadVersion": "1.0",
                "EventTime": iso(self._services.clock.now()),
                "Payload": payload,
                "NotificationMetadata": {
                    "ApplicationId": self._services.settings.application_ids[0],
                    "NotificationId": self._nonce,
                },
            }
        )

    def _wait(self, happened: Callable[[], object]) -> float | None:
        """The seconds that it took, or None on a timeout."""
        clock = self._services.clock
        start = clock.now()
        while not happened():
            if clock.now() - start >= self._timeout:
                return None
            clock.sleep(POLL_SECONDS)
        return clock.now() - start
