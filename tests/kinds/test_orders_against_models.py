"""Orders against Amazon's own model: requests, answers, examples, and every personal field."""

import json
import logging
import zlib
from pathlib import Path

import pytest

from spapi_inbox import Inbox
from spapi_inbox.amazon.transport import Response
from spapi_inbox.local.simulator.order_documents import BUYER
from spapi_inbox.runtime.clock import MINUTE, iso
from tests.amazon_models import (
    models_folder,
    validate_document,
    validate_request,
    validate_response,
)
from tests.kinds.order_shop import OrderShop
from tests.sync.following import sync
from tests.sync.tables import Tables
from tests.world import APPLICATION, SELLER

CANARY = "CanaryOfTheBuyer"
SCHEMA = "notifications/OrderChangeNotification.json"
# Everything at or below these fields is personal, or is text that a buyer can write.
PERSONAL = {
    *("buyer", "recipient", "tax", "payment", "packages", "customization", "giftOption"),
    *("cancelReason", "serialNumbers", "iossNumber", "substitutionPreference"),
}


@pytest.fixture(scope="module")
def model():
    return json.loads(
        (models_folder() / "models/orders-api-model/orders_2026-01-01.json").read_bytes()
    )


@pytest.fixture
def world():
    return OrderShop()


def answer_with(world, get, search=()):
    """Amazon gives these orders, or calls `get` for a whole response."""
    handle = world.amazon.handle

    def answered(method, url, headers, body):
        if "/orders/2026-01-01/" not in url:
            return handle(method, url, headers, body)
        if "/orders?" in url:
            return Response(200, {}, json.dumps({"orders": list(search)}).encode())
        return get(url) if callable(get) else Response(200, {}, json.dumps({"order": get}).encode())

    world.amazon.handle = answered


def test_requests_answers_and_notifications_validate(world):
    models_folder()
    handle, seen = world.amazon.handle, set()

    def checked(method, url, headers, body):
        response = handle(method, url, headers, body)
        if "/orders/" in url:
            validate_request(method, url, headers, body)
            name = validate_response(method, url, response.status, response.body)
            seen.add((name, response.status, "paginationToken" in url))
        return response

    world.amazon.handle = checked
    world.orders.seed(SELLER, "US", 101)
    world.open()
    for order in (first := world.place(lag=10), world.change(first, cancel_requested=True)):
        validate_document(SCHEMA, world.orders.notification(order))
    assert seen == {
        *(("searchOrders", 200, False), ("searchOrders", 200, True)),
        *(("getOrder", 404, False), ("getOrder", 200, False)),
    }


def example(model, path):
    return model["paths"][path]["get"]["responses"]["200"]["examples"]["application/json"]


def test_amazons_example_search_goes_through_to_records(world, model):
    orders = example(model, "/orders/2026-01-01/orders")["orders"]
    answer_with(world, None, orders)
    world.add_seller(SELLER, [order["salesChannel"]["marketplaceId"] for order in orders])
    world.run(MINUTE)
    stored = Inbox(world.services).records("orders").select({}).all()
    assert {found.copy.flat.order_id: found.copy.flat.status for found in stored} == {
        order["orderId"]: order["fulfillment"]["fulfillmentStatus"] for order in orders
    }


def test_amazons_example_notification_and_order_go_through_to_a_record(world, model):
    order = example(model, "/orders/2026-01-01/orders/{orderId}")["order"]
    [message] = json.loads((models_folder() / "schemas" / SCHEMA).read_bytes())["examples"]
    message["NotificationMetadata"]["ApplicationId"] = APPLICATION
    change = message["Payload"]["OrderChangeNotification"]
    # The two examples are about different orders.
    change["AmazonOrderId"] = order["orderId"]
    change["Summary"]["MarketplaceId"] = order["salesChannel"]["marketplaceId"]
    answer_with(world, order)
    world.open(["UK"], change["SellerId"])
    assert world.deliver(message) == []
    world.run(3)
    [event] = world.events("Order Changed")
    after = event["after"]
    assert (after["status"], after["total"], after["currency"]) == ("SHIPPED", "103.97", "GBP")
    [item] = after["items"]
    assert (item["asin"], item["quantity"], item["unit_price"]) == ("B08DFPV54V", 3, "29.99")


