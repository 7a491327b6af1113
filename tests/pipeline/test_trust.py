"""Whose notifications are accepted, and in what scope."""

import json
from pathlib import Path

import pytest

from spapi_inbox.kinds.listings.work import FEED
from spapi_inbox.notifications.parse import parse
from spapi_inbox.store.holds import MAX_SAMPLES
from tests.amazon_models import models_folder
from tests.notifications.messages import every_form
from tests.world import SELLER, World

US = "ATVPDKIKX0DER"
STATUS = "LISTINGS_ITEM_STATUS_CHANGE"
BRANDED = "BRANDED_ITEM_CONTENT_CHANGE"


def causes(world):
    return [held.hold.cause for held in world.services.store.holds.all()]


def status(world, seller=SELLER, marketplace=US):
    payload = {"SellerId": seller, "MarketplaceId": marketplace, "Sku": "SKU"}
    return world.amazon.message(STATUS, payload, seller)


def test_an_unregistered_seller_or_marketplace_is_held_until_it_is_added(world):
    world.add_seller(sweeps=False)
    messages = [status(world, seller="A2OTHER"), status(world, marketplace="A2EUQ1WTGCTBG2")]
    assert world.deliver(*messages) == []
    assert sorted(causes(world)) == ["unregistered-marketplace", "unregistered-seller"]
    assert all("sellers add" in held.hold.reason for held in world.services.store.holds.all())

    world.add_seller("A2OTHER", sweeps=False)
    world.add_seller(marketplaces=["CA"], sweeps=False)
    world.deliver(*messages)
    assert world.work("SKU", "A2OTHER").generation == 1
    assert world.work("SKU", marketplace="CA").generation == 1


def test_a_foreign_flood_is_counted_and_sampled_and_never_published(world):
    world.add_seller(sweeps=False)
    world.amazon.application_id = "amzn1.sp.solution.foreign"
    for _ in range(30):
        order = {"OrderChangeNotification": {"SellerId": SELLER}}
        orders = [world.amazon.message("ORDER_CHANGE", order, SELLER) for _ in range(9)]
        assert world.deliver(status(world), *orders) == []
    assert causes(world) == ["foreign-application"] * MAX_SAMPLES
    assert world.services.store.counts.since(world.clock.now())[0].counts == {"held": 300}
    assert world.work("SKU") is None
    assert world.events("Notification Received") == []


def test_our_own_subscription_is_trusted_whatever_application_it_names(world):
    (lane,) = world.add_seller(sweeps=False)
    world.subscribe(lane, STATUS)
    world.amazon.application_id = "unlisted"
    world.deliver(status(world))
    assert world.work("SKU").generation == 1


def test_an_application_id_is_known_by_either_prefix(world):
    world.add_seller(sweeps=False)
    world.amazon.application_id = "amzn1.sellerapps.app.simulator"
    world.deliver(status(world))
    assert causes(world) == []


def test_a_change_to_an_asin_finds_its_seller_by_subscription_and_reads_all_its_skus(world):
    (lane,) = world.add_seller(marketplaces=["US", "CA"], sweeps=False)
    skus = world.amazon.seed_catalogue(SELLER, "US", 45, asin="B0SHARED")
    world.amazon.seed_catalogue(SELLER, "US", 3)
    world.amazon.seed_catalogue(SELLER, "CA", 3, asin="B0SHARED")
    payload = {"MarketplaceId": US, "Asin": "B0SHARED"}
    world.deliver(world.amazon.message(BRANDED, payload, SELLER, US))
    assert causes(world) == ["no-seller"]

    world.subscribe(lane, BRANDED)
    world.deliver(world.amazon.message(BRANDED, payload, SELLER, US))
    world.run(5)
    assert sorted(world.copy()) == skus
    assert world.copy(marketplace="CA") == {}


def test_a_seller_in_two_regions_is_told_apart_by_the_subscription(world):
    _, europe = world.add_seller(marketplaces=["US", "DE"], sweeps=False)
    world.subscribe(europe, "FEED_PROCESSING_FINISHED")
    world.deliver(world.amazon.finish_feed(SELLER, "DE"))
    rows = [key for key in world.aws.dynamodb.rows if key[1].startswith(FEED)]
    assert [partition for partition, _ in rows] == [f"work#{europe.id}#tasks"]


def test_every_field_input_has_its_expected_outcome_in_every_form():
    folder = models_folder().parent / "field-inputs"
    if not folder.is_dir():
        pytest.skip("There is no field-inputs folder beside SP_API_MODELS.")
    index = json.loads((folder / "index.json").read_bytes())
    cases = [case for case in index["files"] if case["kind"] == "sqs_body"]
    forms = [every_form(bare(folder / case["file"])) for case in cases]
    for bodies in zip(*forms, strict=True):
        world = World(
            application_ids=[index["assumed_config"]["application_id"]],
            subscriptions={"fba_inventory": True},
        )
        for seller, marketplaces in index["assumed_config"]["sellers"].items():
            world.add_seller(seller, marketplaces, sweeps=False)
        for case, body in zip(cases, bodies, strict=True):
            expected, notification = case["expected"], parse(body)
            receipt = world.ingest.accept(notification)
            outcome = {"accepted": notification.action, "held": "hold"}.get(*[receipt.outcome] * 2)
            assert expected["outcome"].startswith(outcome), case["file"]
            if outcome == "read":
                entries = world.services.store.inbox.find(expected["notification_id"])
                marketplaces = expected.get("read_marketplaces", [expected["marketplace_id"]])
                assert [key[2:] for key in entries[0].work] == [
                    (marketplace, *expected["skus"]) for marketplace in marketplaces
                ]


def bare(path: Path):
    message = json.loads(path.read_bytes())
    return message.get("detail", message)


def test_an_order_from_a_channel_other_than_amazon_is_noted(world):
    world.add_seller(sweeps=False)
    summary = {"MarketplaceId": "A2ZV50J4W1RKNI"}
    order = {"OrderChangeNotification": {"SellerId": SELLER, "Summary": summary}}
    world.deliver(world.amazon.message("ORDER_CHANGE", order, SELLER))
    (event,) = world.events("Notification Received")
    assert event["marketplace_ids"] == ["A2ZV50J4W1RKNI"]
