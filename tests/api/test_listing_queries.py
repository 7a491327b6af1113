import subprocess
import sys
import tracemalloc

import pytest

from spapi_inbox import Inbox, Problem
from spapi_inbox.admin.queries import selection
from spapi_inbox.admin.queries.export import csv_lines, jsonl_lines
from spapi_inbox.local.simulator.documents import Issue
from spapi_inbox.runtime.clock import DAY
from tests.api.shop import CA, ODD_SKUS, OTHER, US, imported, stock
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


def paged(inbox, limit, **filters):
    page = inbox.listings_page(limit=limit, **filters)
    yield from page.items
    while page.next:
        page = inbox.listings_page(page.next, limit=limit, **filters)
        yield from page.items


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
        ({"problems": True}, "HIDDEN LOST OFF"),
        ({"problems": True, "state": "deleted"}, "GONE"),
        ({"search": " hIdd "}, "HIDDEN"),
        ({"search": "0shared0", "marketplace": "US"}, "SHARED"),
        ({"search": ["hidd", "WARN"]}, "HIDDEN WARNED"),
        ({"sku": []}, ""),
        ({"dirty": True}, ""),
        ({"failed": True}, ""),
    ],
)
def test_a_listing_must_match_every_filter(shop, filters, expected):
    assert skus(shop.listings(**filters)) == expected.split()
    page = shop.first_listings(**filters)
    assert (skus(page.listings), page.complete) == (expected.split(), True)
    assert shop.count_listings(**filters) == len(page.items)
    assert skus(paged(shop, 1, **filters)) == expected.split()


@pytest.mark.parametrize(
    ("filters", "cause"),
    [
        ({"seller_id": "A1NOBODY"}, "not registered"),
        ({"seller_id": ""}, "not registered"),
        ({"marketplace": "Mars"}, "Unknown marketplace"),
        ({"seller_id": OTHER, "marketplace": "US"}, "US is not registered for A2OTHER"),
        ({"state": "gone"}, "present, missing, deleted"),
        ({"problems": "no"}, "true or false"),
        ({"search": 5}, "takes text"),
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
    assert (found.item, found.revision) == (world.truth()["A"], world.document("A").revision)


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


def test_a_page_stops_early_with_a_cursor_and_a_first_page_looks_on(large, monkeypatch):
    monkeypatch.setattr(selection, "PAGE_EFFORT", 100)
    inbox = Inbox(large.services)
    page, read = items_read(large, lambda: inbox.listings_page(asin="B0RARE0000"))
    assert (page.items, bool(page.next)) == ((), True)
    assert read < 300
    assert skus(inbox.first_listings(asin="B0RARE0000").items) == ["SKU-001100"]
    assert skus(paged(inbox, 5, problems=True)) == ["SKU-001100"]
    assert skus(paged(inbox, 500)) == [f"SKU-{number:06}" for number in range(1200)]


def test_paging_gives_each_listing_once_while_they_change(world):
    names = [*ODD_SKUS, "a", "a#", "a#b", "a$", "\uffff", "\U0001f600", "\x7f"]
    imported(world, names, quantity=1)
    seen = []
    for found in paged(Inbox(world.services), 2):
        seen.append(found.sku)
        world.notify(world.amazon.edit(SELLER, "US", names[len(seen) - 1], buyable=False))
        world.notify(world.amazon.create(SELLER, "US", f" {len(seen)}"))
        world.run(2)
    assert seen == sorted(names, key=str.encode)


def test_a_mangled_cursor_is_refused(shop):
    cursor = shop.listings_page(limit=1).next
    for mangled in ("", "é", cursor[:-2], cursor.swapcase()):
        with pytest.raises(Problem, match="cursor is not valid"):
            shop.listings_page(mangled)


def test_a_problem_is_dated_from_when_its_reason_began(world):
    imported(world, ["A"], buyable=False, quantity=0)

    def after(**fields):
        world.notify(world.amazon.edit(SELLER, "US", "A", **fields))
        world.run(120)
        return Inbox(world.services).listing("A")

    first = after(title="Renamed")
    assert (first.title, first.problem, first.problem_since) == ("Renamed", "Out of stock", None)
    second = after(issues=[Issue(enforcement="LISTING_SUPPRESSED", message="No image.")])
    assert second.problem == "Suppressed because: No image."
    assert second.problem_since == second.changed_at
    assert after(title="Again").problem_since == second.problem_since
    assert after(issues=[], quantity=3).problem == "Not buyable, and Amazon gives no reason"
    last = after(buyable=True)
    assert (last.problem, last.problem_since) == (None, None)


def test_a_title_too_long_for_the_work_row_is_still_searched(world):
    imported(world, ["A"], title="商" * 300 + " Größe")
    inbox = Inbox(world.services)
    assert (inbox.count_listings(search="GRÖSSE"), inbox.count_listings(search="other")) == (1, 0)


def test_rows_of_the_first_release_give_the_same_answers_and_a_sweep_renews_them(world):
    imported(world, ["A", "B"], title="Brass lamp", buyable=False)
    inbox, before = Inbox(world.services), world.work("A")
    for row in world.aws.dynamodb.rows.values():
        for name in ("search_text", "buyable", "problem", "bulk_at"):
            row.pop(name, None)
    assert skus(paged(inbox, 1, search="brass", problems=True)) == ["A", "B"]
    assert inbox.count_listings(search="steel") == 0
    inbox.start_sweep()
    world.run(120)
    renewed = world.work("A")
    assert (renewed.search_text, renewed.problem) == (before.search_text, before.problem)
    assert (renewed.problem_since, renewed.queue) == (None, None)


@pytest.mark.parametrize("lines", [jsonl_lines, csv_lines])
def test_an_export_holds_a_batch_of_documents_and_not_the_catalogue(large, lines):
    queries = Inbox(large.services).records("listings")

    def peak(action):
        tracemalloc.start()
        try:
            return action(queries.select({}).all()), tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    count, streamed = peak(lambda listings: sum(1 for _ in lines(queries.spec, listings)))
    assert count >= 1200
    assert streamed < peak(list)[1] / 2


def test_a_blank_search_lists_everything_and_refreshes_nothing(shop):
    assert shop.count_listings(search=" ") == shop.count_listings()
    with pytest.raises(Problem, match="blank"):
        shop.refresh(search=" ", dry_run=True)
    with pytest.raises(Problem, match="blank"):
        shop.refresh_part("listings", {"search": ""})


def test_a_first_page_of_no_size_is_refused_and_not_called_complete(shop):
    with pytest.raises(Problem, match="not 0"):
        shop.first_listings(0)


def test_a_turkish_title_is_found_in_any_case(world):
    imported(world, ["A"], title="\u0130stanbul \u0131\u015f\u0131k")
    inbox = Inbox(world.services)
    for search in ("istanbul", "ISTANBUL", "I\u015eIK"):
        assert skus(inbox.listings(search=search)) == ["A"]
