"""Orders follow Amazon, within its quotas, and never go backwards."""

import json

import pytest

from spapi_inbox import Inbox
from spapi_inbox.admin.doctor.amazon_hops import NO_SELLER
from spapi_inbox.admin.doctor.roles import roles
from spapi_inbox.domain.work import Cause, Mark
from spapi_inbox.kinds.orders.sweep_plan import FRESH, LOAD, Plan
from spapi_inbox.kinds.orders.work import EXPIRY, ORDER
from spapi_inbox.local.control import SELLER as LOCAL_SELLER
from spapi_inbox.project import ROOT
from spapi_inbox.runtime.clock import DAY, HOUR, MINUTE
from tests.kinds.order_shop import OrderShop
from tests.simulator.caller import CA, US
from tests.triage.queues import Queues
from tests.world import SELLER
from tests.world.answers import rewrite_answers


@pytest.fixture
def shop():
    return OrderShop().open()


def test_each_step_of_an_orders_life_takes_one_read_and_is_named(shop):
    first = shop.place(status="PENDING")
    for fields in ({"status": "UNSHIPPED"}, {"cancel_requested": True}, {"status": "CANCELLED"}):
        shop.change(first, **fields)
    second = shop.place()
    shop.change(second, status="SHIPPED")
    shop.change(second, price="5.00")
    shop.run(HOUR)
    assert shop.changes() == [
        *(["placed"], ["status_changed"], ["cancel_requested"], ["cancelled", "status_changed"]),
        *(["placed"], ["shipped", "status_changed"], ["other"]),
    ]
    assert shop.stored() == shop.expected()
    assert shop.amazon.count("getOrder") == len(shop.events("Notification Received")) == 7
    assert shop.amazon.count(status=429) == shop.amazon.count(status=400) == 0


def test_the_sample_event_reads_its_order():
    shop = OrderShop().open(seller=LOCAL_SELLER)
    order = shop.orders.place(LOCAL_SELLER, "US")
    [record] = json.loads((ROOT / "events/ingest-order-change.json").read_text())["Records"]
    shop.deliver(record["body"])
    shop.run(3)
    assert [event["order_id"] for event in shop.events("Order Changed")] == [order.id]


def test_with_orders_off_a_notification_is_only_published(world):
    world.add_seller()
    world.deliver(world.amazon.orders.notification(world.amazon.orders.place(SELLER, "US")))
    world.run(HOUR)
    assert len(world.events("Notification Received")) == 1
    assert world.amazon.count("getOrder") == world.amazon.count("searchOrders") == 0


@pytest.mark.parametrize(("settings", "days"), [({}, 30), ({"order_first_load_days": 5}, 5)])
def test_the_first_load_reads_no_order_singly_and_announces_none(settings, days):
    shop = OrderShop(**settings)
    orders = shop.orders.seed(SELLER, "US", 160, days=39.9)
    reached = {order.id for order in orders if order.updated_at > shop.clock.now() - days * DAY}
    shop.add_seller()
    shop.run(10 * MINUTE)
    assert shop.stored().keys() == reached
    assert shop.changes() == []
    assert shop.amazon.count("getOrder") == 0
    imports = {event["kind"]: event["stored"] for event in shop.events("Import Finished")}
    assert imports["order"] == len(reached)

    shop.change(orders[0], price="1.00")
    assert shop.changes() == [["shipped"]]  # seen for the first time, but not just placed


def test_an_added_marketplace_is_loaded_quietly_and_others_are_not_kept():
    shop = OrderShop()
    shop.amazon.add_seller(SELLER, ["US", "CA"])
    shop.orders.seed(SELLER, "CA", 2)
    outside = shop.orders.place(
        SELLER, "US", channel="NON_AMAZON", updated_at=shop.clock.now() - DAY
    )
    shop.open(["US"])
    assert list(shop.stored()) == [outside.id]
    shop.open(["US", "CA"])
    assert shop.stored() == shop.expected()
    assert shop.changes() == []


