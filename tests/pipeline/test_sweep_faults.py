"""Sweeps find every change although Amazon lags, misdates listings or cannot render some."""

import json
from dataclasses import replace

import pytest

from spapi_inbox.domain.quota import Priority
from spapi_inbox.kinds.listings.work import FULL_SWEEP, RECENT_SWEEP
from spapi_inbox.local.simulator import ReportStyle
from spapi_inbox.runtime.clock import DAY, HOUR, MINUTE
from tests.pipeline.test_sweeps import SEARCH, finish_sweep, imported, seeded, sweep, sweep_now
from tests.world import SELLER


def reprice(world, skus, price="5.00", apart=0.01, **options):
    start = world.clock.now() - len(skus) * apart
    for number, sku in enumerate(skus):
        date = start + number * apart
        world.amazon.edit(SELLER, "US", sku, price=price, updated_at=date, **options)


def wrong(world):
    copy = world.copy()
    return {sku for sku, item in world.truth().items() if copy.get(sku) != item}


def recent(world):
    return sweep(world, kind=RECENT_SWEEP)


def next_recent_sweep(world):
    since = world.clock.now()
    world.run_until(lambda: (recent(world).started_at or 0) > since, HOUR, step=5)
    world.run_until(lambda: (recent(world).finished_at or 0) > since, HOUR, step=5)
    world.run(30)
    return recent(world)


def date_searches(world):
    """A list that grows by one with each search by date."""
    calls = []

    def note(call, response):
        if "lastUpdatedAfter" in call.query:
            calls.append(call)

    world.amazon.after_answer = note
    return calls


@pytest.mark.parametrize("lag", [20 * MINUTE, 35 * MINUTE, 2 * HOUR])
def test_a_silent_change_is_copied_within_half_an_hour_of_showing(lag):
    world, skus = imported(15)
    for sku in skus:
        reprice(world, [sku], lag=lag)
        world.run(MINUTE)
    world.run(lag + 15 * MINUTE)
    assert wrong(world) == set()


def test_a_late_change_is_found_although_another_listing_left_its_span():
    world, skus = imported(100)
    world.amazon.edit(
        SELLER, "US", skus[0], price="1.00", updated_at=world.clock.now() - 0.5, lag=HOUR
    )
    reprice(world, skus[1:])
    world.run(HOUR)
    reprice(world, [skus[1]], price="6.00")
    world.run(31 * MINUTE)
    assert wrong(world) == set()


def test_looking_back_does_not_page_an_unchanged_span_again():
    world, skus = imported(400)
    calls = date_searches(world)
    reprice(world, skus)
    world.run(3 * HOUR)
    assert wrong(world) == set()
    assert 400 / 20 < len(calls) < 400 / 20 + 12 * 2 + 5
    calls.clear()
    world.run(HOUR)
    assert len(calls) == 4


@pytest.mark.parametrize("error", [-30 * DAY, 5, 3000 * DAY])
def test_misdated_listings_make_a_sweep_skip_nothing(error):
    world, skus = imported(200)
    reprice(world, skus)
    world.amazon.listings.misdated = dict.fromkeys(skus[3::50], world.clock.now() + error)
    next_recent_sweep(world)
    assert wrong(world) == set()


def test_a_listing_that_leaves_a_span_between_pages_hides_no_other():
    world, skus = imported(100)
    reprice(world, skus)

    def edit_one_that_was_seen(call, response):
        if "pageToken" in call.query and len(skus) == 100:
            world.amazon.edit(SELLER, "US", skus.pop(), title="Edited again")

    world.amazon.after_answer = edit_one_that_was_seen
    next_recent_sweep(world)
    assert wrong(world) <= {"SKU-000099"}
    assert len(skus) == 99


@pytest.mark.parametrize("apart", [0, 0.01, 2])
def test_a_recent_sweep_steps_round_an_unreadable_listing_and_says_so(apart):
    world, skus = imported(60)
    reprice(world, skus, apart=apart)
    world.amazon.listings.unreadable.add(skus[30])
    result = next_recent_sweep(world)
    assert wrong(world) == {skus[30]}
    assert result.finished_at - result.started_at < 2 * MINUTE
    world.run(3 * HOUR)
    assert "fails every search" in next_recent_sweep(world).error
    world.amazon.listings.unreadable.clear()
    assert next_recent_sweep(world).error is None
    assert wrong(world) == set()


