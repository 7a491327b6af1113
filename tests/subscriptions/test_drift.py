import json

import pytest

from spapi_inbox.admin.subscriptions.removal import unsubscribe_lane
from spapi_inbox.domain.drift import Drift, SubscriptionState
from spapi_inbox.domain.work import WorkKey
from spapi_inbox.kinds.registry import AUDIT
from spapi_inbox.runtime.clock import DAY, HOUR
from spapi_inbox.subscriptions.audits import drift
from tests.world import SELLER

FEED, STATUS = "FEED_PROCESSING_FINISHED", "ACCOUNT_STATUS_CHANGED"
LANE = f"{SELLER}/na"


@pytest.fixture
def subscribed(account):
    assert account.reconcile().exit_code == 0
    account.run(60)
    return account


def found(account):
    return [f"{each.type} ({each.state})" for each in drift(account.services.store).get(LANE, [])]


def audit(account):
    key = WorkKey(LANE, AUDIT)
    return account.services.store.work.tickets([key])[key]


def test_the_daily_check_finds_drift_changes_nothing_and_reconcile_clears_it(subscribed):
    assert found(subscribed) == []
    for type in (FEED, STATUS):
        del subscribed.amazon.subscriptions.live[subscribed.live(type)[0].id]
    theirs = {"sqs": {"arn": "arn:aws:sqs:us-east-1:111122223333:theirs"}}
    subscribed.amazon.subscribe(SELLER, FEED, version="1.0", resource=theirs)
    subscribed.amazon.reset_counts()

    subscribed.run_until(lambda: found(subscribed), within=1.2 * DAY, step=HOUR)
    assert found(subscribed) == [f"{STATUS} (missing)", f"{FEED} (conflict)"]
    assert subscribed.amazon.count("getSubscriptions") == 6
    assert subscribed.amazon.count("getDestinations") == 0
    assert len(subscribed.live()) == 5
    assert HOUR < audit(subscribed).due_at - subscribed.clock.now() <= DAY

    subscribed.reconcile("--take-over")
    assert drift(subscribed.services.store) == {}


def test_a_check_in_flight_cannot_bring_back_what_reconcile_has_cleared(subscribed):
    subscribed.cli("subscriptions", "unsubscribe", FEED, "--yes")
    ticket = audit(subscribed)
    subscribed.reconcile()
    stale = subscribed.services.store.subscriptions.put_drift(
        LANE, [Drift(FEED, SubscriptionState.MISSING, "Stale.")]
    )
    assert not subscribed.services.store.work.complete(ticket, ticket.read(0), stale)
    subscribed.run(60)
    assert found(subscribed) == []


def test_an_outage_is_not_drift(account):
    account.reconcile()
    with account.amazon.inject(503, operation="getSubscriptions"):
        account.run(120)
        assert audit(account).error
    assert found(account) == []
    account.run(HOUR)
    assert not audit(account).dirty


@pytest.mark.parametrize(("option", "deleted"), [("--dry-run", 0), ("--yes", 1)])
def test_unsubscribing_reports_in_json(subscribed, option, deleted):
    result = subscribed.cli("subscriptions", "unsubscribe", FEED, option, "--json")
    assert json.loads(result.stdout) == {"matched": 1, "deleted": deleted, "failures": []}
    assert len(subscribed.live(FEED)) == 1 - deleted


def test_unsubscribing_from_a_wanted_type_is_drift_until_the_settings_agree(subscribed):
    result = subscribed.cli("subscriptions", "unsubscribe", FEED.lower(), "--yes")
    assert result.exit_code == 0
    assert f"`{FEED} = false`" in result.stderr
    assert subscribed.live(FEED) == []
    assert found(subscribed) == [f"{FEED} (missing)"]
    subscribed.run(60)
    assert found(subscribed) == [f"{FEED} (missing)"]

    subscribed.deploy(subscriptions={FEED: False})
    subscribed.reconcile()
    assert found(subscribed) == []


def test_a_lane_is_unsubscribed_without_its_token_and_failures_stay_stored(subscribed):
    subscribed.cli("subscriptions", "unsubscribe", FEED, "--yes")
    subscribed.amazon.revoke(SELLER)
    subscribed.amazon.inject(500, operation="deleteSubscriptionById", times=1)
    [failure] = unsubscribe_lane(subscribed.services, subscribed.lane())
    [left] = subscribed.services.store.subscriptions.of_lane(LANE)
    assert left.id in failure
    assert [each.id for each in subscribed.live()] == [left.id]

    subscribed.amazon.subscriptions.live.clear()
    assert unsubscribe_lane(subscribed.services, subscribed.lane()) == []
    assert subscribed.services.store.subscriptions.of_lane(LANE) == []
    assert drift(subscribed.services.store) == {}


@pytest.mark.parametrize("detail", ["", "Amazon said (400): no.\nAsk (again): later."])
def test_drift_is_read_back_as_it_was_stored(world, detail):
    store, drifted = world.services.store, [Drift(FEED, SubscriptionState.FAILED, detail)]
    store.commit(store.subscriptions.put_drift(LANE, drifted))
    assert store.subscriptions.drift() == {LANE: drifted}


def test_a_type_that_amazon_refuses_to_show_does_not_stop_the_daily_check(subscribed):
    subscribed.amazon.inject(400, operation="getSubscriptions", times=1)
    subscribed.run_until(lambda: found(subscribed), within=1.2 * DAY, step=HOUR)
    assert len(found(subscribed)) == 1
    assert audit(subscribed).error is None


def test_a_damaged_drift_is_named_and_not_misread():
    with pytest.raises(ValueError, match="'nonsense' is not a stored drift"):
        Drift.parse("nonsense")
