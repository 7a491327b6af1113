"""The copy converges with no help from notifications."""

import random

import pytest

from spapi_inbox.admin.sellers.registry import start_sweeps
from spapi_inbox.domain.sweeps import next_sweep_at
from spapi_inbox.kinds.listings.sweeps.checkpoint import Phase, Sweep
from spapi_inbox.kinds.listings.work import FULL_SWEEP
from spapi_inbox.local.simulator import Issue, ReportStyle
from spapi_inbox.runtime.clock import DAY, HOUR, MINUTE
from tests.world import SELLER, World

SEARCH = "searchListingsItems"


def seeded(listings, marketplace="US", world=None, **fields):
    world = world or World()
    world.amazon.add_seller(SELLER, [marketplace])
    return world, world.amazon.seed_catalogue(SELLER, marketplace, listings, **fields)


def sweep(world, marketplace="US", kind=FULL_SWEEP):
    return Sweep.of(world.work("", marketplace=marketplace, kind=kind))


def finish_sweep(world, marketplace="US"):
    since = world.clock.now()
    world.run_until(lambda: (sweep(world, marketplace).finished_at or 0) > since, DAY, step=5)
    world.run(30)
    return sweep(world, marketplace)


def imported(listings, **options):
    world, skus = seeded(listings, **options)
    world.add_seller()
    finish_sweep(world)
    return world, skus


def sweep_now(world):
    start_sweeps(world.services, world.lane(), FULL_SWEEP)
    return finish_sweep(world)


def test_twenty_thousand_listings_are_imported_whole_and_announce_nothing():
    world, _ = seeded(18_390)
    seeded(1_500, world=world, updated_at=world.clock.now() - 30 * DAY - 9000.25)
    seeded(50, world=world, has_summary=False)
    seeded(50, world=world, searchable=False)
    seeded(["a,b", " a", "a ", "a/b#c", "100%", "商品", "..", '"a', "A+B", "a?"], world=world)
    world.add_seller()
    assert finish_sweep(world).error is None
    assert len(world.copy()) == 20_000
    assert world.copy() == world.truth()
    assert world.events() == []
    assert [event["first_import"] for event in world.events("Sweep Finished")] == [True]


@pytest.mark.parametrize("date", [1_700_000_000, 1_700_000_000.123])
@pytest.mark.parametrize("ties", [1000, 1500])
def test_search_alone_gets_past_the_ceiling_when_many_share_a_date(date, ties):
    world, _ = seeded(ties, updated_at=date)
    seeded(30, world=world, updated_at=date + 1)
    world.amazon.report_style = ReportStyle(empty=True)
    world.amazon.inject("bad_page_token", probability=0.1)
    world.add_seller()
    finish_sweep(world)
    assert world.copy() == world.truth()


def test_a_search_whose_page_tokens_never_work_ends_with_an_error():
    world, _ = seeded(50, updated_at=1_700_000_000)
    world.amazon.inject("bad_page_token")
    world.add_seller()
    assert "pageToken" in finish_sweep(world).error
    assert world.copy() == world.truth()  # by the report


@pytest.mark.parametrize(
    ("marketplace", "sku", "style"),
    [
        ("DE", "Grün-€", ReportStyle(charset="Cp1252", locale="de_DE", newline="\r\n")),
        ("JP", "商品-1", ReportStyle(charset="Shift_JIS", locale="ja_JP", gzip=False)),
        ("US", "A", ReportStyle(content=b"item-name\tseller-sku\ncaf\xe9\tA\n")),
        ("US", '"é', ReportStyle(declare_charset=False, delay=20 * MINUTE)),
    ],
)
def test_the_report_is_read_by_its_charset_and_its_localised_header(marketplace, sku, style):
    world, _ = seeded([sku], marketplace, searchable=False)
    world.amazon.report_style = style
    world.add_seller(marketplaces=[marketplace])
    finish_sweep(world, marketplace)
    assert list(world.copy(marketplace=marketplace)) == [sku]


@pytest.mark.parametrize(
    ("style", "cause"),
    [
        (ReportStyle(content=b"name\tprice\nlamp\t1\n"), "no single SKU column"),
        (ReportStyle(content=b""), "no single SKU column"),
        (ReportStyle(content=b"seller-sku\n\xff\xfe\n"), "can't be read as utf-8"),
        (ReportStyle(status="FATAL"), "FATAL"),
        (ReportStyle(delay=2 * DAY), "IN_"),
    ],
)
def test_a_report_that_cannot_be_read_is_an_error_that_names_the_cause(style, cause):
    world, _ = seeded(5)
    world.amazon.report_style = style
    world.add_seller()
    assert cause in finish_sweep(world).error
    assert cause in world.events("Sweep Finished")[0]["error"]
    assert world.copy() == world.truth()


def test_an_application_that_may_not_ask_for_reports_still_imports_by_search():
    world, _ = seeded(5)
    world.amazon.inject(403, operation="createReport")
    world.add_seller()
    assert "403" in finish_sweep(world).error
    assert (world.copy(), world.lane().fault) == (world.truth(), None)


@pytest.mark.parametrize("status", [429, 501])
def test_listings_do_not_wait_for_a_report_that_cannot_be_asked_for_yet(status):
    world, _ = seeded(5)
    world.amazon.seed_catalogue(SELLER, "US", ["only in the report"], searchable=False)
    world.amazon.inject(status, operation="createReport")
    world.add_seller()
    world.run(30)
    assert len(world.copy()) == 5
    world.amazon.clear_faults()
    assert finish_sweep(world).error is None
    assert world.copy() == world.truth()


