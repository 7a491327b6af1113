"""False answers that last: the copy stays right, or `health` says that it may not be."""

import json

import pytest

from spapi_inbox.admin.sellers.registry import add_seller, start_sweeps
from spapi_inbox.domain.work import Work
from spapi_inbox.kinds.listings.sweeps.checkpoint import Sweep
from spapi_inbox.kinds.listings.work import FULL_SWEEP
from spapi_inbox.local.simulator import Issue
from spapi_inbox.runtime.clock import DAY, HOUR, MINUTE
from tests.pipeline.test_believing import GET, ISSUES, change, first_changes, settled
from tests.pipeline.test_sweeps import finish_sweep, imported, seeded, sweep
from tests.world import SELLER

SUPPRESSION = [Issue(enforcement="LISTING_SUPPRESSED")]


def retrying(world):
    return [work.key.name for work in world.services.store.work.in_trouble("retrying")]


def rewrite_answers(world, until=float("inf"), **datasets):
    honest = world.amazon.handle

    def handle(method, url, *request):
        response = honest(method, url, *request)
        if "/items/" not in url or response.status != 200 or world.clock.now() > until:
            return response
        body = response.json()
        for item in body.get("items", [body]):
            item.update(datasets)
        return response._replace(body=json.dumps(body).encode())

    world.amazon.handle = handle


def test_an_import_during_false_404s_ends_with_an_error_and_is_repeated_silently():
    world, _ = seeded(50)
    with world.amazon.inject("not_found"):
        world.add_seller()
        world.run(5 * MINUTE)
        assert "shows none" in sweep(world).error
    world.run(10 * MINUTE)
    assert (world.copy(), world.events(), sweep(world).error) == (world.truth(), [], None)


@pytest.mark.parametrize("hours", [1, 30])
def test_a_reported_sku_that_gets_404_is_retried_a_few_times_for_a_day(hours):
    world, (sku, *_) = seeded(3)
    with world.amazon.inject("not_found", sku=sku, operation=GET) as fault:
        world.amazon.edit(SELLER, "US", sku, searchable=False)
        world.add_seller()
        world.run(hours * HOUR)
    world.run(3 * HOUR)
    assert fault.hits <= 8
    if hours == 1:
        assert (world.copy(), world.events()) == (world.truth(), [])
    else:
        assert world.work(sku).priority is None


@pytest.mark.parametrize("kind", ["partial", "no_summary", "stale"])
def test_worse_answers_that_last_are_retried_visibly_and_never_saved(kind):
    world = settled()
    change(world, buyable=False)
    world.run(20 * MINUTE)
    with world.amazon.inject(kind):
        world.run(3 * HOUR)
        assert (world.copy(), retrying(world)) == (world.truth(), ["SKU"])
    world.run(2 * HOUR)
    assert (first_changes(world), retrying(world)) == (["stopped_being_buyable"], [])


def test_a_sweep_during_partial_answers_changes_nothing():
    world, _ = imported(30)
    with world.amazon.inject("partial"):
        start_sweeps(world.services, world.lane(), FULL_SWEEP)
        world.run(20 * MINUTE)
    assert (world.copy(), world.events(), len(retrying(world))) == (world.truth(), [], 30)


def test_a_worse_answer_with_no_witness_is_believed_after_a_day():
    world, (sku,) = imported(1)
    change(world, sku, has_summary=False)
    world.run(DAY - HOUR)
    assert retrying(world) == [sku]
    world.run(4 * HOUR)
    assert (world.copy(), retrying(world)) == (world.truth(), [])


def test_a_doubtful_answer_that_was_saved_is_rechecked_for_hours():
    world = settled()
    with world.amazon.inject("partial", sku="SKU"):
        world.notify(world.amazon.listing(SELLER, "US", "SKU"), type=ISSUES)
        world.run(HOUR)
    world.run(30 * MINUTE)
    assert world.copy() == world.truth()


def test_one_stale_answer_among_many_silent_changes_only_delays_its_change():
    world, skus = imported(100)
    for sku in skus:
        world.amazon.edit(SELLER, "US", sku, price="5.00")
        world.run(0.1)
    fault = world.amazon.inject("stale", sku=skus[10], times=1)
    world.run(HOUR)
    assert (fault.hits, world.copy()) == (1, world.truth())


@pytest.mark.parametrize(("notified", "touch"), [(False, True), (True, False)])
def test_silent_changes_during_hours_of_false_404s_are_found_afterwards(notified, touch):
    world, skus = imported(30)
    with world.amazon.inject("not_found"):
        if notified:  # so a listing goes missing, and witnesses are asked
            change(world, skus[-1], quantity=3)
        world.amazon.edit(SELLER, "US", skus[0], issues=SUPPRESSION, touch=touch)
        world.run(3 * HOUR)
    world.run(30 * MINUTE)
    assert world.copy() == world.truth()


def test_older_notifications_that_arrive_before_the_read_do_not_replace_the_newest():
    world = settled()
    older = world.amazon.listing(SELLER, "US", "SKU")
    newer = world.amazon.edit(SELLER, "US", "SKU", buyable=False, touch=False, lag=HOUR)
    world.notify(newer, older, older)
    world.run(90 * MINUTE)
    assert world.copy() == world.truth()


def test_two_stale_answers_do_not_undo_a_notified_change():
    world = settled()
    change(world, type=ISSUES, issues=SUPPRESSION, touch=False)
    world.run(20 * MINUTE)
    fault = world.amazon.inject("stale", sku="SKU", times=2)
    world.run(HOUR)
    assert (fault.hits, len(world.events())) == (2, 1)


@pytest.mark.parametrize(
    "emptied", [{"attributes": {}}, {"offers": [], "fulfillmentAvailability": []}]
)
def test_seconds_of_emptied_datasets_change_nothing(emptied):
    world = settled()
    rewrite_answers(world, until=world.clock.now() + 3, **emptied)
    world.notify(world.amazon.listing(SELLER, "US", "SKU"))
    world.run(HOUR)
    assert world.events() == []


def test_adding_a_marketplace_announces_none_of_its_listings():
    world, _ = imported(1)
    world.run(HOUR)
    token = world.amazon.add_seller(SELLER, ["US", "CA"])
    for sku in world.amazon.seed_catalogue(SELLER, "CA", 300):
        world.amazon.edit(SELLER, "CA", sku, quantity=7)
        world.run(1)
    add_seller(world.services, SELLER, ["US", "CA"], token)
    finish_sweep(world, "CA")
    assert (len(world.copy(marketplace="CA")), world.events()) == (300, [])


def test_an_exemption_that_expires_in_9999_sets_no_timer():
    world = settled()
    exemption = {"status": "EXEMPT_UNTIL_EXPIRY_DATE", "expiryDate": "9999-12-31T23:59:59Z"}
    issues = [{"code": "1", "severity": "ERROR", "enforcements": {"exemption": exemption}}]
    rewrite_answers(world, issues=issues)
    change(world, quantity=1)
    world.run(2 * HOUR)
    assert (world.document("SKU").item["issues"], world.work("SKU").due) == (issues, None)


def test_a_format_1_checkpoint_keeps_its_single_reads():
    assert Sweep.of(Work(None, 1, 1, checkpoint='{"alone":["a,b"]}')).single_reads == ["a,b"]
