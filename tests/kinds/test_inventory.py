"""Keeping FBA stock true: reads, sweeps, and answers that can't be believed."""

import json

import pytest

from spapi_inbox import Inbox
from spapi_inbox.runtime.clock import DAY, HOUR, MINUTE
from tests import amazon_models
from tests.health.watched import WatchedWorld
from tests.kinds.fba import SUMMARIES, change, changes, copy, is_true, rows, stocked
from tests.simulator.caller import CA
from tests.world import SELLER, World
from tests.world.answers import rewrite_answers

NOTIFICATION = "notifications/FBAInventoryAvailabilityChangeNotification.json"
RAN_OUT = ("A", "fulfillable_changed", "ran_out")


def calls_made(world):
    calls = []
    world.amazon.after_answer = lambda call, _: call.operation == SUMMARIES and calls.append(call)
    return calls


def refresh(world, sku):
    Inbox(world.services).refresh_part("inventory", {"sku": sku})


def test_the_first_load_stores_everything_and_announces_only_its_end():
    world = stocked(120, fields={"updated_at": World().clock.now()})
    assert len(copy(world)) == 120
    assert is_true(world)
    assert changes(world) == []
    imports = {event["kind"]: event["stored"] for event in world.events("Import Finished")}
    assert imports["inventory"] == 120


def test_events_say_when_stock_runs_out_and_comes_back():
    world = stocked()
    for figures in ({"fulfillable": 0, "reserved": 10}, {"inbound": 50}, {"fulfillable": 3}):
        change(world, "A", **figures)
        world.run(3)
        assert is_true(world)
    change(world, "NEW", inbound=7)
    world.run(HOUR)
    assert changes(world) == [
        ("A", "fulfillable_changed", "reserved_changed", "ran_out"),
        ("A", "inbound_changed"),
        ("A", "fulfillable_changed", "back_in_stock"),
        ("NEW", "created"),
    ]


def test_fifty_skus_share_a_call_and_one_with_a_comma_goes_alone():
    skus = ["A,B", " padded", *(f"é&+/{number}" for number in range(100))]
    world = stocked(skus)
    calls = calls_made(world)
    stocks = [world.amazon.set_stock(SELLER, "US", sku, fulfillable=1) for sku in skus]
    world.deliver(*map(world.amazon.stock_notification, stocks))
    world.run(10)
    assert is_true(world)
    assert len(calls) <= 5
    assert sorted(call.query["sellerSku"] for call in calls if "sellerSku" in call.query) == [
        " padded",
        "A,B",
    ]


def test_a_read_that_lags_its_notification_is_rechecked():
    world = stocked()
    change(world, "A", inbound=5, lag=HOUR)
    world.run(HOUR + 26 * MINUTE)
    assert changes(world) == [("A", "inbound_changed")]


def test_a_lost_notification_is_made_good_by_the_recent_sweep():
    world = stocked()
    world.amazon.set_stock(SELLER, "US", "A", fulfillable=0)
    world.amazon.set_stock(SELLER, "US", "NEW", fulfillable=1)
    world.run(17 * MINUTE)
    assert sorted(changes(world)) == [RAN_OUT, ("NEW", "created")]


def test_the_full_sweep_finds_inbound_units_and_skus_that_pages_skip():
    world = stocked(["A", "B,C", *map(str, range(60))], full_sweep_hours=1)
    world.amazon.set_stock(SELLER, "US", "A", inbound=4)
    for sku in ("B,C", *map(str, range(60))):
        world.amazon.set_stock(SELLER, "US", sku, fulfillable=2, listed=False)
    world.amazon.seed_stock(SELLER, "US", ["OLD"])
    world.run(1.2 * HOUR)
    assert is_true(world)


def test_a_pass_whose_token_expires_begins_again():
    world = World(subscriptions={"fba_inventory": True})
    world.amazon.add_seller(SELLER)
    world.amazon.seed_stock(SELLER, "US", 120)
    pauses = [40]

    def hang_once(call, _):
        if "nextToken" in call.query and pauses:
            world.clock.sleep(pauses.pop())

    world.amazon.after_answer = hang_once
    world.add_seller()
    world.run(3 * MINUTE)
    assert world.amazon.count(SUMMARIES, 400) == 1
    assert is_true(world)
    assert changes(world) == []


def test_a_pass_that_keeps_breaking_shows_in_health_until_one_is_whole():
    world = stocked(120, make=WatchedWorld, full_sweep_hours=1)
    handle = world.amazon.handle
    world.amazon.handle = lambda method, url, *rest: handle(
        method, url.replace("nextToken=", "nextToken=spoilt"), *rest
    )
    world.amazon.set_stock(SELLER, "US", "SKU-000119", inbound=3)
    world.run_until(world.broken, within=2 * HOUR, step=MINUTE)
    assert is_true(world)  # known SKUs were still asked for by name
    world.amazon.handle = handle
    world.amazon.seed_stock(SELLER, "US", ["LAST"])
    world.run(35 * MINUTE)
    assert is_true(world)
    assert world.broken() == set()


