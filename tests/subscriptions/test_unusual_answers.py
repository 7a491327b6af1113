"""Subscribing works with, or names the cause of, Amazon's less usual answers."""

import pytest

from spapi_inbox.amazon.errors import LaneFault
from spapi_inbox.amazon.notifications import NotificationsApi
from spapi_inbox.domain.lane import Fault
from tests.subscriptions.account import QUEUE
from tests.world import SELLER

FAMILIES = [("orders", "ORDER_CHANGE"), ("offers", "ANY_OFFER_CHANGED")]


@pytest.mark.parametrize(("family", "type"), FAMILIES)
def test_orders_and_offers_are_subscribed_with_an_event_filter(account, family, type):
    account.amazon.subscriptions.require_directive = True
    account.deploy(subscriptions={family: True})
    assert account.reconcile().exit_code == 0
    (live,) = account.live(type)
    assert live.directive == {"eventFilter": {"eventFilterType": type}}
    assert account.reconcile().stderr == "Nothing to change.\n"


@pytest.mark.parametrize(("family", "type"), FAMILIES)
def test_a_live_subscription_without_the_event_filter_is_kept(account, family, type):
    id = account.amazon.subscribe(SELLER, type, region="na", resource={"sqs": {"arn": QUEUE}})
    account.deploy(subscriptions={family: True})
    assert account.reconcile().exit_code == 0
    assert [each.id for each in account.live(type)] == [id]
    assert account.cli("subscriptions", "status").exit_code == 0


def test_a_destination_of_an_unknown_kind_is_passed_over(account):
    webhook = {"sqs": None, "eventBridge": None, "webhook": {"url": "https://example.invalid"}}
    account.amazon.subscriptions.other_destinations.append(webhook)
    assert (account.reconcile().exit_code, len(account.live())) == (0, 6)


@pytest.mark.parametrize("code", ["invalid_scope", "unauthorized_client", "invalid_grant"])
def test_a_refusal_of_the_applications_own_token_names_the_application(account, code):
    account.amazon.accounts.refusals["client_credentials"] = code
    result = account.reconcile()
    said = " ".join(result.output.split())
    assert result.exit_code == 1
    assert all(words in said for words in (code, "the application", "credentials set"))
    assert "refresh token" not in said


@pytest.mark.parametrize(
    ("code", "fault"),
    [
        ("unauthorized_client", Fault.TOKEN),
        ("invalid_scope", Fault.APPLICATION),
        ("server_error", Fault.OUTAGE),
    ],
)
def test_a_refusal_of_a_sellers_token_is_classed_by_its_code(account, code, fault):
    account.amazon.accounts.refusals["refresh_token"] = code
    api = NotificationsApi(account.services.amazon(account.lane()), account.clock)
    with pytest.raises(LaneFault) as raised:
        api.subscriptions("ORDER_CHANGE")
    assert raised.value.fault is fault


def test_a_second_subscription_beside_the_right_one_is_deleted(account):
    account.reconcile()
    to_our_queue = {"region": "na", "resource": {"sqs": {"arn": QUEUE}}}
    account.amazon.subscribe(SELLER, "FEED_PROCESSING_FINISHED", version="2.0", **to_our_queue)
    assert "still live beside it" in account.cli("subscriptions", "status", "--json").stdout
    assert account.reconcile().exit_code == 0
    assert len(account.live("FEED_PROCESSING_FINISHED")) == 1
