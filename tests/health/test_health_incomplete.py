"""The verdict is not `ok` while the copy is incomplete or is not being kept fresh."""

from dataclasses import replace

import pytest

from spapi_inbox.admin.sellers import registry
from spapi_inbox.admin.subscriptions.audits import record_audit
from spapi_inbox.domain.record import State
from spapi_inbox.domain.work import Cause, Mark
from spapi_inbox.runtime.clock import DAY, HOUR, MINUTE
from spapi_inbox.wiring import health
from tests.health.test_health_rules import breaks, change, imported, recovers
from tests.health.watched import WatchedWorld
from tests.world import SELLER


@pytest.fixture
def world():
    return imported()


def test_a_seller_who_was_never_subscribed_warns_and_wakes_nobody():
    world = WatchedWorld()
    world.add_seller(subscribed=False)
    world.run(HOUR)
    breaks(world, "unsubscribed", "warning", "never been subscribed")
    assert set(world.heartbeats) == {0}
    world.working = False  # the audit would find that the simulator has no subscriptions
    record_audit(world.services, world.lane(), [])
    recovers(world, within=2 * MINUTE)


def test_the_verdict_is_never_ok_before_an_import_is_whole():
    world = WatchedWorld()
    world.amazon.add_seller(SELLER)
    world.amazon.seed_catalogue(SELLER, "US", 300)
    world.add_seller()
    seen = set()
    while broken := world.broken():
        seen |= broken
        world.run(1)
        world.tick()
    assert seen == {"starting", "importing"}
    assert world.copy() == world.truth()
    assert set(world.heartbeats) == {0}


def test_an_import_is_unfinished_while_its_marks_wait(world):
    world.working = False
    world.amazon.create(SELLER, "US", "NEW")
    world.services.store.work.mark(world.lane(), [Mark(world.key("NEW"), Cause.IMPORT)])
    breaks(world, "importing", "warning", "still has listings to read", within=2 * MINUTE)
    world.working = True
    recovers(world, within=5 * MINUTE)


@pytest.mark.parametrize("added", [(SELLER, ["US", "CA"]), ("A2OTHER", ["US"])])
def test_a_survey_does_not_vouch_for_what_was_added_after_it(world, added):
    world.working = False
    world.add_seller(*added)
    breaks(world, "starting", "warning", "since the last survey")
    world.run(MINUTE)
    breaks(world, "importing", "warning", "has not finished")


@pytest.mark.parametrize("what", ["sweep's find", "recheck"])
def test_background_work_that_waits_an_hour_is_a_backlog(what):
    world = imported(recent_sweep_minutes=1440, full_sweep_hours=720)
    world.working = False
    if what == "recheck":
        ticket = world.work("A")
        world.services.store.work.complete(ticket, ticket.again(world.clock.now()))
    else:
        world.services.store.work.mark(world.lane(), [Mark(world.key("A"), Cause.SWEEP)])
    world.run(55 * MINUTE)
    assert world.broken() == set()
    breaks(world, "backlog", "warning", "Background work has waited", within=10 * MINUTE)
    world.working = True
    recovers(world, within=5 * MINUTE)


@pytest.mark.parametrize(
    ("cause", "rule"), [(Cause.IMPORT, "importing"), (Cause.NOTIFICATION, "backlog")]
)
def test_work_that_waited_through_a_pause_shows_as_soon_as_the_lane_resumes(world, cause, rule):
    registry.pause(world.services, world.lane())
    world.services.store.work.mark(world.lane(), [Mark(world.key("NEW"), cause)])
    world.run(15 * MINUTE)
    assert world.broken() == {"paused-lane"}
    registry.resume(world.services, world.lane())
    assert world.broken() == {rule}


def test_a_listing_that_waits_for_a_retry_counts_once_as_dirty(world):
    world.amazon.inject(500, sku="A")
    world.notify(change(world))
    world.run(3 * MINUTE)
    assert (world.work("A").retrying, world.health().gauges.dirty) == (True, 1)
    assert health.series(world.services, minutes=1)[-1].dirty == 1
    world.working = False
    world.notify(change(world))
    world.run(MINUTE)
    assert world.health().gauges.dirty == 1


def test_a_closed_marketplace_is_one_warning_with_its_remedy(world, cli):
    world.add_seller(SELLER, ["US", "CA"])
    world.run(10 * MINUTE)
    canada = world.key("", marketplace="CA").marketplace_id
    world.amazon.close_marketplace(SELLER, "CA")
    world.services.store.work.mark(
        world.lane(), [Mark(world.key("A", marketplace="CA"), Cause.NOTIFICATION)]
    )
    world.run(2 * DAY)
    reason = breaks(world, "paused-lane", "warning", "every read in CA")
    assert world.lane().closed_marketplace_ids == (canada,)
    assert reason.command == f"spapi-inbox sellers remove {SELLER} --marketplaces CA"
    assert cli(*reason.command.split()[1:], "--yes").exit_code == 0
    recovers(world, within=2 * MINUTE)


def test_a_marketplace_that_reopens_is_not_ok_until_it_has_been_surveyed(world):
    lane = world.lane()
    world.working = False
    world.services.store.lanes.change(lane.id, closed_marketplace_ids=lane.marketplace_ids)
    world.run(MINUTE)
    world.services.store.lanes.change(lane.id, closed_marketplace_ids=())
    assert world.broken() == {"starting"}


def test_one_listing_that_stays_missing_warns_after_25_minutes(world):
    ticket, now = world.work("A"), world.clock.now()
    missing = replace(ticket.read(now), state=State.MISSING, missing_since=now)
    world.working = False
    world.services.store.work.complete(
        ticket, missing, world.services.store.records.put_state(missing)
    )
    world.run(24 * MINUTE)
    assert world.broken() == set()
    reason = breaks(world, "deletions", "warning", "missing: 1", within=3 * MINUTE)
    assert "confirm-deleted" in reason.command
    world.working = True
    world.notify(change(world))
    recovers(world, within=15 * MINUTE)


def test_an_import_mark_that_is_notified_again_hides_no_other_backlog(world):
    world.working = False
    work = world.services.store.work
    work.mark(world.lane(), [Mark(world.key("IMPORTED"), Cause.IMPORT)])
    world.run(1)
    work.mark(world.lane(), [Mark(world.key("NOTIFIED"), Cause.NOTIFICATION)])
    world.run(11 * MINUTE)
    work.mark(world.lane(), [Mark(world.key("IMPORTED"), Cause.NOTIFICATION)])
    world.run(2 * MINUTE)
    assert "backlog" in world.broken()
