"""Every way of reading records serves offers, and erasure leaves none."""

import csv
import io
import json

import pytest

from spapi_inbox import Inbox
from spapi_inbox.local.controls import CONTROLS
from spapi_inbox.runtime.clock import MINUTE, iso
from tests.doctor.patient import Patient
from tests.kinds.test_offers import ASIN, CALL, RIVAL, change, deliver, new_world
from tests.sync.tables import Tables
from tests.web.client import Client
from tests.world import SELLER


@pytest.fixture
def world():
    """We have just lost the Buy Box of the new product, and still have that of the used one."""
    world = new_world()
    world.amazon.seed_catalogue(SELLER, "US", ["USED"], asin=ASIN, condition="used_good")
    world.run(10 * MINUTE)
    world.loaded_at = iso(world.clock.now())
    deliver(world, change(world, rivals=RIVAL))
    world.events()
    return world


def rows(result):
    assert result.exit_code == 0, result.output
    return [json.loads(line) for line in result.stdout.splitlines()]


def test_commands_find_offers_by_asin_sku_condition_buy_box_and_age(world, cli):
    def conditions(*arguments):
        return [row["condition"] for row in rows(cli("offers", *arguments, "--json"))]

    assert conditions("get", ASIN) == conditions("list", "--search", "exam") == ["new", "used"]
    assert conditions("get", ASIN, "--condition", "Used") == ["used"]
    assert conditions("get", "--sku", "USED") == conditions("list", "--sku", "USED") == ["used"]
    assert conditions("list", "--sku", "USED", "--asin", "B0OTHER") == []
    assert conditions("list", "--buy-box", "not-ours") == ["new"]
    assert conditions("list", "--as-of-before", world.loaded_at) == ["used"]
    assert "SKU 'NONE' was not found" in cli("offers", "get", "--sku", "NONE").output
    assert "is not a time" in cli("offers", "list", "--as-of-before", "soon").output
    assert "9.99" in cli("offers", "list").stdout


def test_history_and_export(cli):
    (lost,) = rows(cli("offers", "history", "--sku", "SKU", "--json"))
    assert lost["changes"][0] == "buy_box_lost"
    assert "19.99 -> 9.99" in cli("offers", "history", ASIN).stdout
    exported = csv.DictReader(io.StringIO(cli("offers", "export", "--format", "csv").stdout))
    assert [row["buy_box_price"] for row in exported] == ["9.99", "19.99"]


def test_the_http_api(world):
    http = Client(world)
    (found,) = http.all("/v1/offers", sku="SKU")
    assert (found["asin"], found["buy_box_ours"]) == (ASIN, False)
    assert http.get("/v1/offers/record", asin=ASIN, condition="new") == found
    assert len(http.get("/v1/offers/history", asin=ASIN, condition="new")["items"]) == 1
    assert "condition" in http.request("GET", "/v1/offers/record", {"asin": ASIN}).json["message"]


def test_followers_get_each_change_and_the_erasure(world, cli):
    def synced():
        world.events()
        assert cli("sync", "sqlite:///shop.db").exit_code == 0
        query = "SELECT buy_box_ours FROM spapi_offers ORDER BY condition"
        return Tables("sqlite:///shop.db").column(query)

    inbox = Inbox(world.services)
    assert synced() == [False, True]
    cursor = inbox.changes().cursor
    deliver(world, change(world, names_winners=False))
    assert synced() == [None, True]
    assert [(c.kind, c.id) for c in inbox.changes(cursor).items] == [("offers", f"{ASIN}:new")]

    inbox.remove_seller(SELLER)
    assert synced() == []
    assert [key for key in world.aws.dynamodb.rows if "offers" in str(key)] == []


def test_the_local_control_changes_and_ends_offers(world):
    def control(**fields):
        answer = CONTROLS["set-offers"](seller_id=SELLER, sku="SKU", **fields).run(world.amazon)
        return answer["winners"], answer["notifications"]

    world.amazon.subscribe(SELLER, "ANY_OFFER_CHANGED")
    assert control(buy_box="ours") == ([SELLER], ["ANY_OFFER_CHANGED"])
    assert control(end=True) == (["ARIVAL"], [])


def test_doctor_names_the_missing_role():
    patient = Patient()
    patient.deploy(subscriptions={"offers": True})
    patient.add_seller("A2SELLER", sweeps=False)
    assert "Pricing role" not in " ".join(patient.cli("doctor").output.split())
    patient.run(MINUTE)
    patient.amazon.inject(403, operation=CALL)
    assert "Pricing role" in " ".join(patient.cli("doctor").output.split())
