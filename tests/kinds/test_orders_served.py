"""Orders reach every face of the product, and leave it when they expire or are erased."""

import json
import shlex

import pytest

from spapi_inbox import Inbox
from spapi_inbox.local.controls import CONTROLS
from spapi_inbox.runtime.clock import DAY, HOUR
from spapi_inbox.runtime.errors import BadInput, NotFound
from tests.kinds.order_shop import OrderShop
from tests.sync.following import sync
from tests.sync.tables import Tables
from tests.web.client import Client
from tests.world import SELLER


@pytest.fixture
def world():
    world = OrderShop().open(["US", "CA"])
    world.us = world.place(skus=("KETTLE", "LAMP"), quantity=2, price="10.50")
    world.ca = world.place("CA", skus=("LAMP",))
    world.change(world.ca, status="SHIPPED")
    world.events()
    return world


@pytest.fixture
def tables(tmp_path):
    return Tables(f"sqlite:///{tmp_path}/shop.db")


def test_the_commands_list_get_and_export_orders(world, cli):
    def ids(*filters):
        lines = cli("orders", "list", "--json", *filters).stdout.splitlines()
        return [json.loads(line)["order_id"] for line in lines]

    assert ids() == ids("--sku", "LAMP") == [world.us.id, world.ca.id]
    assert ids("--status", "shipped") == ids("--marketplace", "CA") == [world.ca.id]
    assert ids("--sku", "KETTLE") == ids("--search", "kettl") == [world.us.id]
    assert ids("--cancel-requested") == ids("--updated-after", "2999-01-01") == []
    order = json.loads(cli("orders", "get", world.us.id, "--json").stdout)
    assert (order["status"], order["total"], order["currency"]) == ("UNSHIPPED", "42.00", "USD")
    assert [(i["sku"], i["quantity"]) for i in order["items"]] == [("KETTLE", 2), ("LAMP", 2)]
    assert "KETTLE" in cli("orders", "get", world.us.id).stdout
    assert world.ca.id in cli("orders", "list").stdout
    assert "UNSHIPPED -> SHIPPED" in cli("orders", "history", world.ca.id).stdout
    assert "2 x KETTLE" in cli("orders", "export", "--format", "csv").stdout


def test_the_local_controls_place_and_change_an_order(world):
    world.subscribe(world.lane(), "ORDER_CHANGE")
    world.amazon.sink = world.deliver

    def control(name, **fields):
        answer = CONTROLS[name](seller_id=SELLER, **fields).run(world.amazon)
        assert answer["notifications"] == ["ORDER_CHANGE"]
        world.run(3)
        return answer["order_id"]

    first, second = (control("place-order", sku="LAMP", marketplace="CA") for _ in range(2))
    control("ship-order", order_id=first)
    control("request-cancel", order_id=second)
    control("cancel-order", order_id=second)
    said = [changes[0] for changes in world.changes()[3:]]
    assert said == ["placed", "placed", "shipped", "cancel_requested", "cancelled"]
    with pytest.raises(BadInput, match="already shipped"):
        control("cancel-order", order_id=first)
    with pytest.raises(NotFound, match="no order"):
        control("ship-order", order_id="1")


def test_both_apis_serve_orders(world):
    [found] = Inbox(world.services).records("orders").find({"order_id": world.ca.id})
    [served] = Client(world).all("/v1/orders", status="SHIPPED")
    assert served["marketplace_id"] == found.copy.flat.marketplace_id == world.ca.marketplace_id
    changes = Client(world).get("/v1/changes")["items"]
    assert {c["id"] for c in changes if c["kind"] == "order"} == {world.us.id, world.ca.id}


def test_removing_a_marketplace_erases_only_its_orders(world, tables):
    sync(world, tables)
    assert tables.column("SELECT count(*) FROM spapi_order_items") == [3]
    assert Inbox(world.services).remove_seller(SELLER, ["CA"]) == []
    world.run(HOUR)
    sync(world, tables)
    assert list(world.stored()) == tables.column("SELECT order_id FROM spapi_orders")
    assert list(world.stored()) == [world.us.id]
    assert tables.column("SELECT sku FROM spapi_order_items ORDER BY sku") == ["KETTLE", "LAMP"]
    assert [key for key in world.aws.dynamodb.rows if world.ca.id in str(key)] == []


def test_removing_a_seller_erases_its_orders(world):
    assert Inbox(world.services).remove_seller(SELLER) == []
    assert [key for key in world.aws.dynamodb.rows if "order" in str(key)] == []


def test_an_order_expires_after_its_last_change_and_followers_are_told(tables):
    shop = OrderShop(order_first_load_days=600)
    old, kept, _ = (
        shop.orders.place(SELLER, "US", updated_at=shop.clock.now() - days * DAY)
        for days in (500, 400, 560)
    )
    shop.open()
    sync(shop, tables)
    assert tables.column("SELECT order_id FROM spapi_orders ORDER BY 1") == [old.id, kept.id]
    inbox = Inbox(shop.services)
    cursor = list(inbox.change_pages())[-1].cursor

    shop.deploy(subscriptions={"orders": True}, order_retention_days=450)
    shop.open()  # starts the daily task now
    shop.run(300)
    sync(shop, tables)
    assert list(shop.stored()) == tables.column("SELECT order_id FROM spapi_order_items")
    assert list(shop.stored()) == [kept.id]
    told = [(c.id, c.record) for c in inbox.changes(cursor).items if c.kind == "order"]
    assert told == [(old.id, None)]


def test_a_marketplace_that_is_erased_and_added_again_announces_no_order_twice(world):
    announced = world.changes()
    assert Inbox(world.services).remove_seller(SELLER, ["CA"]) == []
    lost = world.orders.place(SELLER, "US")
    world.run(2)
    world.open(["US", "CA"])
    world.run(HOUR)
    assert world.stored() == world.expected()
    assert world.changes() == [*announced, ["placed"]]
    assert world.events("Order Changed")[-1]["order_id"] == lost.id


def test_commands_say_when_their_kind_is_switched_off(world, cli):
    commands = (["list"], ["count"], ["export"], ["get", world.us.id], ["history", world.us.id])

    def notes():
        return [cli("orders", *each).stderr.count("subscriptions.orders") for each in commands]

    assert notes() == [0] * 5
    world.deploy()
    assert notes() == [1] * 5
    assert world.us.id in cli("orders", "list").stdout


def test_an_order_too_large_for_an_event_names_the_command_that_shows_it_whole(world, cli):
    world.place(skus=tuple(f"SKU-{number}" for number in range(1200)))
    event = world.events("Order Changed")[-1]
    assert (event["truncated"], len(event["after"]["items"])) == (True, 100)
    assert "SKU-1199" in cli(*shlex.split(event["rest"])[1:]).stdout
