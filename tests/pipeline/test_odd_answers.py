"""Answers that Amazon seldom gives leave the copy right."""

import json

import pytest

from spapi_inbox.kinds.listings import problem
from spapi_inbox.runtime.clock import HOUR, MINUTE
from tests.pipeline.test_sweeps import SEARCH, finish_sweep, imported, seeded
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