def test_only_the_report_that_a_sweep_asked_for_wakes_it():
    world, _ = seeded(1, searchable=False)
    world.amazon.report_style = ReportStyle(delay=20 * MINUTE)
    world.add_seller()
    world.run(20 * MINUTE + 5)
    waiting = world.work("", kind=FULL_SWEEP)

    def finished(report_id):
        payload = {"sellerId": SELLER, "reportId": report_id}
        payload = {"reportProcessingFinishedNotification": payload}
        world.deliver(world.amazon.message("REPORT_PROCESSING_FINISHED", payload, SELLER))
        world.run(3)

    finished("someone else's")
    assert world.work("", kind=FULL_SWEEP) == waiting
    finished(sweep(world).report_id)
    assert world.copy() == world.truth()


def test_one_full_sweep_makes_good_lost_late_and_repeated_notifications():
    world, skus = imported(600, world=World(lag=4 * MINUTE))
    amazon, chance = world.amazon, random.Random(4)
    edits = [
        lambda sku: amazon.edit(SELLER, "US", sku, buyable=False),
        lambda sku: amazon.edit(SELLER, "US", sku, quantity=chance.randrange(9)),
        lambda sku: amazon.edit(SELLER, "US", sku, title=f"Silent {chance.random()}", touch=False),
        lambda sku: amazon.edit(SELLER, "US", sku, issues=[Issue(str(chance.random()))]),
        lambda sku: amazon.delete(SELLER, "US", sku),
        lambda sku: amazon.create(SELLER, "US", f"{sku}-{chance.random()}"),
    ]
    for _ in range(3):
        for sku in chance.sample(skus, 300):
            gone = amazon.listing(SELLER, "US", sku).deleted
            listing = amazon.restore(SELLER, "US", sku) if gone else chance.choice(edits)(sku)
            for message in amazon.notifications_for(listing):
                for _ in range(0 if chance.random() < 0.3 else 2):
                    late = chance.uniform(0, 20 * MINUTE)
                    world.clock.spawn(lambda message=message: world.deliver(message), late)
        world.run(HOUR)
    assert world.copy() != world.truth()

    assert sweep_now(world).unannounced > 0
    world.run(12 * MINUTE)  # for the second 404
    assert world.copy() == world.truth()


def test_the_recent_sweep_finds_a_silent_edit_and_a_new_listing_despite_lag():
    world, skus = imported(3, world=World(lag=4 * MINUTE))
    for minutes in range(8):
        world.run(minutes * MINUTE)
        world.amazon.edit(SELLER, "US", skus[0], title=f"Title {minutes}")
        world.amazon.create(SELLER, "US", f"new-{minutes}")
        world.run(21 * MINUTE)
        assert world.copy() == world.truth()
    assert len(world.events()) == 16


def test_changes_that_amazon_should_have_announced_are_counted_apart():
    world, skus = imported(3)
    world.amazon.edit(SELLER, "US", skus[0], title="Amazon never announces this")
    world.amazon.edit(SELLER, "US", skus[1], issues=[Issue()])
    result = sweep_now(world)
    assert (result.unannounced, result.missed) == (2, 1)


def test_a_sweep_of_an_unchanged_catalogue_writes_no_listing_and_few_calls():
    world, _ = seeded(20, searchable=False)
    seeded(["a,b"], world=world)
    world, _ = imported(1979, world=world)
    world.amazon.reset_counts()
    written = []
    world.aws.dynamodb.on_change = lambda old, new: written.append(new or old)
    assert sweep_now(world).marked == 0
    assert [row for row in written if "listing#" in row["pk"] + row["sk"]] == []
    assert world.amazon.count() <= 2000 / 9


def test_a_sweep_resumes_after_a_kill_and_notifications_overtake_it():
    world, skus = imported(2000)
    start_sweeps(world.services, world.lane(), FULL_SWEEP)
    world.run(5)
    world.notify(world.amazon.edit(SELLER, "US", skus[0], buyable=False))
    world.run_until(world.events, within=1, step=0.1)

    class Killed(BaseException):
        pass

    def kill(role, service, operation, request, proceed):
        if role == "reconcile":
            raise Killed
        return proceed()

    world.run(5)
    world.aws.intercept = kill
    with pytest.raises(Killed):
        world.run(5)
    before = sweep(world)
    assert before.phase is Phase.COMPARE
    assert before.checked > 500

    world.aws.intercept = lambda *call: call[-1]()
    world.amazon.reset_counts()
    assert finish_sweep(world).started_at == before.started_at
    assert world.amazon.count(SEARCH) < (2000 - before.checked) / 20 + 5


def test_a_sweep_asked_for_during_the_import_follows_it():
    world, _ = seeded(200)
    world.add_seller()
    world.run(2)
    started_at = sweep(world).started_at
    start_sweeps(world.services, world.lane(), FULL_SWEEP)
    world.run(1)
    assert (sweep(world).started_at, sweep(world).finished_at) == (started_at, None)
    world.run(10 * MINUTE)
    assert [event["first_import"] for event in world.events("Sweep Finished")] == [True, False]


def test_a_new_choice_of_datasets_sets_a_baseline_without_announcing_it():
    world, skus = imported(3, issues=[Issue()])
    world.deploy(datasets=["summaries", "offers"], issue_locale="de_DE")
    world.amazon.edit(SELLER, "US", skus[0], buyable=False)
    assert sweep_now(world).unannounced == 0
    assert world.copy() == world.truth()
    (event,) = world.events()
    assert event["changes"] == ["stopped_being_buyable", "image_changed"]  # the version stamp


def test_lanes_sweep_at_different_times_and_once_a_period():
    times = [next_sweep_at(f"A{n}/na", DAY, 0) for n in range(200)]
    assert len({time // HOUR for time in times}) >= 24
    assert next_sweep_at("A0/na", DAY, times[0] + HOUR) == times[0] + DAY
