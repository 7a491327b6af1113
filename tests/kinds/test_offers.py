"""Offers come from their notifications, and from reads only when those are missing."""

import json

import pytest

from spapi_inbox import Inbox
from spapi_inbox.kinds.offers import sweep
from spapi_inbox.kinds.offers.work import OFFER_SET, OFFERS_SWEEP, QUIET_FOR, UNOFFERED_FOR
from spapi_inbox.local.simulator.offers import Offer
from spapi_inbox.runtime.clock import HOUR, MINUTE, iso
from tests.health.watched import WatchedWorld
from tests.simulator.caller import CA, US
from tests.world import SELLER, World
from tests.world.answers import rewrite_answers

ASIN, CALL = "B00EXAMPLE", "getItemOffersBatch"
RIVAL = {"ARIVAL": "9.99"}


def new_world(kind=World):
    slow = {"recent_sweep_minutes": 1440, "full_sweep_hours": 168}
    world = kind(subscriptions={"offers": True}, **slow)
    world.add_seller()
    world.amazon.seed_catalogue(SELLER, "US", ["SKU"], asin=ASIN)
    return world


@pytest.fixture
def world():
    """One product, loaded ten minutes ago, whose Buy Box is ours at 19.99."""
    world = new_world()
    world.run(12 * MINUTE)
    world.amazon.reset_counts()
    return world


def change(world, **how):
    """Change the offers at Amazon a second later, and return the notification."""
    world.run(1)
    return world.amazon.offers_notification(world.amazon.change_offers(SELLER, "US", ASIN, **how))


def deliver(world, *messages):
    for message in messages:
        assert world.deliver(message) == []
        world.run(4)


def record(world):
    (found,) = Inbox(world.services).records("offers").find({"asin": ASIN})
    return found.fields()


def copy(world):
    found = Inbox(world.services).records("offers").select({}).all()
    names = ("buy_box_ours", "buy_box_price", "our_price")
    return {each.work.key.name: {n: each.fields()[n] for n in names} for each in found}


def changes(world):
    return [event["changes"] for event in world.events("Offers Changed")]


def test_the_first_load_reads_each_listed_product_once_and_announces_no_change():
    world = new_world()
    world.amazon.seed_catalogue(SELLER, "US", 58)
    world.amazon.seed_catalogue(SELLER, "US", ["FBA"], asin=ASIN)
    world.amazon.seed_catalogue(SELLER, "US", ["USED"], asin=ASIN, condition="used_good")
    world.run(5 * MINUTE)
    assert len(copy(world)) == 60
    assert copy(world) == world.amazon.offers_truth(SELLER, "US")
    assert (world.amazon.count(CALL), changes(world)) == (3, [])
    finished = {event["kind"]: event["stored"] for event in world.events("Import Finished")}
    assert finished["offers"] == 60


def test_a_product_listed_later_is_loaded_within_the_hour(world):
    world.notify(world.amazon.create(SELLER, "US", "NEW"))
    world.run(70 * MINUTE)
    assert len(copy(world)) == 2
    assert world.amazon.count(CALL) == 1


def test_the_buy_box_is_lost_and_won_with_no_call(world):
    deliver(world, change(world, rivals=RIVAL))
    lost = record(world)
    assert (lost["buy_box_ours"], lost["buy_box_seller_id"]) == (False, "ARIVAL")
    assert (lost["buy_box_price"], lost["our_price"], lost["offer_count"]) == ("9.99", "19.99", 2)
    deliver(world, change(world, our_price="9.50"))
    assert [each[0] for each in changes(world)] == ["buy_box_lost", "buy_box_won"]
    assert len(world.events("Notification Received")) == 2
    world.run(HOUR)
    assert world.amazon.count(CALL) == 0


@pytest.mark.parametrize("together", [False, True])
def test_late_notifications_never_replace_a_newer_one(world, together):
    messages = [change(world, our_price=f"{price}.00") for price in range(11, 17)]
    newest_at = iso(world.clock.now())
    if together:
        assert world.deliver(*reversed(messages)) == []
    deliver(world, *reversed(messages))
    assert (record(world)["our_price"], record(world)["as_of"]) == ("16.00", newest_at)
    world.run(HOUR)
    assert (len(changes(world)), world.amazon.count(CALL)) == (1, 0)


def test_a_shared_buy_box_is_ours(world):
    rivals = {"ARIVAL": Offer("ARIVAL", "9.00", shipping="1.50", fba=True)}
    deliver(world, change(world, rivals=rivals, winners=[SELLER, "ARIVAL"]))
    shared = record(world)
    assert (shared["buy_box_ours"], shared["buy_box_shared"]) == (True, True)
    assert (shared["lowest_fba_price"], shared["lowest_merchant_price"]) == ("10.50", "19.99")
    assert "buy_box_lost" not in changes(world)[0]


