from dataclasses import replace
from pathlib import Path

import pytest

from spapi_inbox.kinds.listings.work import FULL_SWEEP
from tests.subscriptions.account import QUEUE, SOURCE
from tests.world import APPLICATION, SELLER

FEED, ISSUES, OFFERS = (
    "FEED_PROCESSING_FINISHED",
    "LISTINGS_ITEM_ISSUES_CHANGE",
    "ANY_OFFER_CHANGED",
)
THEIR_QUEUE = "arn:aws:sqs:us-east-1:111122223333:theirs"
THEIRS = {"sqs": {"arn": THEIR_QUEUE}}
WRITES = ("createDestination", "createSubscription", "deleteSubscriptionById")


def writes(account):
    return sum(map(account.amazon.count, WRITES))


def stored(account):
    return {each.id for each in account.services.store.subscriptions.of_lane(f"{SELLER}/na")}


def states(account):
    rows = account.rows("subscriptions", "status", by="type")
    return {type: row["state"] for type, row in rows.items()}


def sweeps(account):
    work = account.work("", kind=FULL_SWEEP)
    return work.generation if work else 0


def fewest_live_during_reconcile(account, type):
    counts = []
    account.amazon.after_answer = lambda *_: counts.append(len(account.live(type)))
    assert account.reconcile().exit_code == 0
    return min(counts)


@pytest.mark.parametrize("numeric_versions", [False, True])
def test_reconcile_subscribes_and_a_second_run_changes_nothing(account, numeric_versions):
    account.amazon.subscriptions.numeric_versions = numeric_versions
    assert account.cli("subscriptions", "status").exit_code == 1
    assert account.reconcile().exit_code == 0
    assert len(account.live()) == 6
    assert stored(account) == {each.id for each in account.live()}
    assert account.live(FEED)[0].destination.sqs == {"arn": QUEUE}
    assert account.live(ISSUES)[0].destination.event_bridge["name"] == SOURCE

    before = writes(account), sweeps(account)
    again = account.reconcile()
    assert (again.exit_code, again.stderr) == (0, "Nothing to change.\n")
    assert (writes(account), sweeps(account)) == before
    assert account.cli("subscriptions", "status").exit_code == 0


def test_nothing_changes_on_a_dry_run_or_without_consent(account):
    plan = account.rows("subscriptions", "reconcile", "--dry-run", by="type")
    assert [row["action"] for row in plan.values()] == ["create"] * 6
    refused = account.cli("subscriptions", "reconcile")
    assert refused.exit_code == 1
    assert "--yes" in refused.stderr
    assert writes(account) == 0


def test_a_conflict_is_shown_and_taken_over_only_by_the_flag_that_says_so(account):
    theirs = account.amazon.subscribe(SELLER, FEED, version="1.0", resource=THEIRS)
    row = account.rows("subscriptions", "status", by="type")[FEED]
    assert (row["state"], row["destination"]) == ("conflict", THEIR_QUEUE)

    result = account.reconcile()
    assert result.exit_code == 1
    assert "--take-over" in result.stderr
    assert [each.id for each in account.live(FEED)] == [theirs]
    assert len(stored(account)) == 5

    assert account.reconcile("--take-over").exit_code == 0
    assert [each.destination.sqs["arn"] for each in account.live(FEED)] == [QUEUE]


def test_a_take_over_that_amazon_refuses_gives_the_subscription_back(account):
    account.reconcile()
    account.amazon.subscriptions.live.pop(account.live(FEED)[0].id)
    account.amazon.subscribe(SELLER, FEED, version="1.0", resource=THEIRS)
    account.amazon.inject(400, operation="createSubscription", times=1)
    result = account.reconcile("--take-over")
    assert result.exit_code == 1
    assert "put back" in result.stderr
    assert [each.destination.sqs["arn"] for each in account.live(FEED)] == [THEIR_QUEUE]
    assert account.live(FEED)[0].id not in stored(account)


def test_others_subscriptions_that_are_not_in_the_way_are_never_deleted(account):
    theirs = {
        account.amazon.subscribe(SELLER, FEED, version="2020-09-04", resource=THEIRS),
        account.amazon.subscribe(SELLER, OFFERS, resource=THEIRS),
    }
    assert account.reconcile("--take-over").exit_code == 0
    for type in (FEED, OFFERS):
        account.cli("subscriptions", "unsubscribe", type, "--yes")
    assert theirs <= {each.id for each in account.live()}


def test_one_sellers_failure_stops_no_other_and_shows_in_the_exit_status(account):
    for seller in ("A0REVOKED", "A2LAST"):
        account.add_seller(seller, sweeps=False)
    account.amazon.revoke("A0REVOKED")
    result = account.reconcile()
    assert result.exit_code == 1
    assert "A0REVOKED/na *: Amazon refuses the seller's refresh token" in result.stderr
    assert len(account.live()) == len(account.live(seller="A2LAST")) == 6


def test_a_type_without_its_role_stops_no_other_type(account):
    account.amazon.set_listing_role(SELLER, False)
    result = account.reconcile()
    assert result.exit_code == 1
    assert "role" in result.stderr
    assert len(account.live()) == 3


def test_a_subscription_to_our_destination_is_adopted(account):
    id = account.amazon.subscribe(SELLER, FEED, version="1.0", resource={"sqs": {"arn": QUEUE}})
    assert account.reconcile().exit_code == 0
    assert [each.id for each in account.live(FEED)] == [id]
    assert id in stored(account)


