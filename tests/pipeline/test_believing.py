"""Stale, partial and lagging answers, and keys that are marked faster than they can be read."""

from dataclasses import replace

import pytest

from spapi_inbox.domain.record import State
from spapi_inbox.local.simulator import Issue, version_of
from spapi_inbox.runtime.clock import DAY, HOUR, MINUTE
from tests.world import SELLER, World

SEARCH, GET = "searchListingsItems", "getListingsItem"
STATUS, ISSUES = "LISTINGS_ITEM_STATUS_CHANGE", "LISTINGS_ITEM_ISSUES_CHANGE"
QUANTITY = "LISTINGS_ITEM_MFN_QUANTITY_CHANGE"


def settled(sku="SKU", latency=0.2, **fields):
    """A world without sweeps, in which a listing and two others have been read and rechecked."""
    world = World(latency=latency)
    world.add_seller(sweeps=False)
    world.amazon.seed_catalogue(SELLER, "US", [sku], **fields)
    skus = [sku, *world.amazon.seed_catalogue(SELLER, "US", 2)]
    world.notify(*(world.amazon.listing(SELLER, "US", each) for each in skus))
    world.run(2 * HOUR)
    world.events()
    world.aws.events.entries.clear()
    world.amazon.reset_counts()
    return world


def change(world, sku="SKU", type=STATUS, **fields):
    world.notify(world.amazon.edit(SELLER, "US", sku, **fields), type=type)


def first_changes(world):
    return [event["changes"][0] for event in world.events()]


@pytest.mark.parametrize("sku", ["SKU", "read,singly"])
@pytest.mark.parametrize("touch", [True, False])
def test_one_stale_answer_is_neither_saved_nor_published(sku, touch):
    world = settled(sku)
    change(world, sku, buyable=False, touch=touch)
    world.run(29 * MINUTE)
    fault = world.amazon.inject("stale", times=1)
    for _ in range(20):
        world.run(MINUTE)
        assert world.copy() == world.truth()
    assert (fault.hits, first_changes(world)) == (1, ["stopped_being_buyable"])
    assert world.work(sku).priority is None


@pytest.mark.parametrize("kind", ["stale", "partial", "no_summary"])
def test_minutes_of_plainly_worse_answers_from_both_operations_change_nothing(kind):
    world = settled()
    change(world, issues=[Issue(enforcement="LISTING_SUPPRESSED")], touch=True, type=ISSUES)
    world.run(2 * HOUR)
    published, good = world.events(), world.copy()
    with world.amazon.inject(kind):
        world.notify(world.amazon.listing(SELLER, "US", "SKU"))
        world.run(4 * MINUTE)
        assert (world.copy(), world.work("SKU").dirty) == (good, True)
    world.run(3 * MINUTE)
    assert (world.copy(), world.work("SKU").dirty, world.events()) == (good, False, published)


def test_a_first_answer_with_only_summaries_is_not_saved_on_one_sighting():
    world = settled()
    world.amazon.inject("partial", times=1)
    world.notify(world.amazon.create(SELLER, "US", "new"))
    world.run(HOUR)
    assert (world.copy(), first_changes(world)) == (world.truth(), ["created"])


def test_a_stale_search_does_not_revive_a_deleted_listing():
    world = settled()
    world.notify(world.amazon.delete(SELLER, "US", "SKU"))
    world.run(2 * HOUR)
    fault = world.amazon.inject("stale", operation=SEARCH)
    world.notify(world.amazon.listing(SELLER, "US", "SKU"))
    world.run(HOUR)
    assert fault.hits
    assert (world.document("SKU").state, first_changes(world)) == (State.DELETED, ["deleted"])


def test_a_real_change_that_undoes_the_last_is_saved_within_seconds():
    world = settled()
    for buyable in (False, True):
        change(world, buyable=buyable, touch=False)
        world.run(5)
        assert world.copy() == world.truth()


