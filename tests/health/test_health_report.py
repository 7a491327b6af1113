"""What `health` shows, and what it and the schedule cost."""

import json
from collections import Counter

import pytest

from spapi_inbox.domain.work import Cause, Mark, WorkKey
from spapi_inbox.health.readings import MOST_COUNTED
from spapi_inbox.kinds.listings.work import LISTING
from spapi_inbox.reconcile import wakeups
from spapi_inbox.runtime.clock import DAY, MINUTE, iso
from spapi_inbox.store.table import listed_as
from spapi_inbox.store.work_rows import row_key
from spapi_inbox.wiring import health
from tests.health.watched import WatchedWorld
from tests.world import SELLER
from tests.world.dynamodb import aws_error

STATUS = "LISTINGS_ITEM_STATUS_CHANGE"


@pytest.fixture
def world():
    world = WatchedWorld()
    world.add_seller()
    world.run(10 * MINUTE + 30)
    return world


def notify(world, *skus):
    world.notify(*(world.amazon.create(SELLER, "US", sku) for sku in skus))


def items_read(world, action):
    before = world.aws.dynamodb.items_read
    action()
    return world.aws.dynamodb.items_read - before


def test_the_command_gives_the_verdict_the_depths_and_the_counts(world, cli):
    notify(world, "A", "B")
    received_at = iso(world.clock.now())
    world.aws.sqs.waiting["queue"] = 4
    result = cli("health", "--json")
    shown = json.loads(result.stdout)
    assert (result.exit_code, shown["verdict"], shown["reasons"]) == (0, "ok", [])
    assert (shown["queue_depth"], shown["last_received_at"]) == (4, received_at)
    assert shown["days"] == [{"date": received_at[:10], "counts": {STATUS: 2}}]
    assert shown["last_read_at"] < received_at  # by a sweep
    assert STATUS in cli("health").stdout
    world.run(2)
    assert json.loads(cli("health", "--json").stdout)["last_read_at"] > received_at


def test_only_failing_exits_with_one_and_reasons_stay_text(world, cli):
    world.services.store.lanes.change(world.lane().id, fault="role", fault_detail="\x1b[2J[red]")
    warned = cli("health")
    assert (warned.exit_code, warned.stdout.splitlines()[0]) == (0, "Verdict: warning")
    assert r"\u001b[2J[red]" in warned.stdout
    world.aws.sqs.waiting["dlq"] = 1
    failed = cli("health", "--json")
    assert failed.exit_code == 1
    assert json.loads(failed.stdout)["reasons"][0] == {
        "rule": "dead-letters",
        "severity": "failing",
        "text": "Messages in the DLQ: 1.",
        "command": "spapi-inbox dlq list",
        "runbook": "docs/runbook.md#dead-letters",
    }


def test_seven_days_of_counts_are_shown(world):
    for days_ago in range(10):
        world.services.store.counts.add({STATUS: days_ago + 1}, world.clock.now() - days_ago * DAY)
    assert [day.counts[STATUS] for day in world.health().days] == [7, 6, 5, 4, 3, 2, 1]


def test_the_series_counts_each_notification_once_across_midnight_and_a_retried_tick(world):
    world.run(-world.clock.now() % DAY - 90)
    world.working = False
    for skus in (["A", "B"], ["C"], ["D", "E", "F"]):
        notify(world, *skus)
        world.run(MINUTE)
    world.tick()
    points = health.series(world.services, minutes=3)
    assert [(point.received, point.dirty) for point in points] == [(2, 2), (1, 3), (3, 6)]
    assert [point.oldest_dirty_age for point in points] == [30, 90, 180]


def test_health_reads_a_bounded_number_of_items_however_much_there_is(world):
    def grow(names):
        world.services.store.work.mark(
            world.lane(), [Mark(world.key(f"S{n}"), Cause.SWEEP) for n in names]
        )
        for n in names:
            for name in ("inbox#0", "holds", "sampled-holds", "failed", "retrying"):
                key = row_key(WorkKey(name.partition("#")[0], LISTING, "M", str(n)))._asdict()
                key |= {"type": STATUS, "generation": 1, "revision": 0}
                world.aws.dynamodb.store((key["pk"], key["sk"]), key | listed_as(name, str(n)))
        world.tick()
        return items_read(world, world.health)

    world.working = False
    assert items_read(world, world.health) < 10
    assert grow(range(600)) == grow(range(600, 3000)) < 6 * MOST_COUNTED


def test_a_tick_wakes_a_thousand_lanes_with_eight_queries_each_and_none_twice():
    world = WatchedWorld()
    world.working = False
    for number in range(1000):
        lane = world.services.store.lanes.register(f"S{number}", "na", ["M"], world.clock.now())
        key = world.key("SKU", lane.seller_id)
        world.services.store.work.mark(lane, [Mark(key, Cause.SWEEP)])
    queries = Counter()

    def record(role, service, operation, request, proceed):
        if role == "schedule" and operation == "query" and "ExclusiveStartKey" not in request:
            partition, *_ = request["KeyConditions"].values()
            queries[partition["AttributeValueList"][0]["S"]] += 1
        return proceed()

    world.aws.intercept = record
    world.tick()
    assert max(queries.values()) == 1
    assert queries.total() < 8 * 1000 + 20
    assert sum(pk == "turns" for pk, _ in world.aws.dynamodb.rows) == 1000
    assert world.health().gauges.dirty == 1000


def test_the_dirty_count_stops_at_its_cap_and_the_oldest_is_still_seen(world, monkeypatch):
    monkeypatch.setattr(wakeups, "MOST_ENTRIES", 10)
    world.working = False
    world.services.store.work.mark(world.lane(), [Mark(world.key("Z"), Cause.SWEEP)])
    world.run(20)
    world.services.store.work.mark(
        world.lane(), [Mark(world.key(f"S{n}"), Cause.SWEEP) for n in range(99)]
    )
    world.tick()
    assert (world.health().gauges.dirty, world.health().gauges.oldest_dirty_age) == (10, 20)


@pytest.mark.parametrize("broken", ["stepfunctions", "sqs"])
def test_waking_and_reporting_do_not_stop_each_other(world, broken):
    def fail(role, service, operation, request, proceed):
        if service == broken:
            raise aws_error("InternalFailure")
        return proceed()

    world.amazon.create(SELLER, "US", "A")
    world.services.store.work.mark(world.lane(), [Mark(world.key("A"), Cause.SWEEP)])
    usual, world.aws.intercept = world.aws.intercept, fail
    with pytest.raises(Exception, match="InternalFailure"):
        world.tick()
    world.aws.intercept, ticked_at = usual, world.clock.now()
    world.run(5)
    woke, reported = "A" in world.copy(), world.health().heartbeat_at == ticked_at
    assert (woke, reported) == (broken == "sqs", broken == "stepfunctions")
