"""No cause of hold grows without bound, or warns while nothing is wrong."""

from collections import Counter

import pytest

from spapi_inbox.runtime.clock import DAY, MINUTE
from spapi_inbox.store.holds import MAX_SAMPLES
from tests.health.test_health_rules import breaks, imported
from tests.world import SELLER

MEXICO = "A1AM78C64UM0Y8"


@pytest.fixture
def world():
    return imported()


def send(world, count, seller=SELLER, marketplace=MEXICO):
    payload = {"SellerId": seller, "MarketplaceId": marketplace, "Sku": "SKU"}
    for _ in range(count):
        message = world.amazon.message("LISTINGS_ITEM_STATUS_CHANGE", payload, seller)
        assert world.deliver(message) == []


def rows(world):
    return {key: row for key, row in world.aws.dynamodb.rows.items() if key[0].startswith("hold#")}


def causes(world):
    return Counter(held.hold.cause for held in world.services.store.holds.all())


def test_an_unregistered_marketplace_is_counted_and_sampled_and_only_a_hint(world, cli):
    send(world, 150)
    world.run(MINUTE)
    assert causes(world) == {"unregistered-marketplace": MAX_SAMPLES}
    health = world.health()
    assert (health.verdict, world.alarms(), health.days[-1].counts) == ("ok", set(), {"held": 150})
    assert "not registered were set aside: 100 or more" in cli("health").stdout


def test_every_hold_expires(world):
    send(world, 1)
    send(world, 1, seller="A2STRANGER")
    expiry = int(world.clock.now() + 30 * DAY)
    assert [row["expires"] for row in rows(world).values()] == [expiry, expiry]


def test_one_causes_samples_leave_room_for_anothers(world):
    send(world, MAX_SAMPLES + 1)
    world.amazon.application_id = "amzn1.sp.solution.foreign"
    send(world, 1)
    assert causes(world) == {"unregistered-marketplace": MAX_SAMPLES, "foreign-application": 1}


def test_another_application_warns_only_when_it_names_our_seller(world):
    world.amazon.application_id = "amzn1.sp.solution.foreign"
    send(world, 1, seller="A2STRANGER")
    assert (world.broken(), len(world.health().hints)) == (set(), 1)
    send(world, 1)
    breaks(world, "holds", "warning", "on hold: 1")


def test_holds_of_format_1_are_sorted_by_cause_and_given_an_expiry(world):
    send(world, 3)
    send(world, 1, seller="A2STRANGER")
    for key, row in rows(world).items():
        as_it_was = {name: value for name, value in row.items() if name != "expires"}
        world.aws.dynamodb.store(key, as_it_was | {"list_pk": "holds"})
    assert world.health().gauges.holds == 4
    world.run(MINUTE)
    assert world.health().gauges.holds == 1
    assert causes(world) == {"unregistered-marketplace": 3, "unregistered-seller": 1}
    assert all(row["expires"] > world.clock.now() + 29 * DAY for row in rows(world).values())
