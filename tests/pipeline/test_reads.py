"""Reads are batched and paced, and only a good answer to a current ticket is saved."""

import base64
import random
from dataclasses import replace

import pytest

from spapi_inbox.domain.record import State
from spapi_inbox.local.simulator import Issue
from spapi_inbox.runtime.clock import DAY, HOUR, MINUTE
from spapi_inbox.store.work_rows import FAILED
from tests.world import SELLER, World

SEARCH, GET = "searchListingsItems", "getListingsItem"
ODD_SKUS = [
    *("a b", " lead", "trail ", "a/b", "a#b", "a,b", "a", "A", "b", "a%20b", "a+b", "a&b=c?"),
    *(
        ".",
        "..",
        "../x",
        "商品＆１",
        "é",
        "e\u0301",
        "😀",
        "0012",
        "a\tb",
        "'\"<>\\",
        "A 3/4+1,5#%2C",
    ),
]


@pytest.fixture
def world():
    world = World()
    world.add_seller(sweeps=False)
    return world


def notify_new(world, skus, **fields):
    skus = world.amazon.seed_catalogue(SELLER, "US", skus, **fields)
    world.notify(*(world.amazon.listing(SELLER, "US", sku) for sku in skus))
    return skus


def change(world, sku, **fields):
    world.notify(world.amazon.edit(SELLER, "US", sku, **fields))


def test_an_idle_lane_reads_at_once_by_search_and_then_lets_go(world):
    notify_new(world, ["SKU"])
    world.run(2)
    assert world.copy() == world.truth()
    assert (world.amazon.count(SEARCH), world.amazon.count(GET), world.running) == (1, 0, [])


@pytest.mark.parametrize("offset", [n / 10 for n in range(1, 16)])
def test_work_that_comes_as_the_worker_leaves_is_not_left_to_the_schedule(world, offset):
    world.aws.dynamodb.index_lag = lambda: 0.4
    notify_new(world, ["first"])
    world.run(offset)
    notify_new(world, ["second"])
    world.run(2)
    assert world.copy() == world.truth()


def test_a_backlog_drains_in_full_batches_at_the_quota_across_hand_overs(world):
    skus = notify_new(world, 5000)
    world.run(51)
    assert world.copy() == world.truth()
    assert dict(world.amazon.calls) == {("token", 200): 1, (SEARCH, 200): len(skus) / 20}


def test_any_sku_works_byte_for_byte(world):
    notify_new(world, ODD_SKUS)
    world.run(5)
    assert world.copy() == world.truth()
    assert world.amazon.count(GET) == 4  # the commas and the spaces at an end

    world.amazon.inject(500, operation=SEARCH)
    for sku in ODD_SKUS:
        change(world, sku, price="1.00")
    world.run(15)
    assert world.copy() == world.truth()


@pytest.mark.parametrize(
    "fault",
    [
        403,
        404,
        429,
        500,
        503,
        "timeout",
        "drop",
        "not_json",
        "empty",
        "other_sku",
        "other_marketplace",
    ],
)
def test_a_bad_answer_never_replaces_a_good_copy(world, fault):
    notify_new(world, ["SKU"])
    world.run(2)
    good = world.copy()
    with world.amazon.inject(fault):
        change(world, "SKU", buyable=False)
        world.run(2 * MINUTE)
        assert world.copy() == good
        assert world.work("SKU").priority is not None
    world.run(15 * MINUTE)
    assert world.copy() == world.truth()


def test_an_answer_that_lacks_its_summaries_is_a_bad_answer(world):
    def without_summaries(*request):
        reply = honest(*request)
        return reply._replace(body=reply.body.replace(b'"summaries"', b'"other"'))

    notify_new(world, ["SKU"])
    world.run(2)
    good, honest = world.copy(), world.amazon.handle
    world.amazon.handle = without_summaries
    change(world, "SKU", buyable=False)
    world.run(MINUTE)
    assert world.copy() == good
    assert "no summaries" in world.work("SKU").error


def test_a_read_in_flight_is_superseded_by_a_mark(world):
    notify_new(world, ["SKU"])

    def mark_once(call, response):
        if call.operation == SEARCH:
            world.amazon.after_answer = None
            change(world, "SKU", price="2.00")

    world.amazon.after_answer = mark_once
    world.run(2)
    assert world.copy() == world.truth()
    assert world.work("SKU").revision == 1
    assert [event["after"]["price"] for event in world.events()] == ["2.00"]


def test_of_two_tickets_of_one_generation_only_the_first_completion_counts(world):
    notify_new(world, ["SKU"])
    slow = world.work("SKU")
    world.run(2)
    saved = world.work("SKU")
    assert slow.generation == saved.generation
    assert not world.services.store.work.complete(slow, replace(slow.read(0), digest="stale"))
    assert not world.services.store.work.complete(slow, slow.fail(0, "late failure"))
    assert world.work("SKU") == saved


