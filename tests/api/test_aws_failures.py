"""A failure of AWS that is not the expected one is raised, and never taken for success."""

import pytest
from botocore.exceptions import ClientError, EndpointConnectionError, ParamValidationError

from spapi_inbox import Inbox, Problem, Unavailable
from spapi_inbox.admin.failures import describe_failure
from spapi_inbox.publish import publisher
from spapi_inbox.runtime.clock import MINUTE
from spapi_inbox.web.errors import Code, classify
from tests.api.shop import OTHER, imported
from tests.world import SELLER
from tests.world.dynamodb import aws_error


def fail(world, failing, when=lambda request: True):
    def intercept(role, service, operation, request, proceed):
        if operation == failing and when(request):
            raise aws_error("AccessDeniedException")
        return proceed()

    world.aws.intercept = intercept


def test_a_secret_that_may_not_be_described_is_not_taken_for_absent(world):
    fail(world, "describe_secret")
    with pytest.raises(ClientError):
        world.services.store.secrets.set_refresh_token(f"{SELLER}/na", "Atzr|token")
    assert list(world.aws.secretsmanager.values) == ["application"]


def test_an_object_that_s3_will_not_delete_fails_the_erasure(world):
    world.aws.s3.objects["seller/body"] = b""
    refusal = {"Errors": [{"Key": "seller/body", "Message": "Access Denied"}]}
    world.aws.s3.delete_objects = lambda **_: refusal
    with pytest.raises(Problem, match="Could not erase seller/body: Access Denied"):
        world.services.store.bodies.erase("seller/")


def test_a_removal_that_fails_does_not_stop_another(world):
    inbox = Inbox(world.services)
    for seller in (SELLER, OTHER):
        world.add_seller(seller, sweeps=False)
        inbox.start_removal(seller)
        world.run(1)
    fail(world, "delete_secret", lambda request: SELLER in request["SecretId"])
    assert not inbox.continue_removals(within=10 * MINUTE)
    assert [(each.seller_id, each.removal) for each in inbox.sellers()] == [(SELLER, "stuck")]


def test_a_change_that_makes_no_event_is_kept_and_holds_up_no_other(world, monkeypatch):
    def detail(event):
        if getattr(event, "sku", None) == "A":
            raise ValueError("A bug")
        return honest(event)

    imported(world, ["A", "B"])
    world.events()
    honest = publisher.bus_detail
    monkeypatch.setattr(publisher, "bus_detail", detail)
    world.notify(*(world.amazon.edit(SELLER, "US", sku, quantity=0) for sku in "AB"))
    world.run(10)
    assert [event["sku"] for event in world.events()] == ["B"]
    kept = world.services.store.unpublished
    assert [len(kept.records(name)) for name in kept.names()] == [1]


@pytest.mark.parametrize(
    ("error", "code"),
    [
        (Unavailable("Amazon is down."), Code.UNAVAILABLE),
        (aws_error("ThrottlingException"), Code.UNAVAILABLE),
        (aws_error("Any", ResponseMetadata={"HTTPStatusCode": 503}), Code.UNAVAILABLE),
        (EndpointConnectionError(endpoint_url="http://127.0.0.1"), Code.UNAVAILABLE),
        (aws_error("AccessDeniedException"), Code.INTERNAL),
    ],
)
def test_an_http_caller_is_told_to_try_again_only_if_that_can_help(error, code):
    assert classify(error).code is code


def test_a_malformed_request_to_aws_is_a_bug_and_not_described_as_a_failure():
    assert describe_failure(ParamValidationError(report="Missing TableName")) is None
