"""A deletion needs two 404s, ten minutes apart, and proof that Amazon answers truly."""

from collections import Counter

import pytest

from spapi_inbox import Inbox
from spapi_inbox.domain.record import State
from spapi_inbox.local.simulator import ReportStyle
from spapi_inbox.runtime.clock import DAY, HOUR, MINUTE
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
        world.run(DAY + HOUR)  # the rechecks of a read that contradicts its notification
        assert (world.document("ghost"), world.work("ghost").priority) == (None, None)


def test_one_false_404_deletes_nothing_and_announces_nothing():
    world, skus = imported(3)
    world.amazon.inject("not_found", sku=skus[0], times=2)  # the search, then the single read
    world.notify(world.amazon.listing(SELLER, "US", skus[0]))
    world.run_until(lambda: world.document(skus[0]).state is State.MISSING, within=5, step=0.05)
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
    Inbox(world.services).confirm_deleted()
    world.run(HOUR)
    assert states(world, skus) == {State.DELETED: 201, State.PRESENT: 49}


def test_an_emptied_marketplace_gives_no_proof_and_waits_for_the_operator():
    world, skus = imported(3)
    world.notify(*(world.amazon.delete(SELLER, "US", sku) for sku in skus))
    world.run(2 * DAY)
    assert (states(world, skus), world.events()) == ({State.MISSING: 3}, [])
    Inbox(world.services).confirm_deleted()
    world.run(MINUTE)
    assert states(world, skus) == {State.DELETED: 3}


@pytest.mark.parametrize(
    ("listings", "notified", "probability"),
    [(3, 3, 1), (300, 150, 1), (300, 250, 1), (40, 20, 0.7)],
)
def test_hours_of_false_404s_delete_nothing_and_listings_return_in_minutes(
    listings, notified, probability
):
    world, skus = imported(listings)
    with world.amazon.inject("not_found", probability=probability):
        world.notify(*(world.amazon.edit(SELLER, "US", s, quantity=3) for s in skus[:notified]))
        world.run(7 * HOUR)
    world.run(5 * MINUTE)
    assert states(world, skus) == {State.PRESENT: listings}
    assert {change for event in world.events() for change in event["changes"]} == {
        "quantity_changed",
        "attributes_changed",  # the simulator's version stamp
        "image_changed",  # the same
    }


def test_a_missing_listing_that_search_omits_returns_in_minutes_too():
    world, _ = imported(3)
    hidden = world.amazon.create(SELLER, "US", "hidden", searchable=False)
    world.notify(hidden)
    world.run(HOUR)
    with world.amazon.inject("not_found"):
        world.notify(hidden)
        world.run(3 * HOUR)
    assert world.document("hidden").state is State.MISSING
    world.run(5 * MINUTE)
    assert world.document("hidden").state is State.PRESENT


def test_a_real_deletion_during_false_404s_goes_through_once_amazon_answers_again():
    world, (gone, *others) = imported(3)
    with world.amazon.inject("not_found"):
        world.notify(world.amazon.delete(SELLER, "US", gone))
        world.run(5 * HOUR)
        assert world.document(gone).state is State.MISSING
    world.run(15 * MINUTE)
    assert states(world, [gone, *others]) == {State.DELETED: 1, State.PRESENT: 2}


def test_an_unconfirmed_wave_backs_off():
    world, skus = imported(1000)
    world.notify(*(world.amazon.delete(SELLER, "US", sku) for sku in skus[:990]))
    world.run(2 * HOUR)
    world.amazon.reset_counts()
    world.run(HOUR)
    assert states(world, skus)[State.MISSING] == 990
    assert world.amazon.count() < 200


def test_the_check_of_missing_listings_ends_when_none_is_left():
    world, (gone, *_) = imported(3)
    world.notify(world.amazon.delete(SELLER, "US", gone))
    world.run(HOUR)
    world.amazon.reset_counts()
    world.run(HOUR)
    assert world.amazon.count("getListingsItem") == 0


@pytest.mark.parametrize("failing", [{"sku": "NEWEST"}, {"operation": "searchListingsItems"}])
def test_another_call_that_always_fails_does_not_put_a_deletion_off_for_ever(failing):
    world, (gone, _) = imported(2)
    world.notify(world.amazon.create(SELLER, "US", "NEWEST"))
    world.run(2)
    world.amazon.inject(500, **failing)
    world.notify(world.amazon.delete(SELLER, "US", gone))
    world.run(15 * MINUTE)
    assert world.document(gone).state is State.DELETED
    assert world.amazon.count("getListingsItem") < 1000  # and it is not asked for without pause
