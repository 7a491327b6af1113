import subprocess
import sys
import tracemalloc

import pytest

from spapi_inbox import Inbox, Problem
from spapi_inbox.admin.listings import selection
from spapi_inbox.admin.listings.export import csv_lines, jsonl_lines
from spapi_inbox.runtime.clock import DAY
from tests.api.shop import CA, OTHER, US, imported, stock
from tests.world import SELLER, World


@pytest.fixture(scope="module")
def shop():
    world = World()
    stock(world)
    return Inbox(world.services)


@pytest.fixture(scope="module")
def large():
    world = World()
    imported(world, 1200)
    world.notify(world.amazon.edit(SELLER, "US", "SKU-001100", buyable=False, asin="B0RARE0000"))
    world.run(5)
    return world


def skus(listings):
    return [listing.sku for listing in listings]


def items_read(world, action):
    before = world.aws.dynamodb.items_read
    return action(), world.aws.dynamodb.items_read - before


def test_importing_the_package_brings_in_no_sdk():
    code = "import sys, spapi_inbox; print({'boto3', 'pydantic'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


@pytest.mark.parametrize(
    ("filters", "expected"),
    [
        ({}, "SHARED GONE HIDDEN LOST OFF SHARED WARNED SHARED"),
        ({"seller_id": OTHER}, "SHARED"),
        ({"marketplace": "ca"}, "SHARED"),
        ({"marketplace": US, "state": "present"}, "HIDDEN OFF SHARED WARNED"),
        ({"asin": "b0shared00"}, "SHARED SHARED SHARED"),
        ({"state": "missing"}, "LOST"),
        ({"state": "deleted"}, "GONE"),
        ({"not_buyable": True}, "LOST OFF"),
        ({"not_buyable": True, "state": "present"}, "OFF"),
        ({"not_buyable": True, "marketplace": "CA"}, ""),
        ({"not_buyable": True, "sku": "SHARED"}, ""),
        ({"suppressed": True}, "HIDDEN"),
        ({"severity": "error"}, "HIDDEN"),
        ({"severity": "WARNING"}, "WARNED"),
        ({"dirty": True}, ""),
        ({"failed": True}, ""),
    ],
)
def test_a_listing_must_match_every_filter(shop, filters, expected):
    assert skus(shop.listings(**filters)) == expected.split()
    page = shop.first_listings(**filters)
    assert (skus(page.listings), page.complete) == (expected.split(), True)


@pytest.mark.parametrize(
    ("filters", "cause"),
    [
        ({"seller_id": "A1NOBODY"}, "not registered"),
        ({"seller_id": ""}, "not registered"),
        ({"marketplace": "Mars"}, "Unknown marketplace"),
        ({"seller_id": OTHER, "marketplace": "US"}, "US is not registered for A2OTHER"),
        ({"state": "gone"}, "present, missing, deleted"),
        ({"sku": ""}, "not a SKU"),
        ({"sku": "x" * 2000}, "not a SKU"),
    ],
)
def test_a_mistaken_filter_is_an_error_and_not_an_empty_answer(shop, filters, cause):
    with pytest.raises(Problem, match=cause):
        shop.listings(**filters)


def test_a_misspelt_filter_is_refused(shop):
    with pytest.raises(TypeError, match="buyable"):
        shop.listings(buyable=False)


def test_one_listing_needs_its_scope_only_when_the_sku_is_shared(shop):
    assert shop.listing("OFF").marketplace_id == US
    assert shop.listing("SHARED", marketplace="CA").marketplace_id == CA
    assert shop.listing("off") is None
    with pytest.raises(Problem, match="Several listings"):
        shop.listing("SHARED")


def test_a_deleted_listing_keeps_its_last_copy(shop):
    gone = shop.listing("GONE")
    assert (gone.state, gone.item["sku"], gone.suppressed) == ("deleted", "GONE", False)


def test_a_sku_that_amazon_never_showed_is_only_dirty_or_failed_work(world):
    world.add_seller(sweeps=False)
    world.amazon.create(SELLER, "US", "HEALTHY")
    world.amazon.inject(500, sku="NEW")
    world.notify(world.amazon.create(SELLER, "US", "NEW"))
    world.run_until(lambda: world.work("NEW").failed, within=3 * DAY, step=3600)
    inbox = Inbox(world.services)
    assert list(inbox.listings()) == []
    for filters in ({"dirty": True}, {"failed": True}):
        (found,) = inbox.listings(**filters)
        assert (found.state, found.item, found.read_at) == (None, None, None)
        assert found.failed
        assert found.pending
        assert "500" in found.last_error


def test_a_lagging_index_shows_nothing_that_no_longer_matches(world):
    stock(world)
    inbox = Inbox(world.services)
    stale = [world.key("SHARED"), world.key("GONE"), world.key("OFF")]
    world.services.store.records.group = lambda type, lane, *_: iter(
        sorted(k for k in stale if k.lane == lane)
    )
    assert skus(inbox.listings(not_buyable=True)) == ["OFF"]
    assert skus(inbox.listings(state="missing")) == []


def test_a_clean_listing_never_shows_a_document_older_than_its_work(world):
    imported(world, ["A"], quantity=1)
    reads = []

    def change_between_the_two_reads(role, service, operation, request, proceed):
        reply = proceed()
        if (role, operation) == ("operator", "batch_get_item") and not reads:
            reads.append(request)
            world.notify(world.amazon.edit(SELLER, "US", "A", quantity=2))
            world.run(5)
        return reply

    world.aws.intercept = change_between_the_two_reads
    found = Inbox(world.services).listing("A")
    assert found.generation < world.work("A").generation
    assert (found.item, found.revision) == (world.truth()["A"], world.work("A").revision)


def test_get_and_not_buyable_read_a_few_items_of_a_large_catalogue(large):
    inbox = Inbox(large.services)
    found, read = items_read(large, lambda: inbox.listing("SKU-000700"))
    assert found.sku == "SKU-000700"
    assert read <= 4
    found, read = items_read(large, lambda: skus(inbox.listings(not_buyable=True)))
    assert found == ["SKU-001100"]
    assert read <= 5


def test_other_filters_fetch_only_the_documents_that_match(large):
    found, read = items_read(large, lambda: skus(Inbox(large.services).listings(asin="B0RARE0000")))
    assert found == ["SKU-001100"]
    assert read <= 1200 + 3


def test_a_first_page_is_the_start_of_the_list_at_a_small_cost(large):
    page, read = items_read(large, lambda: Inbox(large.services).first_listings(20))
    assert skus(page.listings) == [f"SKU-{number:06}" for number in range(20)]
    assert not page.complete
    assert read < 120


def test_a_first_page_says_when_it_gave_up_looking(large, monkeypatch):
    monkeypatch.setattr(selection, "PAGE_MAX_ROWS", 100)
    page, read = items_read(large, lambda: Inbox(large.services).first_listings(asin="B0RARE0000"))
    assert (page.listings, page.complete) == ((), False)
    assert read < 300


@pytest.mark.parametrize("lines", [jsonl_lines, csv_lines])
def test_an_export_holds_a_batch_of_documents_and_not_the_catalogue(large, lines):
    def peak(action):
        tracemalloc.start()
        try:
            return action(Inbox(large.services).listings()), tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    count, streamed = peak(lambda listings: sum(1 for _ in lines(listings)))
    assert count >= 1200
    assert streamed < peak(list)[1] / 2
