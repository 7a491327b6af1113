"""The Notifications API: destinations, kept per region, and each seller's subscriptions."""

import random
import re
from dataclasses import dataclass

from spapi_inbox.local.simulator.wire import (
    Call,
    Json,
    Refusal,
    Response,
    answer,
    denied,
    invalid,
    new_uuid,
    not_found,
)

EVENTBRIDGE_ONLY = (
    "LISTINGS_ITEM_STATUS_CHANGE",
    "LISTINGS_ITEM_ISSUES_CHANGE",
    "LISTINGS_ITEM_MFN_QUANTITY_CHANGE",
    "PRODUCT_TYPE_DEFINITIONS_CHANGE",
    "ITEM_PRODUCT_TYPE_CHANGE",
    "BRANDED_ITEM_CONTENT_CHANGE",
)
_EITHER_CHANNEL = "SHIPMENT_TRACKING_MILESTONE_CHANGED"
_FILTER_FIELDS = {
    "ANY_OFFER_CHANGED": {"marketplaceIds", "aggregationSettings"},
    "ORDER_CHANGE": {"orderChangeTypes"},
    _EITHER_CHANNEL: {"trackingIdentifier"},
}
_NEED_DIRECTIVE = ("ANY_OFFER_CHANGED", "ORDER_CHANGE")
_AGGREGATIONS = [{"aggregationTimePeriod": period} for period in ("FiveMinutes", "TenMinutes")]


def partner_source(account_id: str, application_id: str) -> str:
    return f"aws.partner/sellingpartnerapi.amazon.com/{account_id}/{application_id}"


@dataclass(frozen=True)
class Destination:
    id: str
    region: str | None  # None when made at an address without a region: it then serves them all.
    name: str
    sqs: Json | None
    event_bridge: Json | None


@dataclass(frozen=True)
class Subscription:
    id: str
    seller_id: str
    region: str | None
    type: str
    payload_version: str
    destination: Destination
    directive: Json