def test_an_unchanged_read_raises_the_revision_and_rewrites_nothing(world):
    world.amazon.listings.shuffle = True
    notify_new(world, ["SKU"], issues=[Issue(str(code)) for code in range(6)])
    world.run(2)
    first = world.document("SKU")
    with world.amazon.inject(500, operation=SEARCH):  # the other operation answers
        world.notify(world.amazon.listing(SELLER, "US", "SKU"))
        world.run(5)
    assert (world.work("SKU").revision, world.work("SKU").dirty) == (2, False)
    assert world.document("SKU") == first


def test_rechecks_count_from_the_latest_notification_and_catch_a_lagging_read(world):
    notify_new(world, ["SKU"])
    world.run(200)
    latest = world.clock.now()
    change(world, "SKU", buyable=False, lag=20 * MINUTE)
    world.run(10)
    assert world.work("SKU").due_at == pytest.approx(latest + 300, abs=1)
    world.run(25 * MINUTE)
    assert world.copy() != world.truth()
    world.run(7 * MINUTE)
    assert world.copy() == world.truth()
    world.run(DAY)
    # The read that changed the copy was rechecked too.
    assert (world.amazon.count(SEARCH), world.work("SKU").priority) == (5, None)


def test_a_listing_with_no_summary_is_read_alone_and_is_a_real_state(world):
    notify_new(world, ["SKU"], has_summary=False, issues=[Issue()])
    world.run(2)
    assert world.copy()["SKU"]["summaries"] == []
    assert (world.work("SKU").state, world.work("SKU").dirty) == (State.PRESENT, False)


def test_single_reads_never_hold_up_batches(world):
    notify_new(world, [f"comma,{n}" for n in range(300)])
    world.run(5)
    notify_new(world, ["plain"])
    world.run(1)
    assert "plain" in world.copy()
    assert len(world.copy()) < 50


def test_one_sku_that_fails_its_batch_does_not_fail_its_mates(world):
    for status in (400, 500):
        skus = notify_new(world, 20)
        world.amazon.inject(status, sku=skus[7])
        world.run(15)
        assert set(skus) - set(world.copy()) == {skus[7]}
        assert str(status) in world.work(skus[7]).error


def test_a_key_climbs_the_ladder_to_failed_and_a_mark_still_retries_it(world):
    fault = world.amazon.inject(500, sku="SKU")
    notify_new(world, ["SKU"])
    world.run(30)
    assert world.work("SKU").attempts == 4
    for _ in range(10):  # reads that marks bring forward cost no attempt
        change(world, "SKU")
        world.run(5)
    world.run(DAY)
    assert (world.work("SKU").retrying, world.work("SKU").failed) == (True, False)
    world.run(10 * HOUR)
    (failed,) = world.services.store.work.in_trouble(FAILED)
    assert (failed.dirty, failed.due_at - world.clock.now() <= DAY) == (True, True)

    fault.clear()
    change(world, "SKU")
    world.run(10)
    assert world.copy() == world.truth()
    assert list(world.services.store.work.in_trouble(FAILED)) == []


def test_a_sku_notified_twice_a_second_still_gets_saved(world):
    notify_new(world, ["SKU"])
    for quantity in range(60):
        world.run(0.5)
        change(world, "SKU", quantity=quantity)
    assert world.work("SKU").revision > 10


def test_a_listing_over_the_item_limit_is_stored_whole(world):
    noise = base64.b64encode(random.Random(1).randbytes(600_000)).decode()
    notify_new(world, ["SKU"], attributes={"noise": noise})
    world.run(2)
    change(world, "SKU", buyable=False)
    world.run(2)
    assert world.copy() == world.truth()
    assert world.events()[-1]["before"]["buyable"] is True


def test_an_access_token_is_cached_and_renewed_when_amazon_drops_it(world):
    notify_new(world, ["SKU"])
    world.run(10 * MINUTE)
    assert world.amazon.count("token") == 1
    world.amazon.expire_access_tokens()
    change(world, "SKU", price="3.00")
    world.run(2)
    assert world.copy() == world.truth()
    assert world.amazon.count("token") == 2


def test_quantity_notifications_across_twelve_marketplaces_cause_no_single_reads():
    world = World()
    countries = ["UK", "IE", "DE", "FR", "IT", "ES", "NL", "BE", "SE", "PL", "TR", "AE"]
    world.add_seller(marketplaces=countries, sweeps=False)
    listings = [
        world.amazon.create(SELLER, countries[(n + step) % 12], f"SKU-{n}")
        for step in (0, 1, 5)
        for n in range(500)
    ][:500]
    for _ in range(20):
        world.notify(*listings, type="LISTINGS_ITEM_MFN_QUANTITY_CHANGE")
        world.run(10)
    world.run(HOUR)
    assert all(world.copy(SELLER, each) == world.truth(SELLER, each) for each in countries)
    assert world.amazon.count(GET) == 0
