"""Each rule is broken for real, shows in the verdict and the heartbeat, and then recovers."""

import re
import shlex
from pathlib import Path

import pytest
import typer.main

from spapi_inbox.admin.python_api import Inbox
from spapi_inbox.admin.sellers import registry
from spapi_inbox.admin.subscriptions.audits import record_audit
from spapi_inbox.cli.main import app
from spapi_inbox.domain.work import Cause, Mark
from spapi_inbox.health import RULES
from spapi_inbox.health.conditions import COMMAND_BY_TASK
from spapi_inbox.health.rules import RUNBOOK, SHARING, WATCHED
from spapi_inbox.kinds.listings.work import FULL_SWEEP
from spapi_inbox.runtime.clock import DAY, HOUR, MINUTE, iso
from spapi_inbox.store.subscriptions import Subscription
from spapi_inbox.wiring.publish import report_lag
from tests.health.watched import WatchedWorld
from tests.world import SELLER

SKUS = ["A", "B", "C", "D", "E"]


def imported(**settings):
    world = WatchedWorld(**settings)
    world.amazon.add_seller(SELLER)
    for sku in SKUS:
        world.amazon.create(SELLER, "US", sku)
    world.add_seller()
    world.run(10 * MINUTE)
    assert world.health().verdict == "ok"
    return world


@pytest.fixture
def world():
    return imported()


def assert_is_a_command(line):
    command, words = typer.main.get_command(app), shlex.split(line.removeprefix("spapi-inbox "))
    while hasattr(command, "commands"):
        command = command.commands[words.pop(0)]
    command.make_context("spapi-inbox", words)


def breaks(world, rule, verdict, words, *, within=0):
    """The rule, and no other, comes to be broken. Returns its reason."""
    world.run_until(lambda: rule in world.broken(), within or 1e-9, step=max(within / 100, 1))
    health = world.health()
    assert (health.verdict, world.broken()) == (verdict, {rule})
    assert words in health.reasons[0].text
    assert_is_a_command(health.reasons[0].command)
    alarms = {each.name: each.alarm_of or each.name for each in (*WATCHED, *SHARING)}
    if rule in alarms:
        world.run_until(lambda: world.alarms() == {alarms[rule]}, 6 * MINUTE, step=MINUTE)
    return health.reasons[0]


def recovers(world, *, within=0):
    world.run_until(lambda: not world.broken(), within or 1e-9, step=max(within / 100, 1))
    assert world.health().verdict == "ok"
    world.run(MINUTE)
    assert world.alarms() == set()


def change(world, sku="A"):
    listing = world.amazon.listing(SELLER, "US", sku)
    return world.amazon.edit(SELLER, "US", sku, buyable=not listing.buyable)


def test_a_deployment_with_no_seller_is_unconfigured_and_wakes_nobody():
    world = WatchedWorld()
    breaks(world, "unconfigured", "warning", "unconfigured")
    world.run(HOUR)
    assert (world.broken(), world.alarms()) == ({"unconfigured"}, set())


def test_a_schedule_that_has_never_run_is_starting_and_then_failing():
    world = WatchedWorld()
    world.scheduled = False
    world.add_seller()
    breaks(world, "starting", "warning", "has not run yet")
    breaks(world, "heartbeat", "failing", "no heartbeat", within=11 * MINUTE)
    world.scheduled = True
    recovers(world, within=2 * MINUTE)


def test_a_heartbeat_older_than_ten_minutes_is_failing(world):
    world.scheduled = False
    world.run(9 * MINUTE)
    assert world.broken() == set()
    breaks(world, "heartbeat", "failing", "10 minutes ago", within=2 * MINUTE)
    world.scheduled = True
    recovers(world, within=2 * MINUTE)


@pytest.mark.parametrize("queue", ["dlq", "rule-dlq"])
@pytest.mark.parametrize("state", ["waiting", "in_flight"])
def test_one_message_in_either_dlq_is_failing(world, queue, state):
    getattr(world.aws.sqs, state)[queue] = 1
    breaks(world, "dead-letters", "failing", "DLQ: 1")
    getattr(world.aws.sqs, state)[queue] = 0
    recovers(world)


def test_a_read_that_keeps_failing_warns_and_then_fails():
    world = imported(recent_sweep_minutes=1440, full_sweep_hours=720)
    world.amazon.inject(500, sku="A")
    world.notify(change(world))
    breaks(world, "retries", "warning", "listing A", within=2 * MINUTE)
    breaks(world, "failed-work", "failing", "listing A", within=2 * DAY)
    world.amazon.clear_faults()
    Inbox(world.services).refresh(failed=True)
    recovers(world, within=2 * MINUTE)


def test_unpublished_events_are_failing(world):
    world.aws.events.refuses = lambda entry: True
    world.notify(change(world))
    world.run(MINUTE)
    breaks(world, "unpublished", "failing", "not published")
    for name in list(world.services.store.unpublished.names()):
        world.services.store.unpublished.delete(name)
    recovers(world)