def filled(model, schema, personal=False):
    """A value with every field of the schema, and an unknown one in each object."""
    if "$ref" in schema:
        schema = model["definitions"][schema["$ref"].rpartition("/")[2]]
    if "properties" in schema:
        fields = schema["properties"].items()
        known = {name: filled(model, each, personal or name in PERSONAL) for name, each in fields}
        return known | {"addedNextYear": CANARY}
    if "items" in schema:
        return [filled(model, schema["items"], personal)]
    return CANARY if personal else schema.get("enum", ["1"])[0]


def everything_kept(world):
    """Each row, stream record, object and event as text, with compressed bodies opened."""

    def opened(value):
        if isinstance(value, dict):
            return [opened(each) for each in value.items()]
        if isinstance(value, list | tuple):
            return list(map(opened, value))
        return zlib.decompress(value).decode() if isinstance(value, bytes) else value

    aws = world.aws
    world.events()
    return str(opened([aws.dynamodb.rows, aws.s3.objects, aws.events.entries]))


def test_no_personal_or_unknown_field_is_stored_logged_or_published(
    world, model, cli, caplog, capsys
):
    caplog.set_level(logging.DEBUG)
    world.open()
    whole = filled(model, model["definitions"]["Order"]) | {
        "lastUpdatedTime": iso(world.clock.now())
    }
    whole["salesChannel"]["marketplaceId"] = world.lane().marketplace_ids[0]
    whole["orderItems"][0]["product"]["title"] = {"wasTextLastYear": CANARY}
    assert json.dumps(whole).count(CANARY) > 150
    read, failing, malformed = (world.orders.place(SELLER, "US") for _ in range(3))

    def get(url):
        if failing.id in url:
            error = {"code": f"{CANARY} 1", "message": CANARY, "details": CANARY}
            return Response(400, {}, json.dumps({"errors": [error]}).encode())
        id = CANARY if malformed.id in url else url.partition("?")[0].rpartition("/")[2]
        return Response(200, {}, json.dumps({"order": whole | {"orderId": id}}).encode())

    answer_with(world, get, [whole | {"orderId": "searched"}])
    for order in (read, failing, malformed):
        message = world.orders.notification(order)
        message["Payload"]["OrderChangeNotification"]["Summary"]["DestinationPostalCode"] = CANARY
        world.deliver(message)
    world.run(10 * MINUTE)

    tables = Tables("sqlite:///shop.db")
    sync(world, tables)
    places = {
        "table, bucket and bus": everything_kept(world),
        "log": str([vars(record) for record in caplog.records]) + str(capsys.readouterr()),
        "export": cli("orders", "export").stdout,
        "changes": cli("changes").stdout,
        "SQL": Path("shop.db").read_bytes().decode("latin-1"),
    }
    assert world.stored().keys() == {read.id, "searched"}
    assert "getOrder answered HTTP 400" in places["log"]
    for place, text in places.items():
        assert read.id in text, place
        assert CANARY not in text, place


def test_the_simulated_buyer_is_not_stored_logged_or_published(world, caplog, capsys):
    """This needs no copy of Amazon's model, so it is never skipped."""
    caplog.set_level(logging.DEBUG)
    world.orders.extra = {"addedNextYear": BUYER}
    read = world.open().place()
    world.change(read, cancel_requested=True)
    searched = world.orders.place(SELLER, "US")
    world.run(10 * MINUTE)
    assert world.stored().keys() == {read.id, searched.id}
    assert BUYER in json.dumps(searched.document())
    log = str([vars(record) for record in caplog.records]) + str(capsys.readouterr())
    for text in (everything_kept(world), log):
        assert read.id in text
        assert BUYER not in text
