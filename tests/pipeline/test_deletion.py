"""Only two 404s, ten minutes apart, from an Amazon that shows other listings, delete."""

from collections import Counter

import pytest

from spapi_inbox.clock import DAY, HOUR, MINUTE
from spapi_inbox.local.simulator import ReportStyle
from spapi_inbox.work import State
from tests.world import SELLER, World


def imported(listings):
    world = World()
    world.amazon.add_seller(SELLER)
    skus = world.amazon.seed_catalogue(SELLER, "US", listings)
    world.add_seller()
    world.run(2 * MINUTE)
    return world, skus


def states(world, skus):
    return Counter(world.document(sku).state for sku in skus)


def test_a_listing_goes_missing_then_deleted_keeps_its_copy_and_can_return():
    world, (sku, *_) = imported(3)
    copy = world.document(sku).item
    world.notify(world.amazon.delete(SELLER, "US", sku))
    world.run(10 * MINUTE - 1)
    assert (world.document(sku).state, world.events()) == (State.MISSING, [])
    world.run(2 * MINUTE)
    assert (world.document(sku).state, world.document(sku).item) == (State.DELETED, copy)

    world.notify(world.amazon.restore(SELLER, "US", sku))
    world.run(2)
    assert world.copy() == world.truth()
    assert [event["changes"][:2] for event in world.events()] == [
        ["deleted", "stopped_being_buyable"],
        ["returned", "became_buyable"],
    ]


def test_a_deleted_notification_alone_deletes_nothing():
    world, skus = imported(1)
    message = world.amazon.notification(world.amazon.listing(SELLER, "US", skus[0]))
    message["detail"]["Payload"]["Status"] = ["DELETED"]
    world.deliver(message)
    world.run(HOUR)
    assert states(world, skus) == {State.PRESENT: 1}


def test_a_sku_that_was_never_seen_is_not_a_deleted_listing():
    world, _ = imported(1)
    with world.amazon.inject("not_found", sku="ghost"):
        world.notify(world.amazon.create(SELLER, "US", "ghost"))
        world.run(HOUR)
        assert (world.document("ghost"), world.work("ghost").priority) == (None, None)


def test_one_false_404_deletes_nothing_and_announces_nothing():
    world, skus = imported(3)
    world.amazon.inject("not_found", sku=skus[0], times=2)  # the search, then the single read
    world.notify(world.amazon.listing(SELLER, "US", skus[0]))
    world.run(5)
    assert world.document(skus[0]).state is State.MISSING
    world.run(HOUR)
    assert (states(world, skus), world.events()) == ({State.PRESENT: 3}, [])


def test_search_misses_and_an_empty_report_delete_nothing():
    world, skus = imported(30)
    world.amazon.inject("not_found", operation="searchListingsItems")
    world.amazon.report_style = ReportStyle(empty=True)
    world.run(2 * DAY)
    assert (states(world, skus), world.events()) == ({State.PRESENT: 30}, [])


@pytest.mark.parametrize("listings", [1, 30, 500])
@pytest.mark.parametrize("fault", ["not_found", 404])
def test_an_hour_of_404s_for_everything_deletes_nothing(listings, fault):
    world, skus = imported(listings)
    with world.amazon.inject(fault):
        world.notify(*(world.amazon.listing(SELLER, "US", sku) for sku in skus))
        world.run(HOUR)
    world.run(HOUR)
    assert (states(world, skus), world.events()) == ({State.PRESENT: listings}, [])


def test_a_wave_of_real_deletions_waits_for_the_operator():
    world, skus = imported(250)
    world.notify(*(world.amazon.delete(SELLER, "US", sku) for sku in skus[:201]))
    world.run(8 * HOUR)
    assert states(world, skus) == {State.MISSING: 201, State.PRESENT: 49}
    world.services.lanes.change(world.lane().id, deletions_confirmed_at=world.clock.now())
    world.run(HOUR)
    assert states(world, skus) == {State.DELETED: 201, State.PRESENT: 49}


def test_a_small_marketplace_that_is_really_emptied_converges_unaided():
    world, skus = imported(3)
    world.notify(*(world.amazon.delete(SELLER, "US", sku) for sku in skus))
    world.run(7 * HOUR)
    assert states(world, skus) == {State.DELETED: 3}


@pytest.mark.parametrize(
    ("failing", "within"),
    [({"sku": "NEWEST"}, 15 * MINUTE), ({"operation": "searchListingsItems"}, 7 * HOUR)],
)
def test_another_call_that_always_fails_does_not_put_a_deletion_off_for_ever(failing, within):
    world, (gone, _) = imported(2)
    world.amazon.create(SELLER, "US", "NEWEST")
    world.amazon.inject(500, **failing)
    world.notify(world.amazon.delete(SELLER, "US", gone))
    world.run(within)
    assert world.document(gone).state is State.DELETED
    assert world.amazon.count("getListingsItem") < 1000  # and it is not asked for without pause