def test_a_stopped_publisher_is_failing_even_when_nothing_changes(world):
    world.publishing = False
    world.run(9 * MINUTE)
    assert world.broken() == set()
    breaks(world, "unpublished", "failing", "stopped or stuck", within=4 * MINUTE)
    world.events()
    world.publishing = True
    recovers(world)


def test_a_stopped_schedule_is_not_blamed_on_the_publisher(world):
    world.scheduled = False
    world.run(25 * HOUR)
    world.scheduled = True
    world.run(MINUTE)
    assert not world.broken() & {"unpublished", "lost-events"}


def test_one_shard_that_is_behind_is_failing_while_the_canary_gets_through(world):
    def handed(age):
        record = {"dynamodb": {"ApproximateCreationDateTime": world.clock.now() - age}}
        report_lag(world.functions["publish"], [record])

    handed(9 * MINUTE)
    assert world.broken() == set()
    handed(11 * MINUTE)
    breaks(world, "unpublished", "failing", "a shard")
    recovers(world, within=6 * MINUTE)


def test_events_that_the_stream_dropped_are_reported_for_a_week(world):
    world.publishing = False
    world.run(23 * HOUR)
    assert world.broken() == {"unpublished"}
    world.run(2 * HOUR)
    world.publishing = True
    world.run(2 * MINUTE)
    breaks(world, "lost-events", "warning", "lost for good")
    world.scheduled = False  # for speed
    world.run(6 * DAY)
    world.tick()
    assert "lost-events" in world.broken()
    world.run(DAY)
    assert "lost-events" not in world.broken()


def test_an_expired_application_secret_is_failing(world):
    world.amazon.expire_secret()
    world.notify(change(world))
    reason = breaks(world, "credentials", "failing", "application", within=MINUTE)
    assert reason.command == "spapi-inbox credentials set"
    Inbox(world.services).set_credentials(world.amazon.client_id, world.amazon.rotate_secret())
    recovers(world, within=2 * MINUTE)


def test_a_revoked_seller_is_a_paused_lane_and_nothing_more(world):
    world.amazon.revoke(SELLER)
    world.notify(change(world))
    world.run(3 * HOUR)
    reason = breaks(world, "paused-lane", "warning", "(token)")
    assert reason.command.startswith(f"spapi-inbox sellers add {SELLER}")
    world.amazon.reauthorize(SELLER)
    world.add_seller()
    world.run(3 * MINUTE)
    recovers(world)
    assert world.copy() == world.truth()


def test_a_lane_that_an_operator_paused_warns_until_it_is_resumed(world):
    registry.pause(world.services, world.lane())
    breaks(world, "paused-lane", "warning", "by an operator")
    registry.resume(world.services, world.lane())
    recovers(world)


def test_notified_work_that_waits_is_a_backlog(world):
    world.working = False
    world.notify(change(world))
    world.run(9 * MINUTE)
    assert (world.broken(), world.health().gauges.dirty) == (set(), 1)
    breaks(world, "backlog", "warning", "Notified work has waited", within=3 * MINUTE)
    world.working = True
    recovers(world, within=3 * MINUTE)


def test_an_import_that_waits_is_not_a_backlog_even_when_one_of_its_keys_is_notified(world):
    world.working = False
    world.services.store.work.mark(
        world.lane(), [Mark(world.key(sku), Cause.IMPORT) for sku in SKUS]
    )
    world.run(30 * MINUTE)
    world.notify(change(world))
    world.run(2 * MINUTE)
    assert world.broken() == set()
    assert world.health().gauges.oldest_dirty_age > 30 * MINUTE


def test_a_queue_that_ingest_does_not_drain_is_a_backlog_and_a_busy_one_is_not(world):
    world.aws.sqs.in_flight["queue"] = 3
    for _ in range(30):
        world.notify(change(world))
        world.run(30)
    assert world.broken() == set()
    breaks(world, "backlog", "warning", "Ingest has been behind", within=13 * MINUTE)
    world.aws.sqs.in_flight["queue"] = 0
    recovers(world)


def drop_holds(world):
    for held in list(world.services.store.holds.all()):
        world.services.store.holds.delete(held.id)


def test_a_hold_warns_until_it_is_dropped(world):
    world.amazon.add_seller("A2STRANGER")
    world.notify(world.amazon.create("A2STRANGER", "US", "X"))
    breaks(world, "holds", "warning", "on hold: 1")
    drop_holds(world)
    recovers(world)


def test_a_held_client_secret_has_an_alarm_of_its_own(world):
    payload = {"applicationOAuthClientNewSecret": {"newClientSecret": "hunter2"}}
    world.announce("APPLICATION_OAUTH_CLIENT_NEW_SECRET", payload)
    world.run(MINUTE)
    assert world.broken() == world.alarms() == {"holds", "secret"}
    drop_holds(world)
    recovers(world)