def test_a_create_whose_answer_is_lost_is_adopted_by_the_next_run(account):
    account.amazon.inject("timeout", operation="createSubscription", times=1)
    assert account.reconcile().exit_code == 1
    assert account.reconcile().exit_code == 0
    assert len(account.live()) == len(stored(account)) == 6


def test_a_version_is_migrated_without_a_gap(account):
    account.amazon.subscribe(SELLER, ISSUES, version="1.0")
    assert fewest_live_during_reconcile(account, ISSUES) == 1
    assert [each.payload_version for each in account.live(ISSUES)] == ["2023-12-13"]


def test_another_version_on_a_shared_bus_is_left_for_its_other_readers(account):
    account.deploy(existing_partner_bus=True)
    account.amazon.subscribe(SELLER, ISSUES, version="1.0")
    assert account.reconcile().exit_code == 0
    assert [each.payload_version for each in account.live(ISSUES)] == ["1.0", "2023-12-13"]


def test_a_changed_filter_is_replaced_and_swept_for_only_if_it_concerns_listings(account):
    account.deploy(subscriptions={"offers": {"aggregation_minutes": 5}})
    account.reconcile()
    before = sweeps(account)
    offers = {"offers": {"aggregation_minutes": 10}}
    account.deploy(subscriptions=offers)
    assert states(account)[OFFERS] == "different"
    assert account.reconcile().exit_code == 0
    assert ["TenMinutes" in str(each.directive) for each in account.live(OFFERS)] == [True]
    assert sweeps(account) == before

    account.deploy(subscriptions=offers | {"feeds": {"filter_expression": "a == 'b'"}})
    assert fewest_live_during_reconcile(account, FEED) == 1
    assert [each.directive for each in account.live(FEED)] == [{"filterExpression": "a == 'b'"}]
    assert sweeps(account) == before + 1


def test_a_filter_is_the_same_in_any_order_and_with_null_fields(account):
    account.deploy(subscriptions={"offers": {"marketplaces": ["US", "CA"]}})
    account.reconcile()
    [offers] = account.live(OFFERS)
    shown = offers.directive["eventFilter"]
    shown |= {"marketplaceIds": shown["marketplaceIds"][::-1], "aggregationSettings": None}
    [feed] = account.live(FEED)
    account.amazon.subscriptions.live[feed.id] = replace(feed, directive={"eventFilter": None})
    assert set(states(account).values()) == {"ok"}


def test_a_type_that_is_turned_off_is_unsubscribed(account):
    account.reconcile()
    account.deploy(subscriptions={"feeds": False})
    assert account.reconcile().exit_code == 0
    assert account.live(FEED) == []
    assert len(stored(account)) == 5


def test_our_subscriptions_follow_the_stack_to_another_queue(account):
    account.reconcile()
    account.outputs["QueueArn"] = QUEUE + "-2"
    assert account.reconcile().exit_code == 0
    assert [each.destination.sqs["arn"] for each in account.live(FEED)] == [QUEUE + "-2"]


def test_each_region_gets_its_own_destinations(account):
    account.add_seller("A2EUROPE", ["DE"], sweeps=False)
    assert account.reconcile().exit_code == 0
    regions = [each.region for each in account.amazon.subscriptions.destinations.values()]
    assert sorted(regions) == ["eu", "eu", "na", "na"]
    assert len(account.live(seller="A2EUROPE")) == 6


def test_without_a_partner_source_the_queues_types_go_ahead(account):
    account.deploy(partner_event_source=None)
    result = account.reconcile()
    assert result.exit_code == 1
    assert result.stderr.count("no partner_event_source") == 3
    assert [bool(each.destination.sqs) for each in account.live()] == [True] * 3


def test_a_partner_source_of_another_application_is_not_subscribed_to(account):
    account.deploy(partner_event_source=SOURCE + "-other")
    result = account.reconcile()
    assert result.exit_code == 1
    assert "not the deployed partner_event_source" in result.stderr
    assert account.live(ISSUES) == []


def test_calls_keep_within_the_quota_and_outlast_throttling(account):
    families = ("orders", "offers", "fba_inventory", "product_types", "branded_content")
    account.deploy(subscriptions=dict.fromkeys(families, True))
    account.reconcile("--dry-run")
    assert account.amazon.count("getSubscriptions", 200) > 10
    assert account.amazon.count(status=429) == 0
    account.amazon.inject(429, operation="createSubscription", times=8)
    assert account.reconcile().exit_code == 0
    assert set(states(account).values()) == {"ok"}


def test_settings_that_are_not_deployed_yet_are_not_acted_on(account):
    Path("spapi-inbox.toml").write_text(
        f'application_ids = ["{APPLICATION}"]\npartner_event_source = "{SOURCE}"\n'
        "[subscriptions]\noffers = true\n"
    )
    result = account.reconcile()
    assert result.exit_code == 1
    assert f"differ in {OFFERS}" in result.stderr
    assert writes(account) == 0
    assert "cdk deploy" in account.cli("subscriptions", "status").stderr


def test_an_unknown_type_gets_a_suggestion(account):
    result = account.cli("subscriptions", "unsubscribe", "ANY_OFFER_CHANGE")
    assert result.exit_code == 1
    assert f"Did you mean {OFFERS}?" in result.stderr
