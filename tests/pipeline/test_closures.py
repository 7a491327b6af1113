"""A marketplace's fault is its own, costs next to nothing, and ends without help."""

import pytest

from spapi_inbox.domain.marketplaces import find_marketplace
from spapi_inbox.domain.work import Cause, Mark
from spapi_inbox.kinds.listings.work import FULL_SWEEP
from spapi_inbox.runtime.clock import DAY, HOUR, MINUTE
from tests.world import SELLER


def ids(*countries):
    return tuple(find_marketplace(country).id for country in countries)


def notify_new(world, marketplace, count):
    skus = world.amazon.seed_catalogue(SELLER, marketplace, count)
    world.notify(*(world.amazon.listing(SELLER, marketplace, sku) for sku in skus))


def swept(world):
    """The marketplaces of the full sweeps that finished since the last call."""
    found = [event["marketplace_id"] for event in world.events("Sweep Finished")]
    world.aws.events.entries.clear()
    return tuple(found)


@pytest.mark.parametrize("status", [400, 403])
def test_refused_marketplaces_are_named_and_the_other_goes_on_as_usual(world, status):
    world.add_seller(SELLER, ["UK", "DE", "FR"])
    world.run(5 * MINUTE)
    for marketplace in ("UK", "DE"):
        world.amazon.inject(status, marketplace=marketplace)
    world.run(HOUR)
    swept(world)
    world.amazon.reset_counts()
    world.run(DAY)
    lane = world.lane(SELLER, "FR")
    assert (lane.closed_marketplace_ids, lane.fault) == (ids("UK", "DE"), None)
    assert (swept(world), world.amazon.count("createReport")) == (ids("FR"), 1)
    assert world.amazon.count(status=status) <= 2 * DAY / (5 * MINUTE)
    notify_new(world, "FR", 1)
    world.run_until(lambda: world.copy(SELLER, "FR"), within=2)


@pytest.mark.parametrize(
    ("status", "marketplaces"), [(403, ["US", "CA"]), (400, ["US", "CA"]), (400, ["CA"])]
)
def test_work_waits_at_no_cost_and_goes_on_when_the_marketplace_reopens(
    world, status, marketplaces
):
    world.add_seller(SELLER, marketplaces, sweeps=False)
    world.amazon.inject(status, marketplace="CA")
    notify_new(world, "CA", 700)
    world.run(HOUR)
    assert world.lane().closed_marketplace_ids == ids("CA")
    assert world.amazon.count() < 50
    writes, reads = world.aws.dynamodb.writes, world.aws.dynamodb.items_read
    world.run(HOUR)
    assert world.aws.dynamodb.writes - writes < 100
    assert world.aws.dynamodb.items_read - reads < 300
    assert not any(row.get("attempts") for row in world.aws.dynamodb.rows.values())

    world.amazon.clear_faults()
    world.run(7 * MINUTE)
    assert world.lane().closed_marketplace_ids == ()
    assert world.copy(SELLER, "CA") == world.truth(SELLER, "CA")
    world.run(10 * MINUTE)
    assert swept(world) == ids("CA")


def test_nothing_is_read_for_a_marketplace_that_has_left_the_lane(world):
    (lane,) = world.add_seller(SELLER, ["US", "CA"], sweeps=False)
    notify_new(world, "CA", 600)
    world.run(1)
    world.services.store.lanes.change(lane.id, marketplace_ids=ids("US"))
    world.run(2)
    world.amazon.reset_counts()
    world.run(HOUR)
    assert (world.amazon.count(), world.aws.dynamodb.has_work()) == (0, False)
    assert len(world.copy(SELLER, "CA")) < 400


def test_a_marketplace_that_is_added_under_a_running_worker_is_imported(world):
    world.add_seller(SELLER, ["US"], sweeps=False)
    world.notify(world.amazon.create(SELLER, "US", "SKU"))
    world.run(0.1)
    world.services.store.lanes.register(SELLER, "na", list(ids("CA")), world.clock.now())
    world.amazon.add_seller(SELLER, ["US", "CA"])
    world.amazon.create(SELLER, "CA", "SKU")
    sweep = world.key("", SELLER, "CA", FULL_SWEEP)
    world.services.store.work.mark(world.lane(), [Mark(sweep, Cause.OPERATOR)])
    world.run(2 * MINUTE)
    assert list(world.copy(SELLER, "CA")) == ["SKU"]