def test_a_secret_warns_from_thirty_days_before_it_expires(world):
    expiry = {"clientSecretExpiryTime": iso(world.clock.now() + 30 * DAY + 10 * MINUTE)}
    payload = {"applicationOAuthClientSecretExpiry": expiry}
    world.announce("APPLICATION_OAUTH_CLIENT_SECRET_EXPIRY", payload)
    assert world.broken() == set()
    breaks(world, "secret", "warning", "valid until", within=11 * MINUTE)
    Inbox(world.services).set_credentials(world.amazon.client_id, world.amazon.rotate_secret())
    recovers(world)


def test_an_account_at_risk_warns_until_it_is_normal(world):
    def becomes(status):
        change = {"accountStatusChangeNotification": {"currentAccountStatus": status}}
        world.announce("ACCOUNT_STATUS_CHANGED", change)

    subscription = Subscription("subscription", world.lane().id, "ACCOUNT_STATUS_CHANGED", "1.0")
    world.services.store.subscriptions.put(subscription)
    becomes("AT_RISK")
    breaks(world, "account", "warning", f"{SELLER}/na: Amazon says that the account is AT_RISK")
    becomes("NORMAL")
    recovers(world)


def test_a_wave_of_deletions_warns_until_it_is_confirmed():
    world = imported(max_missing_listings=2)
    world.notify(*(world.amazon.delete(SELLER, "US", sku) for sku in SKUS[:3]))
    reason = breaks(world, "deletions", "warning", "More than 2", within=2 * MINUTE)
    assert "confirm-deleted" in reason.command
    world.run(HOUR)
    Inbox(world.services).confirm_deleted(SELLER)
    recovers(world)
    world.run(2 * HOUR)
    assert world.broken() == set()


def test_a_sweep_that_does_not_finish_is_overdue(world):
    world.working = False
    breaks(world, "overdue-sweep", "warning", "recent sweep", within=2 * HOUR)
    world.working = True
    recovers(world, within=3 * MINUTE)


def test_a_sweep_that_gave_up_a_part_warns_until_one_is_whole(world):
    world.amazon.inject(403, operation="createReport")
    registry.start_sweeps(world.services, world.lane(), FULL_SWEEP)
    breaks(world, "overdue-sweep", "warning", "incomplete", within=10 * MINUTE)
    world.amazon.clear_faults()
    registry.start_sweeps(world.services, world.lane(), FULL_SWEEP)
    recovers(world, within=10 * MINUTE)


def test_subscriptions_that_the_audit_finds_missing_are_drift(world):
    record_audit(world.services, world.lane(), [])  # Amazon has none of them
    breaks(world, "subscription-drift", "warning", "LISTINGS_ITEM_", within=3 * MINUTE)
    world.services.store.table.write(
        world.services.store.subscriptions.put_drift(world.lane().id, [])
    )
    recovers(world)


def test_a_quiet_day_is_healthy_with_edits_that_amazon_never_announces(world):
    world.amazon.edit(SELLER, "US", "A", title="A new title")
    world.run(DAY + HOUR)
    assert world.copy() == world.truth()
    assert set(world.heartbeats) == {0}


def test_a_notification_that_comes_after_the_sweep_is_not_silence(world):
    listing = change(world)
    world.run_until(lambda: world.copy() == world.truth(), 17 * MINUTE, step=10)
    world.run(20 * MINUTE)
    world.notify(listing)
    world.run(2 * HOUR)
    assert set(world.heartbeats) == {0}


def test_silence_after_a_change_that_should_have_been_announced_warns(world):
    change(world)
    breaks(world, "silence", "warning", "should have announced", within=HOUR)
    world.announce("SOME_OTHER_TYPE", {})  # it shows only that the other channel works
    world.run(2 * MINUTE)
    assert world.broken() == {"silence"}
    world.notify(change(world, "B"))
    recovers(world, within=2 * MINUTE)


def test_the_runbook_has_an_entry_for_each_rule_and_every_command_exists():
    runbook = (Path(__file__).parents[2] / RUNBOOK).read_text()
    assert {rule.name for rule in RULES} <= set(re.findall(r"^### (.+)", runbook, re.MULTILINE))
    written = re.findall(r"`spapi-inbox ([^`]+)`", runbook)
    for command in {*written, *COMMAND_BY_TASK.values(), *(rule.command for rule in RULES)}:
        assert_is_a_command(command)


def test_a_secret_whose_expiry_has_no_readable_time_warns_at_once(world):
    payload = {"applicationOAuthClientSecretExpiry": {"clientSecretExpiryTime": "next month"}}
    world.announce("APPLICATION_OAUTH_CLIENT_SECRET_EXPIRY", payload)
    breaks(world, "secret", "warning", "expires soon", within=2 * MINUTE)
