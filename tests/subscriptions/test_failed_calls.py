"""A failed or malformed answer from the Notifications API is named, and loses no subscription."""

import json

import pytest

from spapi_inbox.amazon.errors import NoUsableAnswer
from spapi_inbox.amazon.notifications import MAX_PAGES, NotificationsApi
from tests.subscriptions.account import QUEUE, Account
from tests.subscriptions.test_subscribing import stored
from tests.world import SELLER

FEED = "FEED_PROCESSING_FINISHED"


def answering(account, *payloads):
    """The API, with these payloads in turn and then the last for ever, and the URLs it asks for."""
    honest, urls = account.amazon.handle, []

    def handle(method, url, *rest):
        response = honest(method, url, *rest)
        if "/notifications/" not in url:
            return response
        urls.append(url)
        payload = payloads[min(len(urls), len(payloads)) - 1]
        return response._replace(status=200, body=json.dumps({"payload": payload}).encode())

    account.amazon.handle = handle
    return NotificationsApi(account.services.amazon(account.lane()), account.clock), urls


def page(id, **more):
    subscription = {"subscriptionId": id, "destinationId": "d", "payloadVersion": "1.0"}
    return {"subscriptions": [subscription], **more}


@pytest.mark.parametrize(
    ("call", "complaint"),
    [
        (lambda api: api.destinations(), "no list of destinations"),
        (lambda api: api.create_destination("a", {"sqs": {"arn": QUEUE}}), "no queue or source"),
        (lambda api: api.subscriptions(FEED), "no payload"),
        (lambda api: api.subscribe(FEED, "1.0", "d", None), "an incomplete subscription"),
    ],
)
def test_an_answer_without_its_payload_is_not_taken_for_an_empty_one(account, call, complaint):
    api, _ = answering(account, None)
    with pytest.raises(NoUsableAnswer, match=complaint):
        call(api)


def test_every_page_of_subscriptions_is_read(account):
    api, urls = answering(account, page("first", nextToken="more"), page("second"))
    assert [each.id for each in api.subscriptions(FEED)] == ["first", "second"]
    assert ["nextToken=more" in url for url in urls] == [False, True]


def test_pages_that_never_end_are_given_up(account):
    api, urls = answering(account, page("again", nextToken="more"))
    with pytest.raises(NoUsableAnswer, match="pages"):
        api.subscriptions(FEED)
    assert len(urls) == MAX_PAGES


def test_a_404_for_the_subscriptions_means_that_there_are_none(account):
    account.amazon.inject(404, operation="getSubscriptions")
    api = NotificationsApi(account.services.amazon(account.lane()), account.clock)
    assert api.subscriptions(FEED) == []


def test_a_type_that_amazon_refuses_to_show_does_not_hide_the_others(account):
    account.reconcile()
    account.amazon.inject(400, operation="getSubscriptions", times=1)
    states = [row["state"] for row in account.rows("subscriptions", "status", by="type").values()]
    assert (len(states), states.count("ok")) == (6, 5)


def test_a_take_over_that_cannot_put_the_old_subscription_back_says_so(account):
    account.amazon.subscribe(SELLER, FEED)
    account.reconcile()
    with account.amazon.inject(400, operation="createSubscription"):
        result = account.reconcile("--take-over")
    assert (result.exit_code, account.live(FEED)) == (1, [])
    assert "could not be put back" in " ".join(result.stderr.split())
    assert (account.reconcile().exit_code, len(account.live(FEED))) == (0, 1)


def test_our_own_subscription_is_put_back_and_remembered_if_its_change_fails(account):
    account.deploy(subscriptions={"offers": True})
    account.reconcile()
    (before,) = account.live("ANY_OFFER_CHANGED")
    account.deploy(subscriptions={"ANY_OFFER_CHANGED": {"aggregation_minutes": 5}})
    account.amazon.inject(400, operation="createSubscription", times=1)
    assert account.reconcile().exit_code == 1
    (after,) = account.live("ANY_OFFER_CHANGED")
    assert after.directive == before.directive
    assert after.id in stored(account)


def test_an_unsubscribe_that_amazon_refuses_exits_with_1_and_keeps_the_subscription(account):
    account.reconcile()
    account.amazon.inject(400, operation="deleteSubscriptionById")
    result = account.cli("subscriptions", "unsubscribe", FEED, "--yes")
    assert (result.exit_code, len(account.live(FEED))) == (1, 1)
    assert "Deleted 0 of 1" in result.stderr


def test_reconcile_as_json_prints_how_each_subscription_ends_up(account):
    rows = account.rows("subscriptions", "reconcile", "--yes", by="type")
    assert [row["state"] for row in rows.values()] == ["ok"] * 6


@pytest.mark.parametrize("command", ["status", "reconcile"])
def test_without_a_seller_the_commands_say_how_to_add_one(command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    result = Account().cli("subscriptions", command)
    assert (result.exit_code, "sellers add" in result.stderr) == (0, True)
