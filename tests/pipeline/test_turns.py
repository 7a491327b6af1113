"""Who is read when: within a lane, and among lanes."""

from dataclasses import replace

import pytest

from spapi_inbox.admin.sellers.registry import start_sweeps
from spapi_inbox.domain.lane import Status
from spapi_inbox.domain.work import HOT_AFTER, HOT_READ_EVERY, Cause, Mark
from spapi_inbox.kinds.listings.work import FULL_SWEEP
from spapi_inbox.store.table import Key, Write
from tests.world import SELLER, World


def test_a_notified_hot_key_waits_for_its_time_with_the_worker_at_hand(world):
    world.add_seller(sweeps=False)
    world.notify(world.amazon.create(SELLER, "US", "HOT"))
    world.run(5)
    ticket = world.work("HOT")
    hot = replace(ticket, rapid_reads=HOT_AFTER, not_before=world.clock.now() + HOT_READ_EVERY)
    assert world.services.store.work.complete(ticket, hot)
    ticket_reads = []

    def count_ticket_reads(role, service, operation, request, call):
        if (role, operation) == ("reconcile", "batch_get_item"):
            ticket_reads.append(request)
        return call()

    world.aws.intercept = count_ticket_reads
    world.amazon.reset_counts()
    world.notify(world.amazon.edit(SELLER, "US", "HOT", quantity=7))
    world.run(HOT_READ_EVERY - 0.1)
    assert (world.amazon.count(), len(ticket_reads)) == (0, 1)
    world.run(1)
    assert world.copy() == world.truth()


def keep_notifying(world, sellers, count, every):
    """Each seller has `count` listings, and all of them are marked again and again."""
    for seller in sellers:
        world.add_seller(seller, sweeps=False)
        world.amazon.seed_catalogue(seller, "US", count)

    def notify():
        world.clock.spawn(notify, every)
        for seller in sellers:
            lane, keys = (
                world.lane(seller),
                [world.key(f"SKU-{n:06}", seller) for n in range(count)],
            )
            world.services.store.work.mark(lane, [Mark(key, Cause.NOTIFICATION) for key in keys])
            world.services.turns.wake(lane.id)

    notify()


@pytest.mark.parametrize(("max_running", "within"), [(1, 45), (5, 20)])
def test_an_import_goes_on_while_notified_lanes_fill_every_turn(max_running, within):
    world = World(max_running_lanes=max_running)
    world.aws.dynamodb.index_lag = lambda: 0.3
    others = [f"B{n}" for n in range(6 * max_running)]
    keep_notifying(world, others, count=1, every=1)
    world.amazon.add_seller(SELLER)
    world.amazon.seed_catalogue(SELLER, "US", 400)
    world.add_seller()
    world.run_until(lambda: len(world.copy()) == 400, within, step=5)
    now = world.clock.now()
    assert all(now - world.work("SKU-000000", seller).read_at < 20 for seller in others)


def test_a_sweep_has_its_share_of_turns_too_short_for_a_cycle_of_calls():
    world = World(max_running_lanes=1)
    keep_notifying(world, [SELLER, "A2"], count=100, every=3)
    for seller in (SELLER, "A2"):
        world.amazon.set_quota(seller, 1, 1)
    start_sweeps(world.services, world.lane(), FULL_SWEEP)
    world.run(15)
    steps = world.work("", kind=FULL_SWEEP).revision
    world.amazon.reset_counts()
    world.run(90)
    steps = world.work("", kind=FULL_SWEEP).revision - steps
    assert steps >= world.amazon.count("searchListingsItems", seller=SELLER) / 18 > 1


def rows_read_by_a_wake_up(lanes):
    world = World()
    for n in range(lanes):
        world.services.turns.join(f"B{n}/na", urgent=n % 2 == 0)
    before = world.aws.dynamodb.items_read
    world.services.turns.wake("A1/na")
    return world.aws.dynamodb.items_read - before


def test_a_wake_up_reads_a_bounded_part_of_the_line():
    assert max(map(rows_read_by_a_wake_up, (100, 2000))) <= 60


def test_a_long_line_that_format_1_left_is_served_without_the_schedule(world):
    sellers = [f"B{n}" for n in range(30)]
    for seller in sellers:
        (lane,) = world.add_seller(seller, sweeps=False)
        world.amazon.create(seller, "US", "SKU")
        world.services.store.work.mark(lane, [Mark(world.key("SKU", seller), Cause.SWEEP)])
        row = {"place": world.clock.now() + 600, "look_until": world.clock.now()}
        world.services.store.table.write(Write(Key("turns", lane.id), row))
    world.services.turns.dispatch()
    world.run(15)
    assert all(world.copy(seller) for seller in sellers)
    assert not list(world.services.store.table.query("turns"))


def test_a_mark_wakes_a_lane_only_if_it_may_run(world):
    (lane,) = world.add_seller(sweeps=False)
    marks = [Mark(world.key("SKU"), Cause.OPERATOR)]
    for stopped in ({"status": Status.PAUSED}, {"resume_at": world.clock.now() + 60}):
        world.services.turns.mark_and_wake(replace(lane, **stopped), marks)
    assert world.work("SKU").generation == 2
    assert not list(world.services.store.table.query("turns"))
    world.services.turns.mark_and_wake(lane, marks)
    world.run(5)
    assert not world.work("SKU").dirty
