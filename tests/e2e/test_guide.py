"""docs/deploying.md. The `deployed` fixture has run its commands, and each has succeeded."""

import json

import pytest

from spapi_inbox.local.observer import wait_for
from tests.e2e.conftest import SELLER

pytestmark = pytest.mark.xdist_group("e2e")

CHANGES = ("createDestination", "createSubscription", "deleteSubscriptionById")


def test_the_guide_leads_from_nothing_to_a_stored_listing(stack):
    wait_for("the import", lambda: not stack.differences(stack.amazon, SELLER, "US"))
    assert "SKU-000000" in stack.terminal.printed["spapi-inbox listings list"]

    stack.amazon.edit(SELLER, "US", "SKU-000000", buyable=False, notify=True)
    wait_for("the change", lambda: not stack.differences(stack.amazon, SELLER, "US"))
    row = json.loads(stack.cli("listings", "get", "SKU-000000", "--seller", SELLER, "--json"))
    assert (row["state"], row["buyable"]) == ("present", False)


def test_a_second_reconcile_changes_nothing(stack):
    def state():
        lane = f"{SELLER}/na"
        return list(map(stack.amazon.count, CHANGES)), stack.services.store.subscriptions.of_lane(
            lane
        )

    before = state()
    stack.cli("subscriptions", "reconcile", "--seller", SELLER, "--yes")
    assert before[1]
    assert state() == before


def test_the_partner_rule_matches_our_sources_events_and_no_others(stack):
    events, bus = stack.aws("events"), stack.outputs["PartnerBusName"]
    name = stack.outputs["PartnerRuleArn"].rpartition("/")[2]
    pattern = events.describe_rule(Name=name, EventBusName=bus)["EventPattern"]

    def matches(event):
        return events.test_event_pattern(EventPattern=pattern, Event=json.dumps(event))["Result"]

    listing = stack.amazon.listing(SELLER, "US", "SKU-000001")
    event = stack.amazon.notification(listing, channel="eventbridge")
    assert matches(event)
    assert not matches(event | {"source": event["source"] + "-of-another-application"})