@pytest.mark.parametrize("dated", [True, False])
@pytest.mark.parametrize("lie", ["stale", "not_found", "partial"])
@pytest.mark.parametrize("notified", [True, False])
def test_one_false_answer_changes_and_publishes_nothing(lie, dated, notified):
    world = stocked(fields={"dated": dated})
    if notified:
        change(world, "A", fulfillable=0)
    else:
        world.amazon.set_stock(SELLER, "US", "A", fulfillable=0)
        refresh(world, "A")
    world.run(20)
    [before] = rows(world, sku="A")
    fault = world.amazon.inject(lie, operation=SUMMARIES, sku="A", times=1)
    refresh(world, "A")
    world.run(HOUR)
    assert fault.hits == 1
    assert changes(world) == [RAN_OUT]
    [after] = rows(world, sku="A")
    assert (after["revision"], after["dirty"]) == (before["revision"], False)


@pytest.mark.parametrize("lie", ["stale", "partial"])
def test_worse_answers_for_hours_leave_the_copy_and_show_as_retrying(lie):
    world = stocked(make=WatchedWorld)
    change(world, "A", fulfillable=0)
    world.run(2 * MINUTE)
    assert world.broken() == set()
    with world.amazon.inject(lie, operation=SUMMARIES):
        world.run(3 * HOUR)
        assert "The copy is kept" in rows(world, sku="A")[0]["last_error"]
        assert world.broken()
    world.run(HOUR + MINUTE)
    assert changes(world) == [RAN_OUT]
    assert rows(world, dirty=True) == []
    assert rows(world, sku="A")[0]["last_error"] is None


def test_a_sku_that_stays_absent_is_missing_and_keeps_its_figures():
    world = stocked()
    with world.amazon.inject("not_found", operation=SUMMARIES):
        refresh(world, "A")
        world.run(15 * MINUTE)
        [row] = rows(world, sku="A")
        assert (row["state"], row["fulfillable"]) == ("missing", 10)
    world.run(30 * MINUTE)
    assert is_true(world)
    assert changes(world) == []


def test_a_first_summary_without_figures_is_unknown_and_not_zero():
    world = stocked()
    with world.amazon.inject("partial", operation=SUMMARIES, sku="NEW"):
        change(world, "NEW", fulfillable=4)
        world.run(3)
    assert set(copy(world)["NEW"].values()) == {None}
    assert rows(world, out_of_stock=True) == []
    world.run(10 * MINUTE)
    assert is_true(world)
    assert not any("back_in_stock" in change for change in changes(world))


def test_undated_stock_that_never_stops_selling_still_moves():
    world = stocked(fields={"dated": False, "fulfillable": 100})
    for left in range(99, 60, -1):
        change(world, "A", fulfillable=left, lag=4)
        world.run(3)
    assert copy(world)["A"]["fulfillable"] < 90


def test_pooled_stock_is_shown_whole_in_each_marketplace():
    world = stocked(["A"], ["DE", "FR"])
    change(world, "A", "DE", fulfillable=7)
    world.run(3)
    assert [row["fulfillable"] for row in rows(world)] == [7, 7]


def test_a_missing_role_is_named_and_holds_up_no_listing():
    world = stocked(make=WatchedWorld)
    world.amazon.fba.denied.add(SELLER)
    change(world, "A", fulfillable=0)
    world.run(3 * MINUTE)
    world.notify(world.amazon.create(SELLER, "US", "LAMP"))
    world.run(3)
    assert world.copy() == world.truth()
    assert any("Amazon Fulfillment" in reason.text for reason in world.health().reasons)
    world.amazon.fba.denied.clear()
    world.run(HOUR)
    assert changes(world) == [RAN_OUT]


def test_switched_off_it_makes_no_call(world):
    world.add_seller()
    change(world, "A", fulfillable=1)
    world.run(DAY)
    assert world.amazon.count(SUMMARIES) == 0


def test_requests_answers_and_notifications_fit_amazons_models():
    amazon_models.models_folder()
    world = stocked(["A,B", *map(str, range(60))], full_sweep_hours=1)
    handle, exchanges = world.amazon.handle, []

    def record(*request):
        exchanges.append((request, handle(*request)))
        return exchanges[-1][1]

    world.amazon.handle = record
    world.run(1.2 * HOUR)
    ours = [(request, response) for request, response in exchanges if "/fba/" in request[1]]
    for (method, url, headers, _), response in ours:
        assert amazon_models.validate_request(method, url, headers) == SUMMARIES
        amazon_models.validate_response(method, url, response.status, response.body)
    urls = " ".join(request[1] for request, _ in ours)
    assert all(f"{n}=" in urls for n in ("sellerSku", "sellerSkus", "nextToken", "startDateTime"))
    message = world.amazon.stock_notification(world.amazon.set_stock(SELLER, "US", "A", inbound=5))
    amazon_models.validate_document(NOTIFICATION, message)


