"""Objects that no row points at are deleted, and no others."""

import random

import pytest

from spapi_inbox.admin.sellers.removals import remove_seller
from spapi_inbox.local.simulator import Issue
from spapi_inbox.runtime.clock import DAY
from spapi_inbox.store import bodies, cleanup
from spapi_inbox.store.table import Key, Write
from tests.world import SELLER

LARGE = random.Random(0).randbytes(bodies.MAX_INLINE_BYTES + 1000).hex()


@pytest.fixture
def edited(world):
    """A large listing that has been replaced once."""
    world.add_seller(sweeps=False)
    world.notify(world.amazon.create(SELLER, "US", "SKU", issues=[Issue(message=LARGE)]))
    world.run(5)
    world.notify(world.amazon.edit(SELLER, "US", "SKU", issues=[Issue("2", message=LARGE)]))
    world.run(5)
    return world


def run_days(world, days):
    for _ in range(days):
        world.functions["schedule"].store.cleanup.run()
        world.run(DAY)


def rows(world, folders=("listings", "history", "results")):
    store = world.services.store
    groups = [store.partitions(lane.id)[name] for lane in store.lanes.all() for name in folders]
    return [row for group in groups for each in group for row in store.table.query(each)]


def in_use(world):
    return {row["body_object"] for row in rows(world) if "body_object" in row}


def stored(world):
    return {name for name in world.aws.s3.objects if name.startswith("sellers/")}


def test_replaced_expired_and_never_written_bodies_outlive_the_backups_and_then_go(edited):
    services, lane = edited.services, edited.lane().id
    edited.events()
    services.store.results.put(lane, "report", "refused", LARGE, edited.clock.now())
    services.store.table.write(
        services.store.results.put(lane, "report", "kept", LARGE, edited.clock.now())
    )
    expired = rows(edited, ["history"])
    assert any("body_object" in row for row in expired)
    services.store.table.write_many(Write(Key.of(row)) for row in expired)
    before = stored(edited)
    run_days(edited, 36)
    assert stored(edited) == before
    run_days(edited, 14)
    assert stored(edited) == in_use(edited) < before
    assert edited.copy() == edited.truth()


def test_a_body_that_returns_while_its_old_object_is_being_deleted_is_safe(edited):
    services, lane = edited.services, edited.lane().id
    services.store.results.put(lane, "report", "A", LARGE, edited.clock.now())

    def write_again(role, service, operation, request, proceed):
        if operation == "delete_objects":
            services.store.table.write(services.store.results.put(lane, "report", "A", LARGE, 2e9))
        return proceed()

    edited.aws.intercept = write_again
    run_days(edited, 45)
    assert services.store.results.get(lane, "report", "A") == LARGE


def test_old_bodies_stay_while_an_unpublished_batch_may_need_them(edited):
    edited.aws.events.refuses = lambda entry: True
    edited.events()
    before = stored(edited)
    run_days(edited, 50)
    assert stored(edited) == before != in_use(edited)


def test_a_cleanup_that_is_cut_into_many_runs_comes_to_the_same(edited, monkeypatch):
    monkeypatch.setattr(cleanup, "PAGE", 1)
    longest = 0

    def slowly(role, service, operation, request, proceed):
        edited.run(0.5 if role == "schedule" and operation == "query" else 0)
        return proceed()

    edited.aws.intercept = slowly
    edited.aws.dynamodb.has_work = lambda: False  # only the cleanup runs as the schedule
    for _ in range(70):
        start = edited.clock.now()
        edited.functions["schedule"].store.cleanup.run()
        longest = max(longest, edited.clock.now() - start)
        edited.run(DAY)
    assert longest < cleanup.SECONDS_PER_RUN + 1
    assert stored(edited) == in_use(edited) != set()


def test_changes_still_in_the_stream_leave_no_history_of_an_erased_seller(world):
    world.add_seller(sweeps=False)
    world.notify(world.amazon.create(SELLER, "US", "SKU"))
    world.run(5)
    assert remove_seller(world.services, SELLER) == []
    assert world.events()
    assert rows(world) == []


def test_a_lane_with_no_objects_is_passed_over_without_reading_its_rows(world):
    world.add_seller(sweeps=False)
    world.notify(*(world.amazon.create(SELLER, "US", str(number)) for number in range(20)))
    world.run(5)
    before = world.aws.dynamodb.items_read
    world.functions["schedule"].store.cleanup.run()
    assert 0 < world.aws.dynamodb.items_read - before < 20
