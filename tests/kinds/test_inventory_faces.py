"""FBA stock through commands, HTTP, the change log, `sync` and erasure."""

import csv
import io
import json

import pytest

from spapi_inbox import Inbox
from spapi_inbox.events import FlatInventory
from spapi_inbox.local.controls import SetStock
from spapi_inbox.project import ROOT
from spapi_inbox.runtime.errors import BadInput
from tests.api.shop import json_rows
from tests.doctor.patient import Patient
from tests.kinds.fba import change, rows, stocked
from tests.sync.following import sync
from tests.sync.tables import Tables
from tests.web.client import Client
from tests.world import SELLER, World


@pytest.fixture
def world():
    """A has run out and has a listing. B has stock and no listing."""
    world = stocked()
    world.notify(world.amazon.create(SELLER, "US", "A", channel="AMAZON_NA"))
    world.notify(world.amazon.create(SELLER, "US", "OURS"))
    change(world, "A", fulfillable=0, inbound=40)
    world.run(3)
    world.events()
    return world


def test_commands_list_get_export_and_give_history(world, cli):
    a, b = rows(world)
    assert (a["fulfillable"], a["inbound"], b["fulfillable"]) == (0, 40, 10)
    assert json_rows(cli("inventory", "list", "--json")) == [a, b]
    assert json_rows(cli("inventory", "list", "--out-of-stock", "--json")) == [a]
    assert json_rows(cli("inventory", "list", "--asin", b["asin"].lower(), "--json")) == [b]
    assert json_rows(cli("inventory", "list", "--search", b["fnsku"], "--json")) == [b]
    assert json_rows(cli("inventory", "get", "B", "--json")) == [b]
    assert json_rows(cli("inventory", "export", "--format", "jsonl")) == [a, b]
    text = cli("inventory", "export", "--format", "csv").stdout
    assert [row["inbound"] for row in csv.DictReader(io.StringIO(text))] == ["40", "0"]
    assert "fulfillable 10 -> 0, inbound 0 -> 40" in cli("inventory", "history", "A").stdout


def test_http_serves_stock_and_its_history(world):
    http = Client(world)
    assert http.get("/v1/inventory") == {"items": rows(world), "next": None}
    [event] = http.get("/v1/inventory/history", sku="A")["items"]
    assert "ran_out" in event["changes"]
    kinds = [item["kind"] for item in http.get("/v1/changes")["items"]]
    assert kinds.count("inventory") == 2


def test_a_listing_shows_its_fba_stock(world, cli):
    inbox = Inbox(world.services)
    assert [(each.fba_fulfillable, each.fba_inbound) for each in inbox.listings()] == [
        (0, 40),
        (None, None),
    ]
    assert json_rows(cli("listings", "get", "A", "--json"))[0]["fba_inbound"] == 40
    assert Client(world).get("/v1/listings/record", sku="A")["fba_inbound"] == 40


def test_the_synced_table_equals_the_copy_until_the_seller_is_erased(world, tmp_path):
    tables, fields = Tables(f"sqlite:///{tmp_path}/shop.db"), [*FlatInventory.model_fields, "item"]
    for units in (5, 6):
        change(world, "B", fulfillable=units)
        world.run(10)
        sync(world, tables)
        synced = tables.sql(f"SELECT {', '.join(fields)} FROM spapi_inventory ORDER BY sku")
        assert synced == [{name: row[name] for name in fields} for row in rows(world)]
        assert synced[1]["fulfillable"] == units

    Inbox(world.services).remove_seller(SELLER)
    sync(world, tables)
    assert tables.sql("SELECT * FROM spapi_inventory") == []
    assert [key for key in world.aws.dynamodb.rows if "inventory" in str(key)] == []


def test_the_control_sets_stock_and_amazon_announces_it(world):
    world.amazon.sink = world.deliver
    world.subscribe(world.lane(), "FBA_INVENTORY_AVAILABILITY_CHANGES")
    answer = SetStock(seller_id=SELLER, sku="A", fulfillable=9).run(world.amazon)
    world.run(5)
    assert answer["notifications"] == ["FBA_INVENTORY_AVAILABILITY_CHANGES"]
    assert (answer["inbound"], rows(world, sku="A")[0]["fulfillable"]) == (40, 9)
    with pytest.raises(BadInput, match="Nothing to change"):
        SetStock(seller_id=SELLER, sku="A").run(world.amazon)


def test_the_sample_event_has_its_sku_read():
    sample = ROOT / "events" / "ingest-fba-inventory-availability-changes.json"
    world = World(subscriptions={"fba_inventory": True})
    world.add_seller("A1SIMULATEDSELLER", sweeps=False)
    world.amazon.seed_stock("A1SIMULATEDSELLER", "US", 5)
    world.deliver(json.loads(sample.read_text())["Records"][0]["body"])
    world.run(3)
    assert [row["sku"] for row in rows(world)] == ["SKU-000004"]


def test_doctor_names_the_missing_role(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    patient = Patient()
    patient.deploy(subscriptions={"fba_inventory": True})
    patient.add_seller(sweeps=False)
    patient.amazon.fba.denied.add(SELLER)
    lines = patient.cli("doctor", "--json", "--wait", "5").stdout.splitlines()
    [roles] = [line for line in lines if json.loads(line)["hop"] == "roles"]
    assert json.loads(roles)["status"] == "broken"
    assert "Amazon Fulfillment" in roles
