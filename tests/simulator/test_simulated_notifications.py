import pytest

from spapi_inbox.local.simulator import Issue
from tests.simulator.caller import SELLER, Caller, id_of, refusal

QUEUE = {"arn": "arn:aws:sqs:us-east-1:111122223333:inbox"}
BUS = {"region": "eu-west-1", "accountId": "111122223333"}
STATUS, OFFERS = "LISTINGS_ITEM_STATUS_CHANGE", "ANY_OFFER_CHANGED"
V1 = "/notifications/v1"


@pytest.fixture
def queue(application):
    return application.create_destination("queue", sqs=QUEUE)


def test_a_destination_is_unique_and_known_only_in_its_region(amazon, application, queue):
    assert refusal(application.create_destination("again", sqs=QUEUE))[:2] == (409, "Conflict")
    assert queue.json()["payload"]["resource"]["eventBridge"] is None
    european = Caller(amazon, amazon.add_seller("A2OTHER", ["DE"]), "/eu")
    assert european.subscribe(OFFERS, queue).status == 400
    assert Caller(amazon, prefix="/eu").create_destination("queue", sqs=QUEUE).status == 200


def test_a_subscription_is_unique_and_keeps_its_destination_in_use(application, caller, queue):
    subscription = id_of(caller.subscribe(OFFERS, queue), "subscription")
    assert refusal(caller.subscribe(OFFERS, queue))[:2] == (409, "StateConflict")
    destination, by_id = f"{V1}/destinations/{id_of(queue)}", f"{V1}/subscriptions/{OFFERS}"
    assert refusal(application.call("DELETE", destination))[2] == "Destination has subscriptions"
    assert caller.call("DELETE", f"{by_id}/{subscription}").status == 403
    assert application.call("DELETE", f"{by_id}/{subscription}").status == 200
    assert caller.call("GET", by_id).status == 404
    assert application.call("DELETE", destination).status == 200


def aggregated(period):
    settings = {"aggregationTimePeriod": period}
    return {"eventFilter": {"eventFilterType": OFFERS, "aggregationSettings": settings}}


@pytest.mark.parametrize(
    ("type_", "directive", "status"),
    [
        (OFFERS, aggregated("FiveMinutes"), 200),
        (OFFERS, {"filterExpression": "true"}, 200),
        (OFFERS, aggregated("ThirtyMinutes"), 400),
        (OFFERS, aggregated("FiveMinutes") | {"filterExpression": "true"}, 400),
        ("ORDER_CHANGE", aggregated("FiveMinutes"), 400),
        (STATUS, {}, 400),
    ],
)
def test_a_type_takes_only_its_own_channel_and_filters(caller, queue, type_, directive, status):
    assert caller.subscribe(type_, queue, **directive).status == status


def test_a_payload_version_can_come_back_as_a_number(amazon, caller, queue):
    amazon.subscriptions.numeric_versions = True
    assert caller.subscribe(OFFERS, queue).json()["payload"]["payloadVersion"] == 1.0


def test_the_sink_gets_only_subscribed_types_in_their_envelope(amazon, application, caller):
    sent = []
    amazon.sink = sent.append
    bus = application.create_destination("bus", eventBridge=BUS)
    subscription = id_of(caller.subscribe(STATUS, bus), "subscription")
    amazon.edit(SELLER, "US", "B", buyable=False)
    listing = amazon.edit(SELLER, "US", "A", buyable=False, quantity=0, notify=True)
    (event,) = sent
    assert event["source"] == bus.json()["payload"]["resource"]["eventBridge"]["name"]
    assert event["detail"]["Payload"]["Status"] == ["DISCOVERABLE"]
    both = event["detail"], amazon.notification(listing, channel="sqs")
    metadata = [each["NotificationMetadata"] for each in both]
    assert {each["SubscriptionId"] for each in metadata} == {subscription}
    assert len({each["NotificationId"] for each in metadata}) == 2


@pytest.mark.parametrize(
    ("change", "types"),
    [
        ({"title": "New", "price": 3, "attributes": {"color": "red"}}, []),
        ({"deleted": True}, [STATUS]),
        ({"issues": [Issue()]}, ["LISTINGS_ITEM_ISSUES_CHANGE"]),
        ({"quantity": 0}, ["LISTINGS_ITEM_MFN_QUANTITY_CHANGE"]),
        ({"quantity": 0, "channel": "AMAZON_NA"}, ["FBA_INVENTORY_AVAILABILITY_CHANGES"]),
    ],
)
def test_only_some_changes_are_announced(amazon, caller, change, types):
    messages = amazon.notifications_for(amazon.edit(SELLER, "US", "A", **change), channel="sqs")
    assert [message["NotificationType"] for message in messages] == types
