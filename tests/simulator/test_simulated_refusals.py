"""The simulator refuses what Amazon would, so a test of a wrong request fails."""

import random
from urllib.parse import urlencode

import pytest

from spapi_inbox.local.simulator.documents import version_of
from spapi_inbox.runtime.clock import iso
from tests.simulator.caller import CA, DE, ORIGIN, SELLER, US, StillClock, id_of

REPORTS = "/reports/2021-06-30/reports"
SUBSCRIPTIONS = "/notifications/v1/subscriptions"
QUEUE = "arn:aws:sqs:us-east-1:000000000000:queue"


@pytest.mark.parametrize(
    ("form", "error"),
    [
        ({"grant_type": "password"}, "unsupported_grant_type"),
        ({"grant_type": "client_credentials", "scope": "profile"}, "invalid_scope"),
    ],
)
def test_login_refuses_a_grant_that_it_does_not_offer(amazon, form, error):
    form = form | {"client_id": amazon.client_id, "client_secret": amazon.client_secret}
    response = amazon.handle("POST", f"{ORIGIN}/auth/o2/token", {}, urlencode(form))
    assert (response.status, response.json()["error"]) == (400, error)


def test_an_unknown_path_and_a_missing_token_are_denied(caller):
    assert caller.call("GET", "/listings/unknown").status == 403
    del caller.headers["x-amz-access-token"]
    assert caller.get("A").status == 403


@pytest.mark.parametrize(
    "body",
    [["a list"], {"marketplaceIds": [US]}, {"reportType": "ANOTHER", "marketplaceIds": [US]}],
)
def test_a_report_request_must_be_an_object_with_the_one_known_type(caller, body):
    assert caller.call("POST", REPORTS, body).status == 400


def test_a_search_takes_identifiers_or_a_family_but_not_both(caller):
    assert caller.search_skus("A", variationParentSku="B").status == 400


@pytest.mark.parametrize("resource", [{"sqs": {"arn": f"{QUEUE}.fifo"}}, {"webhook": {"a": 1}}])
def test_a_destination_is_a_standard_queue_or_a_bus(application, resource):
    assert application.create_destination("name", **resource).status == 400


def test_a_subscription_needs_a_current_version_and_any_required_filter(
    amazon, application, caller
):
    amazon.subscriptions.require_directive = True
    queue = application.create_destination("queue", sqs={"arn": QUEUE})
    account = {"accountId": "000000000000", "region": "us-east-1"}
    bus = application.create_destination("bus", eventBridge=account)
    assert "processingDirective" in caller.subscribe("ORDER_CHANGE", queue).body.decode()
    assert "not supported" in caller.subscribe("LISTINGS_ITEM_ISSUES_CHANGE", bus).body.decode()
    assert caller.call("GET", SUBSCRIPTIONS, notificationTypes="A,B").status == 400
    assert not amazon.subscriptions.live


def test_a_test_that_misuses_the_simulator_is_told(amazon, caller):
    with pytest.raises(ValueError, match="already lists"):
        amazon.create(SELLER, "US", "A")
    with pytest.raises(ValueError, match="does not sell in DE"):
        amazon.create(SELLER, "DE", "A")
    with pytest.raises(ValueError, match="not a notification about a listing"):
        amazon.notification(amazon.create(SELLER, "US", "C"), "FEED_PROCESSING_FINISHED")


NOW = StillClock().now()


@pytest.mark.parametrize(
    ("query", "cause"),
    [
        ({"granularityId": CA}, "the same 'granularityId'"),
        ({"startDateTime": "2001-01-01T00:00:00Z"}, "Invalid 'startDateTime'"),
        ({"sellerSkus": ",".join(map(str, range(51)))}, "at most 50"),
    ],
)
def test_an_inventory_request_keeps_to_amazons_limits(caller, query, cause):
    usual = {"granularityType": "Marketplace", "granularityId": US, "marketplaceIds": US}
    response = caller.call("GET", "/fba/inventory/v1/summaries", **usual | query)
    assert (response.status, cause in response.body.decode()) == (400, True)


@pytest.mark.parametrize(
    ("query", "cause"),
    [
        ({"lastUpdatedAfter": iso(NOW - 900)}, "exactly one"),
        ({"lastUpdatedBefore": iso(NOW - 300)}, "must match"),
        ({"createdBefore": iso(NOW - 1000)}, "Invalid 'createdAfter'"),
        ({"createdBefore": iso(NOW - 60)}, "two minutes"),
        ({"marketplaceIds": DE}, "marketplace"),
    ],
)
def test_an_order_search_keeps_to_amazons_limits(caller, query, cause):
    response = caller.call("GET", "/orders/2026-01-01/orders", createdAfter=iso(NOW - 900), **query)
    assert response.status in (400, 403)
    assert cause in response.body.decode()


@pytest.mark.parametrize("count", [1, 21])
def test_an_offers_batch_takes_up_to_twenty_whole_requests(caller, count):
    body = {"requests": [{"MarketplaceId": US}] * count}
    response = caller.call("POST", "/batches/products/pricing/v0/itemOffers", body)
    assert response.status == 400
    assert ("1 to 20" in response.body.decode()) is (count > 20)


def test_a_test_notification_needs_the_sandbox_a_queue_and_a_scenario(amazon, application):
    queue = application.create_destination("queue", sqs={"arn": QUEUE})
    account = {"accountId": "000000000000", "region": "us-east-1"}
    bus = application.create_destination("bus", eventBridge=account)

    def send(destination, **test):
        body = {"destinationId": id_of(destination), "testNotification": {"payloadVersion": "1.0"}}
        body["testNotification"] |= test
        return application.call("POST", f"{SUBSCRIPTIONS}/ORDER_CHANGE/testNotification", body)

    assert send(queue, testScenario="any").status == 403
    amazon.subscriptions.sandbox = True
    assert send(queue, testScenario="any").status == 200
    assert (send(bus, testScenario="any").status, send(queue).status) == (400, 400)


def test_a_body_that_is_not_json_and_an_unknown_document_are_refused(amazon, caller):
    assert amazon.handle("POST", f"{ORIGIN}/na{REPORTS}", caller.headers, "{").status == 400
    assert caller.call("GET", "/reports/2021-06-30/documents/unknown").status == 404


def test_a_test_that_names_what_cannot_exist_is_told(amazon, caller):
    with pytest.raises(ValueError, match="already has an order"):
        amazon.orders.place(SELLER, "US", id=amazon.orders.place(SELLER, "US").id)
    with pytest.raises(ValueError, match="has no listing of B0UNLISTED"):
        amazon.change_offers(SELLER, "US", "B0UNLISTED")
    with pytest.raises(ValueError, match="not 'email'"):
        amazon.message("ANY", {}, SELLER, channel="email")
    with pytest.raises(ValueError, match="no version stamp"):
        version_of({"sku": "A"})
    assert amazon.shake_offers(SELLER, "CA", random.Random(0)) == []
