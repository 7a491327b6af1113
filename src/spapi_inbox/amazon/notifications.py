"""The Notifications API. Destinations and deletions take the application's own token."""

from collections.abc import Mapping
from dataclasses import dataclass
from math import inf
from typing import Any

from spapi_inbox.amazon.client import Client, segment
from spapi_inbox.amazon.errors import CallFailed, NoUsableAnswer, Throttled
from spapi_inbox.domain.quota import Operation
from spapi_inbox.runtime.clock import MINUTE, Clock
from spapi_inbox.runtime.errors import Unavailable
from spapi_inbox.runtime.shapes import objects

GET_DESTINATIONS = Operation("getDestinations", 1, 5)
CREATE_DESTINATION = Operation("createDestination", 1, 5)
GET_SUBSCRIPTIONS = Operation("getSubscriptions", 1, 5)
CREATE_SUBSCRIPTION = Operation("createSubscription", 1, 5)
DELETE_SUBSCRIPTION = Operation("deleteSubscriptionById", 1, 5)

DESTINATIONS = "/notifications/v1/destinations"
SUBSCRIPTIONS = "/notifications/v1/subscriptions"
MAX_PAGES = 10
OPERATORS_PATIENCE = 3 * MINUTE

Json = dict[str, Any]


@dataclass(frozen=True)
class Destination:
    """A queue, or a partner event source in one AWS region."""

    id: str
    queue_arn: str | None = None
    partner_source: str | None = None
    account_id: str | None = None
    aws_region: str | None = None

    def __str__(self) -> str:
        return self.queue_arn or f"{self.partner_source} in {self.aws_region}"


@dataclass(frozen=True)
class LiveSubscription:
    id: str
    type: str
    payload_version: str
    destination_id: str
    processing_directive: Json | None


class NotificationsApi:
    """A call waits out throttling for `patience` seconds, and then raises Throttled.

    No call begins after `deadline`.
    """

    def __init__(
        self,
        client: Client,
        clock: Clock,
        patience: float = OPERATORS_PATIENCE,
        deadline: float = inf,
    ) -> None:
        self._client = client
        self._clock = clock
        self._patience = patience
        self._deadline = deadline

    def destinations(self) -> list[Destination]:
        """The queues and partner sources. One of another kind can't be ours, and is left out."""
        found = self._call(GET_DESTINATIONS, "GET", DESTINATIONS)
        if not isinstance(found, list):
            raise NoUsableAnswer(f"{GET_DESTINATIONS.name} answered with no list of destinations")
        return list(filter(None, map(_destination, found)))

    def create_destination(self, name: str, resource: Json) -> Destination:
        body = {"name": name, "resourceSpecification": resource}
        created = self._call(CREATE_DESTINATION, "POST", DESTINATIONS, body=body)
        if destination := _destination(created):
            return destination
        raise NoUsableAnswer(f"{CREATE_DESTINATION.name} answered with no queue or source")

    def subscriptions(self, type: str) -> list[LiveSubscription]:
        """The seller's subscriptions to a type, of every version and to every destination."""
        found: list[LiveSubscription] = []
        query = {"notificationTypes": type}
        for _ in range(MAX_PAGES):
            try:
                page = self._call(GET_SUBSCRIPTIONS, "GET", SUBSCRIPTIONS, query)
            except CallFailed as failure:
                if failure.not_found:
                    return found
                raise
            if not isinstance(page, dict):
                raise NoUsableAnswer(f"{GET_SUBSCRIPTIONS.name} answered with no payload")
            entries = objects(page.get("subscriptions"))
            found += [_subscription(GET_SUBSCRIPTIONS, type, each) for each in entries]
            if not page.get("nextToken"):
                return found
            query = query | {"nextToken": str(page["nextToken"])}
        raise NoUsableAnswer(f"{GET_SUBSCRIPTIONS.name} gave more than {MAX_PAGES} pages")

    def subscribe(
        self, type: str, payload_version: str, destination_id: str, directive: Json | None
    ) -> LiveSubscription:
        body: Json = {"payloadVersion": payload_version, "destinationId": destination_id}
        if directive:
            body["processingDirective"] = directive
        path = f"{SUBSCRIPTIONS}/{segment(type)}"
        created = self._call(CREATE_SUBSCRIPTION, "POST", path, body=body)
        return _subscription(CREATE_SUBSCRIPTION, type, created)

    def unsubscribe(self, type: str, subscription_id: str) -> None:
        """A subscription that is already gone is no failure."""
        path = f"{SUBSCRIPTIONS}/{segment(type)}/{segment(subscription_id)}"
        try:
            self._call(DELETE_SUBSCRIPTION, "DELETE", path)
        except CallFailed as failure:
            if not failure.not_found:
                raise

    def _call(
        self,
        operation: Operation,
        method: str,
        path: str,
        query: Mapping[str, str] | None = None,
        body: Json | None = None,
    ) -> Any:
        deadline = min(self._clock.now() + self._patience, self._deadline)
        while True:
            if self._client.pacer.ready_at(operation) > self._deadline:
                raise Unavailable("There was no time left for it. Repeat the call.")
            try:
                return self._client.call(operation, method, path, query, body).get("payload")
            except Throttled as throttled:
                if throttled.until >= deadline:
                    raise
                self._clock.sleep(max(throttled.until - self._clock.now(), 0))


def _destination(answer: Any) -> Destination | None:
    match answer:
        case {"destinationId": str(id), "resource": {"sqs": {"arn": str(arn)}}}:
            return Destination(id, queue_arn=arn)
        case {"destinationId": str(id), "resource": {"eventBridge": dict(bridge)}}:
            name, account_id, region = map(bridge.get, ("name", "accountId", "region"))
            # Amazon's guide shows this name without the prefix and account that EventBridge has.
            if str(name).startswith("sellingpartnerapi.amazon.com/"):
                application_id = str(name).rpartition("/")[2]
                name = f"aws.partner/sellingpartnerapi.amazon.com/{account_id}/{application_id}"
            return Destination(id, None, name, account_id, region)
    return None


def _subscription(operation: Operation, type: str, answer: Any) -> LiveSubscription:
    match answer:
        case {"subscriptionId": str(id), "destinationId": str(to), "payloadVersion": version}:
            # Amazon has answered "1.0" as a number.
            version = f"{version:.1f}" if isinstance(version, int | float) else str(version)
            directive = answer.get("processingDirective")
            return LiveSubscription(
                id, type, version, to, directive if isinstance(directive, dict) else None
            )
    raise NoUsableAnswer(f"{operation.name} answered with an incomplete subscription")