def test_an_unnamed_winner_is_unknown_and_hides_no_loss(world):
    deliver(world, change(world, rivals=RIVAL, names_winners=False))
    assert record(world)["buy_box_ours"] is None
    deliver(world, change(world))
    assert ["buy_box_lost" in each for each in changes(world)] == [False, True]


def test_ties_in_another_order_move_only_the_time(world):
    rivals = {f"ARIVAL{number}": "9.99" for number in range(5)}
    for _ in range(4):
        message = change(world, rivals=rivals, winners=rivals)
        deliver(world, message)
    assert len(changes(world)) == 1
    assert record(world)["as_of"] == message["EventTime"]


def test_when_our_offer_ends_in_silence_a_read_finds_it(world):
    world.amazon.change_offers(SELLER, "US", ASIN, our_price=None, rivals=RIVAL)
    world.run(QUIET_FOR)
    assert (record(world)["our_price"], record(world)["source"]) == (None, "read")
    assert (changes(world)[0][0], world.amazon.count(CALL)) == ("buy_box_lost", 1)


def test_reads_stop_a_week_after_our_offer_ended_and_the_record_says_it_is_old(world):
    work, rivals = world.work(f"{ASIN}:new", kind=OFFER_SET), RIVAL
    world.amazon.change_offers(SELLER, "US", ASIN, our_price=None, rivals=rivals)
    long_ago = type(work)(**vars(work) | {"offered_at": world.clock.now() - UNOFFERED_FOR})
    assert world.services.store.work.complete(work, long_ago)
    world.run(37 * HOUR)
    assert world.amazon.count(CALL) == 1
    assert record(world)["stale_after"] < iso(world.clock.now())


def test_a_lagging_read_does_not_undo_a_notification(world):
    deliver(world, change(world, rivals=RIVAL, lag=2 * MINUTE))
    Inbox(world.services).refresh_part("offers", {"asin": ASIN}, None)
    world.run(10 * MINUTE)
    assert [each[0] for each in changes(world)] == ["buy_box_lost"]
    assert (record(world)["source"], world.amazon.count(CALL)) == ("read", 2)


def test_a_notification_from_just_before_a_lagging_read_is_not_lost(world):
    message = change(world, rivals=RIVAL, lag=2 * MINUTE)
    world.run(1)
    Inbox(world.services).refresh_part("offers", {"asin": ASIN}, None)
    world.run(5)
    deliver(world, message)
    world.run(7 * MINUTE)
    assert record(world)["buy_box_ours"] is False


def test_a_notification_for_a_key_that_waits_to_call_is_not_lost(world):
    for _ in range(2):  # the second waits ten seconds for the quota
        Inbox(world.services).refresh_part("offers", {"asin": ASIN}, None)
        world.run(2)
    deliver(world, change(world, rivals=RIVAL, lag=2 * MINUTE))
    world.run(30)
    assert record(world)["buy_box_ours"] is False


@pytest.mark.parametrize(
    "spoil",
    [
        lambda body: body.pop("Offers"),
        lambda body: body["OfferChangeTrigger"].update(TimeOfOfferChange="2999-01-01T00:00:00Z"),
        lambda body: body["OfferChangeTrigger"].update(TimeOfOfferChange=None),
        lambda body: body["Offers"][0].update(ConditionNotes="x" * 70_000),
    ],
)
def test_a_notification_that_cannot_be_used_causes_a_read(world, spoil):
    message = change(world, rivals=RIVAL)
    spoil(message["Payload"]["AnyOfferChangedNotification"])
    deliver(world, message)
    assert (record(world)["buy_box_ours"], record(world)["source"]) == (False, "read")


def test_values_of_the_wrong_type_are_unknown(world):
    message = change(world)
    body = message["Payload"]["AnyOfferChangedNotification"]
    body["Summary"] = {"BuyBoxPrices": [{"Condition": "new", "LandedPrice": {"Amount": "NaN"}}]}
    body["Offers"] = [7, {"SellerId": [], "ListingPrice": {"Amount": 1e300}, "Shipping": "free"}]
    deliver(world, message)
    assert copy(world) == {f"{ASIN}:new": dict.fromkeys(copy(world)[f"{ASIN}:new"])}