class Subscriptions:
    """`destinations` and `live`, both by id, may be read and edited to stage drift."""

    def __init__(self, chance: random.Random, application_id: str) -> None:
        self.destinations: dict[str, Destination] = {}
        self.live: dict[str, Subscription] = {}
        self.numeric_versions = False  # Answer "1.0" as the number 1.0, as Amazon has.
        self.null_resources = True  # Show a destination's unused resource as null, as Amazon does.
        self.other_destinations: list[Json] = []  # Resources of other kinds, such as webhooks.
        self.require_directive = False  # Refuse orders and offers that come with no filter.
        self.sandbox = False  # sendTestNotification works nowhere else.
        self._chance = chance
        self._application_id = application_id
        self._ids: dict[tuple[str, str], list[str]] = {}  # By seller and type, deleted ones too.

    def find(self, seller_id: str, region: str | None, type_: str) -> list[Subscription]:
        """A seller's subscriptions to one type, the latest payload version last."""
        found = [self.live[i] for i in self._ids.get((seller_id, type_), ()) if i in self.live]
        here = [each for each in found if _meets(each.region, region)]
        return sorted(here, key=lambda each: each.payload_version)

    def add_destination(self, region: str | None, name: str, resource: Json) -> Destination:
        sqs, bridge = resource.get("sqs"), resource.get("eventBridge")
        if isinstance(sqs, dict) and bridge is None:
            arn = str(sqs.get("arn"))
            if not re.fullmatch(r"arn:aws:sqs:\S+:\S+:\S+", arn) or arn.endswith(".fifo"):
                raise invalid("'sqs.arn' must name a standard SQS queue.")
        elif isinstance(bridge, dict) and sqs is None and {"region", "accountId"} <= bridge.keys():
            bridge = bridge | {"name": partner_source(bridge["accountId"], self._application_id)}
        else:
            raise invalid("'resourceSpecification' must hold either 'sqs' or 'eventBridge'.")
        names = [other.name for other in self._destinations_in(region)]
        if name in names or self._holder_of(region, resource):
            raise Refusal(409, "Conflict", "The destination already exists.")
        destination = Destination(new_uuid(self._chance), region, name, sqs, bridge)
        self.destinations[destination.id] = destination
        return destination

    def destination_for(self, region: str | None, resource: Json) -> Destination:
        """The destination of a queue or an AWS account, made if there is none."""
        return self._holder_of(region, resource) or self.add_destination(
            region, f"destination-{self._chance.getrandbits(32):08x}", resource
        )

    def add(
        self,
        seller_id: str,
        region: str | None,
        type_: str,
        version: str,
        destination: Destination,
        directive: Json,
    ) -> Subscription:
        expression = directive.get("filterExpression")
        for other in self.find(seller_id, region, type_):
            same_expression = other.directive.get("filterExpression") == expression
            if other.payload_version == version and same_expression:
                raise Refusal(409, "StateConflict", "The subscription already exists.")
        id_ = new_uuid(self._chance)
        self.live[id_] = Subscription(
            id_, seller_id, region, type_, version, destination, directive
        )
        self._ids.setdefault((seller_id, type_), []).append(id_)
        return self.live[id_]

    def get_destinations(self, call: Call) -> Response:
        here = self._destinations_in(call.region)
        others = [
            {"destinationId": f"other-{number}", "name": f"other-{number}", "resource": resource}
            for number, resource in enumerate(self.other_destinations)
        ]
        return answer({"payload": [*others, *map(self._show_destination, here)]})

    def create_destination(self, call: Call) -> Response:
        body = call.json(name=str, resourceSpecification=dict)
        destination = self.add_destination(call.region, body["name"], body["resourceSpecification"])
        return answer({"payload": self._show_destination(destination)})

    def get_destination(self, call: Call) -> Response:
        return answer({"payload": self._show_destination(self._destination_at(call))})

    def delete_destination(self, call: Call) -> Response:
        destination = self._destination_at(call)
        if any(each.destination.id == destination.id for each in self.live.values()):
            raise denied("Destination has subscriptions")
        del self.destinations[destination.id]
        return answer({})

    def create(self, call: Call) -> Response:
        body, type_ = call.json(payloadVersion=str, destinationId=str), call.path["type"]
        destination, version = self._destination_named(call, body), body["payloadVersion"]
        wrong_channel = (type_ in EVENTBRIDGE_ONLY) != bool(destination.event_bridge)
        if wrong_channel and type_ != _EITHER_CHANNEL:
            raise invalid(f"{type_} can't be delivered to this kind of destination.")
        if type_ == "LISTINGS_ITEM_ISSUES_CHANGE" and version != "2023-12-13":
            raise invalid(f"Payload version {version} of {type_} is not supported.")
        directive = body.get("processingDirective") or {}
        if self.require_directive and type_ in _NEED_DIRECTIVE and not directive:
            raise invalid(f"{type_} needs a 'processingDirective'.")
        if not _is_supported(type_, directive):
            raise invalid(f"{type_} does not support this 'processingDirective'.")
        subscription = self.add(call.seller_id, call.region, type_, version, destination, directive)
        return answer({"payload": self._show(subscription)})

    def get(self, call: Call) -> Response:
        if not (found := self._asked_for(call, call.path["type"])):
            raise not_found("The subscription")
        return answer({"payload": self._show(found[-1])})

    def get_all(self, call: Call) -> Response:
        types = call.values("notificationTypes")
        if len(types) != 1:
            raise invalid("'notificationTypes' must hold exactly one type.")
        found = self._asked_for(call, types[0])
        start = call.number("nextToken", range(len(found) + 1), 0)
        end = start + call.number("pageSize", range(30, 101), 30)
        page: Json = {"subscriptions": [self._show(each) for each in found[start:end]]}
        return answer({"payload": page | ({"nextToken": str(end)} if end < len(found) else {})})

    def get_by_id(self, call: Call) -> Response:
        return answer({"payload": self._show(self._subscription_at(call))})

    def delete_by_id(self, call: Call) -> Response:
        del self.live[self._subscription_at(call).id]
        return answer({})

    def send_test(self, call: Call) -> Response:
        """Checks the request as the sandbox does, but delivers nothing."""
        if not self.sandbox:
            raise denied()
        body = call.json(destinationId=str, testNotification=dict)
        if not self._destination_named(call, body).sqs:
            raise invalid("Test notifications go to SQS destinations only.")
        if not body["testNotification"].get("testScenario"):
            raise invalid("Invalid or missing 'testScenario'.")
        return answer({"payload": {}})

    def _asked_for(self, call: Call, type_: str) -> list[Subscription]:
        version = call.query.get("payloadVersion")
        found = self.find(call.seller_id, call.region, type_)
        return [each for each in found if version in (None, each.payload_version)]

    def _destinations_in(self, region: str | None) -> list[Destination]:
        return [each for each in self.destinations.values() if _meets(each.region, region)]

    def _holder_of(self, region: str | None, resource: Json) -> Destination | None:
        """A queue has one destination in a region, and so has an AWS account's EventBridge."""
        account_id = (resource.get("eventBridge") or {}).get("accountId")
        for other in self._destinations_in(region):
            if other.sqs and other.sqs == resource.get("sqs"):
                return other
            if other.event_bridge and other.event_bridge["accountId"] == account_id:
                return other
        return None

    def _destination_at(self, call: Call) -> Destination:
        destination = self.destinations.get(call.path["id"])
        if destination is None or not _meets(destination.region, call.region):
            raise not_found("The destination")
        return destination

    def _destination_named(self, call: Call, body: Json) -> Destination:
        destination = self.destinations.get(body["destinationId"])
        if destination is None or not _meets(destination.region, call.region):
            raise invalid(f"No destination with id {body['destinationId']}")
        return destination

    def _subscription_at(self, call: Call) -> Subscription:
        found = self.live.get(call.path["id"])
        if not found or found.type != call.path["type"] or not _meets(found.region, call.region):
            raise not_found("The subscription")
        return found

    def _show_destination(self, destination: Destination) -> Json:
        both = {"sqs": destination.sqs, "eventBridge": destination.event_bridge}
        resource = {kind: value for kind, value in both.items() if value or self.null_resources}
        return {"destinationId": destination.id, "name": destination.name, "resource": resource}

    def _show(self, subscription: Subscription) -> Json:
        version = subscription.payload_version
        return {
            "subscriptionId": subscription.id,
            "payloadVersion": 1.0 if self.numeric_versions and version == "1.0" else version,
            "destinationId": subscription.destination.id,
        } | ({"processingDirective": subscription.directive} if subscription.directive else {})


def _meets(region: str | None, other: str | None) -> bool:
    return region is None or other is None or region == other


def _is_supported(type_: str, directive: object) -> bool:
    match directive:
        case {"eventFilter": _, "filterExpression": _}:
            return False
        case {"filterExpression": str(expression)}:
            return type_ not in EVENTBRIDGE_ONLY and 1 <= len(expression) <= 256
        case {"eventFilter": {"eventFilterType": filter_type, **fields}}:
            return (
                filter_type == type_
                and type_ in _FILTER_FIELDS
                and fields.keys() <= _FILTER_FIELDS[type_]
                and fields.get("aggregationSettings", _AGGREGATIONS[0]) in _AGGREGATIONS
            )
    return directive == {}