@pytest.mark.parametrize("fields", [{"updated_at": 1_600_000_000}, {"has_summary": False}])
def test_a_worse_answer_that_lasts_is_the_truth_and_is_saved(fields):
    world = settled()
    change(world, **fields)
    world.run(7 * MINUTE)
    assert world.copy() == world.truth()


@pytest.mark.parametrize("lag", [20, 35, 56, 120])
@pytest.mark.parametrize(
    ("type", "fields"),
    [
        (STATUS, {"buyable": False}),
        (STATUS, {"deleted": True}),
        (ISSUES, {"issues": []}),
        (ISSUES, {"issues": [Issue("another error")]}),
        (QUANTITY, {"quantity": 0}),
    ],
)
def test_a_notified_change_is_found_within_half_an_hour_of_amazon_showing_it(lag, type, fields):
    world = settled(issues=[Issue()])
    change(world, type=type, touch=False, lag=lag * MINUTE, **fields)
    world.run((lag + 30) * MINUTE)
    document = world.document("SKU")
    if "deleted" in fields:
        assert document.state is not State.PRESENT
    else:
        assert document.item == world.truth()["SKU"]


def test_a_late_notification_does_not_end_the_rechecks_of_a_newer_one():
    world = settled()
    older = world.amazon.listing(SELLER, "US", "SKU")
    change(world, buyable=False, touch=False, lag=HOUR)
    world.run(MINUTE)
    world.notify(older)
    world.run(90 * MINUTE)
    assert world.copy() == world.truth()


def test_rechecks_of_a_notification_that_never_comes_true_end_after_a_day():
    world = settled()
    change(world, buyable=False, lag=30 * DAY)
    world.run(DAY + HOUR)
    assert world.work("SKU").priority is None
    assert world.amazon.count() <= 13


@pytest.mark.parametrize(("latency", "gap"), [(0.2, 0.15), (0.2, 0.5), (1.0, 0.9)])
@pytest.mark.parametrize(("sku", "touch"), [("SKU", True), ("SKU", False), ("a,b", True)])
def test_a_hot_key_stays_seconds_behind_for_few_calls(latency, gap, sku, touch):
    world = settled(sku, latency)
    for number in range(int(2 * MINUTE / gap)):
        change(world, sku, QUANTITY, quantity=9999 - number, touch=touch)
        world.run(gap)
        unseen = world.amazon.history(SELLER, "US", sku)[version_of(world.document(sku).item) :]
        assert not unseen or world.clock.now() - unseen[0].changed_at <= 15
    assert world.amazon.count() < 2 * 40
    world.run(10)
    assert (world.copy(), world.work(sku).dirty) == (world.truth(), False)


def test_a_hot_keys_superseded_read_leaves_it_dirty_and_never_replaces_a_later_read():
    world = settled()
    world.services.store.lanes.change(world.lane().id, status="paused")
    store = world.services.store.work
    for _ in range(3):
        ticket = world.work("SKU")
        change(world)
        assert not store.complete(ticket, ticket.read(world.clock.now()))
    ticket = world.work("SKU")
    change(world)
    assert store.complete(ticket, replace(ticket.read(world.clock.now()), digest="later"))
    assert not store.complete(ticket, replace(ticket.read(world.clock.now()), digest="earlier"))
    saved = world.work("SKU")
    assert (saved.digest, saved.dirty, saved.priority.urgent) == ("later", True, True)


def test_witnesses_that_cannot_be_read_confirm_nothing():
    world = settled()
    world.notify(world.amazon.create(SELLER, "US", "WITNESS"))
    world.run(MINUTE)
    before = world.copy()
    world.amazon.inject("partial", sku="SKU")
    failure = world.amazon.inject(500, operation="getListingsItem", sku="WITNESS")
    change(world, price="1.00")
    world.run_until(lambda: failure.hits, within=2 * HOUR, step=MINUTE)
    world.run(MINUTE)
    assert world.copy() == before