def test_a_failed_entry_costs_only_its_own_product():
    world = new_world()
    for asin in ("B0FAILING", "B0TOOSOON", "B0UNKNOWN"):
        world.amazon.seed_catalogue(SELLER, "US", [asin], asin=asin)
    offers = world.amazon.offers
    offers.statuses |= {"B0FAILING": 500, "B0UNKNOWN": 400}
    offers.too_soon.add("B0TOOSOON")
    world.run(3 * MINUTE)
    assert list(copy(world)) == [f"{ASIN}:new"]
    waiting = Inbox(world.services).records("offers").select({"dirty": True}).all()
    assert [each.fields()["asin"] for each in waiting] == ["B0FAILING", "B0TOOSOON"]
    del offers.statuses["B0FAILING"]
    offers.too_soon.clear()
    world.run(7 * MINUTE)
    assert len(copy(world)) == 3


def test_a_product_that_amazon_no_longer_knows_is_missing_and_keeps_its_copy(world):
    before = record(world)
    world.amazon.offers.statuses[ASIN] = 400
    world.run(QUIET_FOR)
    assert (record(world)["state"], record(world)["as_of"]) == ("missing", before["as_of"])
    deliver(world, change(world))
    assert (record(world)["state"], changes(world)) == ("present", [])


def test_without_the_pricing_role_health_names_it_and_notifications_still_count():
    world = new_world(WatchedWorld)
    refusal = world.amazon.inject(403, operation=CALL)
    world.run(10 * MINUTE)
    assert "Pricing role" in str(Inbox(world.services).health().as_dict())
    deliver(world, change(world, rivals=RIVAL))
    assert record(world)["buy_box_ours"] is False
    refusal.clear()
    world.run(2 * HOUR)
    assert "Pricing role" not in str(Inbox(world.services).health().as_dict())


def test_with_the_setting_off_nothing_is_read_or_kept():
    world = World()
    world.add_seller()
    world.amazon.seed_catalogue(SELLER, "US", ["SKU"], asin=ASIN)
    deliver(world, change(world))
    world.run(5 * MINUTE)
    assert len(world.events("Notification Received")) == 1
    assert world.amazon.count(CALL) == 0
    assert not [key for key in world.aws.dynamodb.rows if "offers" in str(key)]


def test_the_first_load_waits_ever_longer_for_listings_that_do_not_come():
    world = new_world()
    world.amazon.set_listing_role(SELLER, granted=False)
    world.run(30 * MINUTE)
    passes = set()
    for _ in range(30):
        world.run(MINUTE)
        passes.add(world.work("", kind=OFFERS_SWEEP).read_at)
    assert len(passes) <= 3
    world.amazon.set_listing_role(SELLER, granted=True)
    world.run_until(lambda: copy(world), within=HOUR, step=MINUTE)


def test_a_notification_that_names_no_condition_is_only_published(world):
    message = change(world, rivals=RIVAL)
    del message["Payload"]["AnyOfferChangedNotification"]["OfferChangeTrigger"]["ItemCondition"]
    deliver(world, message)
    assert len(world.events("Notification Received")) == 1
    assert (changes(world), world.amazon.count(CALL)) == ([], 0)


def test_two_versions_with_one_time_are_settled_by_a_read(world):
    older = change(world, our_price="11.00")
    newer = world.amazon.change_offers(SELLER, "US", ASIN, our_price="12.00")
    deliver(world, world.amazon.offers_notification(newer), older)
    world.run(6 * MINUTE)
    assert (record(world)["our_price"], world.amazon.count(CALL)) == ("12.00", 1)


@pytest.mark.parametrize(
    "spoil",
    [
        lambda body: body.update(json.loads(json.dumps(body).replace(US, CA))),
        lambda body: body["responses"].append(json.loads("[" * 200 + "]" * 200)),
    ],
)
def test_an_answer_about_another_marketplace_or_nested_too_deeply_is_not_saved(world, spoil):
    change(world, rivals=RIVAL)
    with rewrite_answers(world, "/itemOffers", spoil):
        Inbox(world.services).refresh_part("offers", {"asin": ASIN}, None)
        world.run(30)
    assert (world.amazon.count(CALL) > 0, changes(world)) == (True, [])
    world.run_until(lambda: record(world)["buy_box_ours"] is False, within=10 * MINUTE, step=30)


def test_a_first_load_of_several_steps_misses_no_product(monkeypatch):
    monkeypatch.setattr(sweep, "ROWS_PER_STEP", 2)
    world = new_world()
    world.amazon.seed_catalogue(SELLER, "US", 4)
    world.run(5 * MINUTE)
    assert len(copy(world)) == 5