def test_amazons_example_notification_reaches_a_record():
    schema = json.loads((amazon_models.models_folder() / "schemas" / NOTIFICATION).read_bytes())
    [payload] = schema["properties"]["Payload"]["examples"]
    seller, sku = payload["SellerId"], payload["SKU"]
    world = World(subscriptions={"fba_inventory": True})
    world.add_seller(seller, sweeps=False)
    figures = {"fulfillable": 50, "inbound": 15, "reserved": 30, "unfulfillable": 0}
    world.amazon.set_stock(seller, "US", sku, **figures)
    world.deliver(world.amazon.message("FBA_INVENTORY_AVAILABILITY_CHANGES", payload, seller))
    world.run(HOUR)
    assert copy(world) == {sku: figures}
    assert rows(world)[0]["pending"] is False  # the read bears out the figures that it claims


@pytest.mark.parametrize(
    "spoil",
    [
        lambda body: body["payload"]["granularity"].update(granularityId=CA),
        lambda body: body["payload"].pop("inventorySummaries"),
    ],
)
def test_an_answer_about_another_marketplace_or_with_no_list_is_not_saved(spoil):
    world = stocked()
    with rewrite_answers(world, "/summaries", spoil):
        change(world, "A", fulfillable=0)
        world.run(20)
        assert changes(world) == []
    world.run_until(lambda: is_true(world), within=10 * MINUTE, step=10)
    assert changes(world) == [RAN_OUT]


def test_a_sku_that_may_be_on_a_further_page_is_read_alone():
    world = stocked()

    def first_page(body):
        if len(summaries := body["payload"]["inventorySummaries"]) > 1:
            del summaries[1:]
            body["pagination"] = {"nextToken": "more"}

    stocks = [world.amazon.set_stock(SELLER, "US", sku, fulfillable=1) for sku in "AB"]
    calls = calls_made(world)
    with rewrite_answers(world, "/summaries", first_page):
        world.deliver(*map(world.amazon.stock_notification, stocks))
        world.run(4)  # less than the wait after a doubted answer
    assert [len(call.skus) for call in calls] == [2, 1]
    assert is_true(world)


def test_a_sku_that_amazon_never_showed_gets_no_record():
    world = stocked()
    with world.amazon.inject("not_found", operation=SUMMARIES, sku="GHOST") as fault:
        change(world, "GHOST", fulfillable=1)
        world.run(20)
    assert fault.hits
    assert (rows(world, sku="GHOST"), changes(world)) == ([], [])


def test_a_full_sweep_finds_a_sku_that_amazon_no_longer_shows():
    world = stocked(full_sweep_hours=1)
    world.amazon.inject("not_found", operation=SUMMARIES, sku="A")
    world.run_until(lambda: "A" not in copy(world), within=3 * HOUR, step=10 * MINUTE)
    assert {row["sku"]: row["state"] for row in rows(world)} == {"A": "missing", "B": "present"}


def test_a_page_token_that_leads_to_itself_ends_the_pass_with_an_error():
    world = World(subscriptions={"fba_inventory": True})
    world.add_seller()
    handle = world.amazon.handle
    world.amazon.handle = lambda method, url, *rest: handle(
        method, url.replace("&nextToken=loop", ""), *rest
    )
    loop = {"pagination": {"nextToken": "loop"}}
    with rewrite_answers(world, "/summaries", lambda body: body.update(loop)):
        world.run(2 * MINUTE)
    errors = {event["kind"]: event["error"] for event in world.events("Import Finished")}
    assert "kept breaking off" in errors["inventory"]
    assert world.amazon.count(SUMMARIES) < 20


def test_a_page_token_that_has_expired_is_not_sent():
    world = World(subscriptions={"fba_inventory": True})
    world.amazon.add_seller(SELLER)
    world.amazon.seed_stock(SELLER, "US", 60)
    stalls = [40]

    def stall_once(role, service, operation, request, proceed):
        if stalls and role == "reconcile" and "seed" in str(request):  # saving the token
            world.clock.sleep(stalls.pop())
        return proceed()

    world.aws.intercept = stall_once
    world.add_seller()
    world.run(3 * MINUTE)
    assert (stalls, world.amazon.count(SUMMARIES, 400)) == ([], 0)
    assert is_true(world)
