"""Answers that Amazon seldom gives leave the copy right."""

import json

import pytest

from spapi_inbox.kinds.listings import problem
from spapi_inbox.kinds.listings.sweeps import report, search, steps
from spapi_inbox.runtime.clock import HOUR, MINUTE
from tests.pipeline.test_sweep_faults import next_recent_sweep, reprice, wrong
from tests.pipeline.test_sweeps import SEARCH, finish_sweep, imported, seeded, sweep_now
from tests.world import SELLER, World


def rewrite(world, change):
    """Pass each good JSON answer of SP-API through `change(url, answer)`. Returns the undo."""
    honest = world.amazon.handle

    def handle(method, url, *rest):
        response = honest(method, url, *rest)
        if response.status != 200 or "/na/" not in url:
            return response
        answer = response.json()
        change(url, answer)
        return response._replace(body=json.dumps(answer).encode())

    world.amazon.handle = handle
    return lambda: setattr(world.amazon, "handle", honest)


@pytest.mark.parametrize("spoilt", [{"attributes": []}, {"issues": "none"}, {"offers": [7]}])
def test_a_malformed_dataset_is_not_saved_and_the_read_is_tried_again(spoilt):
    world, [sku] = imported(1)
    before = world.copy()

    def spoil(url, answer):
        for item in answer.get("items", [answer]):
            item.update(spoilt)

    undo = rewrite(world, spoil)
    world.notify(world.amazon.edit(SELLER, "US", sku, title="New"))
    world.run(10)
    assert world.copy() == before
    undo()
    world.run(10 * MINUTE)
    assert world.copy() == world.truth() != before


def test_a_cancelled_report_is_an_empty_one_and_no_failure():
    world, _ = seeded(3)

    def cancel(url, answer):
        if "processingStatus" in answer:
            answer["processingStatus"] = "CANCELLED"
            answer.pop("reportDocumentId", None)

    rewrite(world, cancel)
    world.add_seller()
    assert finish_sweep(world).error is None
    assert (world.amazon.count("getReport") > 0, world.amazon.count("download")) == (True, 0)
    assert world.copy() == world.truth()


def test_a_search_that_ignores_its_dates_is_given_up_and_the_report_completes_the_import():
    world, _ = seeded(1100)
    honest = world.amazon.handle

    def without_dates(method, url, *rest):
        path, _, query = url.partition("?")
        kept = (each for each in query.split("&") if not each.startswith(("lastUpd", "created")))
        return honest(method, f"{path}?{'&'.join(kept)}", *rest)

    world.amazon.handle = without_dates
    world.add_seller()
    assert "ignores the dates" in finish_sweep(world).error
    assert world.copy() == world.truth()


def test_with_rechecks_turned_off_a_notification_costs_one_read():
    world = World(recheck_after_seconds=[])
    world.add_seller(sweeps=False)
    world.notify(world.amazon.create(SELLER, "US", "A"))
    world.run(HOUR)
    assert world.copy() == world.truth()
    assert world.amazon.count(SEARCH) + world.amazon.count("getListingsItem") == 1


@pytest.mark.parametrize(
    ("link", "is_parent"),
    [
        ({"type": "VARIATION", "childSkus": ["S", "M"]}, True),
        ({"type": "VARIATION", "parentSkus": ["SHIRT"]}, False),
        ({"type": "PACKAGE_HIERARCHY", "childSkus": ["UNIT"]}, False),
    ],
)
def test_only_a_variation_parent_is_excused_for_not_being_buyable(link, is_parent):
    item = {"summaries": [{"status": []}], "relationships": [{"relationships": [link]}]}
    assert (problem.reason(item, 0) is problem.Reason.PARENT) is is_parent


def test_one_dataset_that_search_shows_empty_is_confirmed_by_a_single_read():
    world, [sku] = imported(1)

    def drop_offers(url, answer):
        for item in answer.get("items", ()):
            item["offers"] = []

    rewrite(world, drop_offers)
    world.amazon.reset_counts()
    world.notify(world.amazon.edit(SELLER, "US", sku, title="New"))
    world.run(10)
    assert world.amazon.count("getListingsItem") >= 1
    assert world.copy() == world.truth()


def test_listings_that_leave_a_span_hide_none_although_the_page_before_fails():
    world, skus = imported(100)
    reprice(world, skus)
    left, spoilt = [], []

    def interfere(call, response):
        if "lastUpdatedAfter" not in call.query or response.status != 200:
            return
        if not left and "pageToken" in call.query:
            left.append(response.json()["items"][0]["sku"])
            world.amazon.edit(SELLER, "US", left[0], price="9.00")
        elif left and not spoilt:
            spoilt.append(world.amazon.inject(400, operation=SEARCH, times=1))

    world.amazon.after_answer = interfere
    next_recent_sweep(world)
    next_recent_sweep(world)
    assert spoilt[0].hits == 1
    assert wrong(world) == set()


def test_a_sweep_with_too_many_unreadable_listings_marks_them_all(monkeypatch):
    monkeypatch.setattr(steps, "MAX_UNREADABLE", 2)
    world, skus = imported(100)
    world.amazon.listings.unreadable.update(skus[5::20])
    sweep_now(world)
    assert {sku for sku in skus if world.work(sku).error} == set(skus[5::20])


def test_a_search_that_too_many_listings_break_is_given_up_and_made_good_later(monkeypatch):
    monkeypatch.setattr(search, "MAX_UNREADABLE", 1)
    world, skus = imported(60)
    reprice(world, skus, apart=2)
    world.amazon.listings.unreadable.update(skus[5::20])
    result = next_recent_sweep(world)
    assert ("fails every search" in result.error, result.checked < 50) == (True, True)
    world.amazon.listings.unreadable.clear()
    assert next_recent_sweep(world).error is None
    assert wrong(world) == set()


def test_a_report_of_many_unknown_skus_is_marked_over_several_steps(monkeypatch):
    monkeypatch.setattr(report, "MARKS_PER_STEP", 2)
    world, _ = seeded(7, searchable=False)
    seeded(1, world=world)
    world.add_seller()
    assert finish_sweep(world).error is None
    world.run(MINUTE)
    assert (len(world.copy()), wrong(world)) == (8, set())