@pytest.mark.parametrize("lag", [0, 4 * MINUTE])
def test_a_lost_notification_is_made_good_in_ten_minutes(shop, lag):
    for wait in (0, 100, 170, 230):
        shop.run(wait)
        order = shop.orders.place(SELLER, "US", lag=lag)
        shop.run_until(lambda order=order: shop.status(order), within=10 * MINUTE, step=10)
    assert shop.changes() == [["placed"]] * 4
    assert shop.amazon.count("getOrder") == 0


def searches(plan, start, end, orders_an_hour):
    """The time and the window of each search, if there is quota for every pass."""
    for now in range(start, end, MINUTE):
        for name in plan.covered:
            if plan.due_at(name) <= now:
                window = plan.window(name, now)
                found = int((window.before - window.after) / HOUR * orders_an_hour)
                plan = plan.after_page(name, window, found, None)
                yield now, window


@pytest.mark.parametrize("orders_an_hour", [0, 50, 2000])
@pytest.mark.parametrize(("lag", "within"), [(15 * MINUTE, 45 * MINUTE), (12 * HOUR, 16 * HOUR)])
def test_a_change_that_search_shows_late_is_searched_again(orders_an_hour, lag, within):
    made = list(searches(Plan.starting(DAY), DAY, 3 * DAY, orders_an_hour))
    assert all(window.before <= now - 2 * MINUTE for now, window in made)
    for at in range(DAY, 2 * DAY, 997):
        assert any(at + lag <= now <= at + within and w.after <= at <= w.before for now, w in made)


def test_the_fresh_pass_pages_through_a_burst_only_once():
    plan, burst_at, hits = Plan.starting(DAY), DAY + HOUR + 30, 0
    for now in range(DAY, 2 * DAY, 5 * MINUTE):
        window = plan.window(FRESH, now)
        hits += (hit := window.after <= burst_at <= window.before)
        plan = plan.after_page(FRESH, window, 900 * hit, None)
    assert hits == 1


def test_a_window_whose_token_is_refused_starts_again_with_its_first_half():
    plan = Plan.starting(9 * DAY).loading(DAY)
    whole = plan.window(LOAD, 9 * DAY)
    plan = plan.after_page(LOAD, whole, 100, "token").after_refused_token(LOAD)
    half = plan.window(LOAD, 9 * DAY)
    assert (half.after, half.before, half.token) == (DAY, (DAY + whole.before) / 2, None)
    plan = plan.after_page(LOAD, half, 10, None)
    assert (plan.loaded, plan.window(LOAD, 9 * DAY).after) == (False, half.before)
    assert plan.covered[FRESH] == whole.before


def test_a_first_load_survives_an_expired_token():
    shop = OrderShop()
    shop.orders.seed(SELLER, "US", 120)
    shop.amazon.after_answer = lambda call, response: shop.orders.expire_tokens()
    shop.add_seller()
    shop.run(5 * MINUTE)
    assert shop.amazon.count("searchOrders", 400) == 1
    assert shop.stored() == shop.expected()


@pytest.mark.parametrize("timed", [True, False])
@pytest.mark.parametrize("fields", [{"status": "SHIPPED"}, {"cancel_requested": True}])
def test_an_answer_that_is_behind_its_notification_is_read_again(shop, timed, fields):
    shop.orders.null_change_times = not timed
    shop.orders.search_lag = DAY
    order = shop.place(lag=2 * MINUTE)
    shop.run(7 * MINUTE)
    assert shop.status(order) == "UNSHIPPED"
    shop.change(order, lag=10, **fields)
    shop.run(90)
    assert shop.stored() == shop.expected()
    shop.amazon.reset_counts()
    shop.run(HOUR)
    assert shop.amazon.count("getOrder") == 0


@pytest.mark.parametrize("seconds_apart", [0, 60])
def test_an_older_answer_never_replaces_the_copy(shop, seconds_apart):
    order = shop.place()
    shipped = shop.change(order, status="SHIPPED", updated_at=order.updated_at + seconds_apart)
    shop.orders.stale = 1
    shop.announce(shipped)
    shop.run(20 * MINUTE)
    assert shop.status(order) == "SHIPPED"
    assert len(shop.changes()) == 2


