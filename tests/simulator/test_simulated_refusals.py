"""The simulator refuses what Amazon would, so a test of a wrong request fails."""

from urllib.parse import urlencode

import pytest

from tests.simulator.caller import ORIGIN, SELLER, US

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