def test_an_unreadable_listing_hides_none_that_share_both_its_dates():
    world, skus = seeded(30, updated_at=1_700_000_000, created_at=1_700_000_000)
    world.amazon.listings.unreadable.add(skus[12])
    world.amazon.report_style = ReportStyle(empty=True)
    world.add_seller()
    assert "fails every search" in finish_sweep(world).error
    world.run(2 * MINUTE)
    assert wrong(world) == {skus[12]}


def test_a_full_sweep_marks_unreadable_listings_without_waiting_for_them():
    world, skus = imported(200)
    world.amazon.listings.unreadable.update(skus[5::20])
    result = sweep_now(world)
    assert result.finished_at - result.started_at < 90
    assert {sku for sku in skus if world.work(sku).error} == set(skus[5::20])


def test_a_search_that_always_fails_is_not_split():
    world, _ = imported(3)
    world.amazon.inject(500, operation=SEARCH)
    world.amazon.reset_counts()
    assert "500" in next_recent_sweep(world).error
    assert world.amazon.count(SEARCH) <= 10


@pytest.mark.parametrize("fault", ["stale", "partial"])
def test_a_stale_or_partial_answer_is_not_a_missed_notification(fault):
    world, skus = imported(3)
    world.notify(world.amazon.edit(SELLER, "US", skus[0], buyable=False, quantity=77))
    world.run(HOUR)
    world.amazon.inject(fault, operation=SEARCH, sku=skus[0], times=1)
    result = sweep_now(world)
    assert (result.marked, result.unannounced, result.missed) == (1, 0, 0)


def test_search_reaches_every_listing_of_one_date_by_the_dates_of_their_creation():
    world = None
    for day in range(3):
        created_at = 1_600_000_000 + day * DAY
        world, _ = seeded(700, world=world, updated_at=1_700_000_000, created_at=created_at)
    world.amazon.report_style = ReportStyle(empty=True)
    world.add_seller()
    finish_sweep(world)
    assert wrong(world) == set()


def test_a_step_loads_only_its_own_part_of_a_stored_list():
    world, _ = imported(1)
    results, skus = world.services.store.results, [f"SKU-{number}" for number in range(2500)]
    results.save_skus("lane", "report", "US", skus, world.clock.now())
    assert results.skus_from("lane", "report", "US", 1200) == skus[1200:2000]
    assert results.skus_from("lane", "report", "US", 2000) == skus[2000:]


@pytest.mark.parametrize(
    ("checkpoint", "searchable"),
    [
        ({"phase": "reading report", "report_offset": 1}, False),
        ({"phase": "searching", "window": {"after": 1.5, "token": "old", "seen": 20}}, True),
    ],
)
def test_a_format_1_sweep_carries_on(checkpoint, searchable):
    world, skus = imported(1)
    skus += seeded(["new"], world=world, searchable=searchable)[1]
    world.amazon.report_style = ReportStyle(empty=True)
    services, now, ticket = world.services, world.clock.now(), world.work("", kind=FULL_SWEEP)
    key = ticket.key
    services.store.table.write(
        services.store.results.put(key.lane, "report", key.marketplace_id, skus, now)
    )
    saved = json.dumps(checkpoint | {"started_at": now, "report_id": None})
    services.store.work.complete(
        ticket, replace(ticket, checkpoint=saved).again(now, Priority.SWEPT)
    )
    assert finish_sweep(world).started_at == now
    assert wrong(world) == set()


def test_a_fatal_report_gives_amazons_reason():
    world, _ = seeded(1)
    world.amazon.report_style = ReportStyle(
        status="FATAL", reason="This store has no catalogue yet."
    )
    world.add_seller()
    assert "FATAL: This store has no catalogue yet." in finish_sweep(world).error