def test_an_answer_without_its_status_is_not_saved(shop):
    order = shop.place()
    shop.orders.partial = 1
    shop.change(order, status="SHIPPED")
    shop.run(8 * MINUTE)
    assert shop.status(order) == "UNSHIPPED"
    shop.orders.partial = 0
    shop.run(10 * MINUTE)
    assert shop.stored() == shop.expected()


def test_a_search_does_not_cancel_a_read_that_was_asked_for_after_it_was_sent(shop):
    shop.orders.null_change_times = True
    order = shop.orders.place(SELLER, "US")

    def change_in_flight(call, response):
        if call.operation == "searchOrders" and response.json()["orders"]:
            shop.amazon.after_answer = None
            shop.amazon.inject(429, operation="getOrder", times=2)
            shop.deliver(shop.orders.notification(shop.orders.change(SELLER, order.id, price="1")))
            shop.orders.unsearchable.add(order.id)

    shop.amazon.after_answer = change_in_flight
    shop.run(12 * MINUTE)
    assert shop.amazon.after_answer is None
    assert shop.stored() == shop.expected()


def test_a_missing_role_is_named_and_holds_up_no_listing(shop):
    shop.orders.without_role.add(SELLER)
    shop.place()
    shop.notify(shop.amazon.create(SELLER, "US", "SKU"))
    shop.run(3)
    assert shop.copy() == shop.truth()
    shop.run(MINUTE)
    shop.aws.sqs = Queues(shop.clock)
    for report in (Inbox(shop.services).health(), roles(shop.services, [shop.lane()])):
        assert "Inventory and Order Tracking" in str(report)
    shop.orders.without_role.clear()
    shop.run(20 * MINUTE)
    assert shop.stored() == shop.expected()


def test_an_answer_that_has_lost_its_items_is_read_again_before_it_is_saved(shop):
    order = shop.place()
    with rewrite_answers(shop, order.id, lambda body: body["order"].pop("orderItems")):
        shop.change(order, status="SHIPPED")
    assert shop.status(order) == "UNSHIPPED"
    shop.run(MINUTE)
    assert shop.stored() == shop.expected()
    assert shop.changes() == [["placed"], ["shipped", "status_changed"]]


def test_a_notified_order_of_a_marketplace_that_was_not_added_is_not_kept():
    shop = OrderShop()
    shop.amazon.add_seller(SELLER, ["US", "CA"])
    shop.open(["US"])
    message = json.dumps(shop.orders.notification(shop.orders.place(SELLER, "CA")))
    assert shop.deliver(message.replace(CA, US)) == []
    shop.run(3)
    assert (shop.amazon.count("getOrder"), shop.stored(), shop.changes()) == (1, {}, [])


def test_the_doctor_does_not_take_an_outage_or_no_seller_for_a_missing_role(shop):
    shop.amazon.inject(500, operation="getOrder")
    assert roles(shop.services, [shop.lane()]).status == "unknown"
    assert roles(shop.services, []) is NO_SELLER


def test_an_order_that_waits_for_a_read_expires_only_after_it():
    shop = OrderShop()
    order = shop.orders.place(SELLER, "US", updated_at=shop.clock.now() - 20 * DAY)
    shop.open()
    shop.deploy(subscriptions={"orders": True}, order_retention_days=19, order_first_load_days=1)
    shop.amazon.after_answer = lambda call, _: call.operation == "getOrder" and shop.run(20)
    keys = shop.key(order.id, kind=ORDER), shop.key("", kind=EXPIRY)
    shop.services.store.work.mark(shop.lane(), [Mark(key, Cause.OPERATOR) for key in keys])
    shop.tick()
    shop.run(10)
    assert list(shop.stored()) == [order.id]
    shop.run(3 * MINUTE)
    assert shop.stored() == {}
