"""One seller's trouble stays with that seller, and ends without help."""

import random

import pytest

from spapi_inbox.admin.sellers import registry
from spapi_inbox.domain.lane import Fault
from spapi_inbox.kinds.listings.work import FULL_SWEEP
from spapi_inbox.runtime.clock import DAY, HOUR, MINUTE
from spapi_inbox.runtime.errors import Problem
from spapi_inbox.store.secrets import Credentials
from tests.world import SELLER, World

SEARCH = "searchListingsItems"


def notify_new(world, count, seller=SELLER, marketplace="US"):
    skus = world.amazon.seed_catalogue(seller, marketplace, count)
    world.notify(*(world.amazon.listing(seller, marketplace, sku) for sku in skus))
    return skus


def test_a_storm_a_revoked_token_and_a_slow_quota_leave_197_other_sellers_fresh(world):
    homes = {f"A{n}": ("US", "DE", "JP")[n % 3] for n in range(200)}
    for seller, marketplace in homes.items():
        world.add_seller(seller, [marketplace], sweeps=False)
    storm, revoked, slow, *others = homes
    world.amazon.revoke(revoked)
    world.amazon.set_quota(slow, 0.25, truthful=False)
    for seller, count in ((storm, 8000), (revoked, 100), (slow, 600)):
        notify_new(world, count, seller, homes[seller])

    chance, waits, most_running = random.Random(5), [], 0

    def watch(seller):
        (sku,) = notify_new(world, 1, seller, homes[seller])
        waits.append(world.run_until(lambda: world.document(sku, seller, homes[seller]), 60, 0.1))

    for seller in others:
        world.clock.spawn(lambda seller=seller: watch(seller), chance.uniform(0, MINUTE))
    for _ in range(700):
        world.run(0.1)
        most_running = max(most_running, len(world.running))
    assert world.work("SKU-007999", storm).dirty  # the storm lasted throughout
    assert (len(waits), max(waits) < 5) == (197, True)
    assert most_running == world.services.settings.max_running_lanes

    world.amazon.reauthorize(revoked)
    world.run(10 * MINUTE)
    assert all(world.copy(*home) == world.truth(*home) for home in homes.items())


def test_more_storms_than_turns_share_them():
    world = World(max_running_lanes=2)
    for n in range(5):
        world.add_seller(f"A{n}", sweeps=False)
        notify_new(world, 1500, f"A{n}")
    world.run(20)
    done = [len(world.copy(f"A{n}")) for n in range(5)]
    assert min(done) > max(done) / 2 > 200


def test_notifications_overtake_other_sellers_imports():
    world = World(max_running_lanes=2)
    for n in range(12):
        world.amazon.add_seller(f"A{n}")
        world.amazon.seed_catalogue(f"A{n}", "US", 1000)
        world.add_seller(f"A{n}")
    world.add_seller(sweeps=False)
    world.run(30)
    notify_new(world, 1)
    world.run_until(world.copy, within=5)


@pytest.mark.parametrize("truthful", [True, False])
def test_the_pace_settles_near_a_quota_far_below_the_documented_one(world, truthful):
    world.add_seller(sweeps=False)
    world.amazon.set_quota(SELLER, 0.25, truthful=truthful)
    skus = notify_new(world, 1400)
    world.run(60)
    world.amazon.reset_counts()
    world.run(200)
    assert world.amazon.count(SEARCH, 200) > 0.75 * 0.25 * 200
    assert world.amazon.count(SEARCH, 429) < 0.25 * world.amazon.count(SEARCH)
    assert not any(world.work(sku).attempts for sku in skus)


def rotate(world):
    secret = world.amazon.rotate_secret()
    world.services.store.secrets.set_credentials(Credentials(world.amazon.client_id, secret))


FAULTS = {
    "revoked": (
        Fault.TOKEN,
        lambda w: w.amazon.revoke(SELLER),
        lambda w: w.amazon.reauthorize(SELLER),
    ),
    "secret expired": (Fault.APPLICATION, lambda w: w.amazon.expire_secret(), rotate),
    "no role": (
        Fault.ROLE,
        lambda w: w.amazon.set_listing_role(SELLER, False),
        lambda w: w.amazon.set_listing_role(SELLER, True),
    ),
    "outage": (Fault.OUTAGE, lambda w: w.amazon.inject(503), lambda w: w.amazon.clear_faults()),
    "no tokens": (
        Fault.OUTAGE,
        lambda w: (w.amazon.expire_access_tokens(), w.amazon.inject(500, operation="token")),
        lambda w: w.amazon.clear_faults(),
    ),
}


@pytest.mark.parametrize(("fault", "cause", "cure"), FAULTS.values(), ids=FAULTS)
def test_a_lane_pauses_for_a_day_at_no_cost_and_resumes_alone(world, fault, cause, cure):
    world.add_seller()
    world.run(MINUTE)
    cause(world)
    skus = notify_new(world, 50)
    world.deliver(world.amazon.finish_feed(SELLER, "US"))
    world.run(5 * MINUTE)
    assert world.lane().fault is fault
    world.amazon.reset_counts()
    world.run(DAY)
    assert world.lane().fault is fault
    assert world.amazon.count() < DAY / MINUTE * 3
    assert not any(row.get("attempts") for row in world.aws.dynamodb.rows.values())

    cure(world)
    world.run(15 * MINUTE)
    assert (world.lane().fault, sorted(world.copy())) == (None, skus)
    assert world.events("Feed Finished")[0]["error"] is None
    assert world.events("Sweep Finished")[-1]["error"] is None


def test_a_seller_who_was_locked_out_is_swept_on_return(world):
    world.add_seller()
    world.run(MINUTE)
    world.amazon.revoke(SELLER)
    world.run(HOUR)
    before = world.work("", kind=FULL_SWEEP).generation
    world.amazon.reauthorize(SELLER)
    world.run(10 * MINUTE)
    assert world.work("", kind=FULL_SWEEP).generation == before + 1


def test_single_reads_stand_in_while_search_is_down(world):
    world.add_seller(sweeps=False)
    world.amazon.inject(500, operation=SEARCH)
    notify_new(world, 500)
    world.run(110)
    assert (world.copy(), world.lane().fault) == (world.truth(), None)
    assert world.amazon.count(SEARCH) < 20


def test_a_paused_lane_stops_mid_drain_and_keeps_its_work(world):
    (lane,) = world.add_seller(sweeps=False)
    notify_new(world, 1000)
    world.run(2)
    registry.pause(world.services, lane)
    world.run(HOUR)
    assert 100 < len(world.copy()) < 500
    registry.resume(world.services, lane)
    world.run(15)
    assert world.copy() == world.truth()


def test_a_seller_is_added_only_if_amazon_agrees(world):
    token = world.amazon.add_seller(SELLER, ["US"])
    world.amazon.add_seller("A2OTHER")
    for seller, marketplaces, given, cause in [
        (SELLER, ["US"], "wrong", "refuses this refresh token"),
        (SELLER, ["US", "CA"], token, "does not sell in CA"),
        (SELLER, ["US", "DE"], token, "in DE"),
        ("A2OTHER", ["US"], token, "Check the seller id"),
        ("A#1", ["US"], token, "not a seller id"),
    ]:
        with pytest.raises(Problem, match=cause):
            registry.add_seller(world.services, seller, marketplaces, given)
    assert (world.services.store.lanes.all(), list(world.aws.secretsmanager.values)) == (
        [],
        ["application"],
    )
