"""What adding a seller does when Amazon refuses the token, or can't say what it reads."""

import pytest
from botocore.exceptions import ClientError

from spapi_inbox import BadInput, Inbox, Problem, Unavailable
from spapi_inbox.admin.sellers.oauth_codes import RETRY_WAITS, PendingTokens, digest, redeem
from tests.subscriptions.account import Account
from tests.world import SELLER
from tests.world.dynamodb import aws_error

PARTICIPATIONS, SEARCH = "getMarketplaceParticipations", "searchListingsItems"


@pytest.fixture
def world(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return Account()


@pytest.fixture
def inbox(world):
    return Inbox(world.services, world.outputs)


@pytest.fixture
def token(world):
    return world.amazon.add_seller(SELLER)


def test_a_wrong_client_secret_is_not_blamed_on_the_sellers_token(world, inbox, token):
    world.amazon.rotate_secret()
    with pytest.raises(Problem, match="invalid_client") as raised:
        inbox.add_seller(SELLER, refresh_token=token)
    assert not isinstance(raised.value, BadInput)
    assert world.lane() is None


def test_an_expired_client_secret_stops_the_adding_although_tokens_are_issued(world, inbox, token):
    world.amazon.expire_secret()
    with pytest.raises(Problem, match="expired"):
        inbox.add_seller(SELLER, ["US"], token)
    assert world.lane() is None


def test_a_seller_whose_marketplaces_amazon_withholds_must_name_them(world, inbox, token):
    world.amazon.inject(403, operation=PARTICIPATIONS)
    with pytest.raises(BadInput, match="Name the marketplaces"):
        inbox.add_seller(SELLER, refresh_token=token)
    assert inbox.add_seller(SELLER, ["US"], token)[0].marketplaces == ("US",)


def test_an_empty_answer_is_not_taken_for_a_seller_who_sells_nowhere(world, inbox, token):
    world.amazon.inject("empty", operation=PARTICIPATIONS)
    with pytest.raises(Unavailable, match="no list of marketplaces"):
        inbox.add_seller(SELLER, refresh_token=token)


def test_a_throttled_check_is_tried_again_but_not_for_ever(world, inbox, token):
    with world.amazon.inject(429, operation=SEARCH), pytest.raises(Unavailable):
        inbox.add_seller(SELLER, refresh_token=token)
    assert world.lane() is None
    world.amazon.inject(429, operation=SEARCH, times=2)
    assert inbox.add_seller(SELLER, refresh_token=token)[0].marketplaces == ("US",)


def test_a_dead_token_is_replaced_by_one_that_reads_less(world, inbox):
    inbox.add_seller(SELLER, ["US", "CA"], world.amazon.add_seller(SELLER, ["US", "CA"]))
    secrets, lane = world.services.store.secrets, world.lane()
    secrets.set_refresh_token(lane.id, "Atzr|revoked")
    world.amazon.close_marketplace(SELLER, "CA")
    token = world.amazon.add_seller(SELLER, ["US"])
    (added,) = inbox.add_seller(SELLER, ["US"], token)
    assert secrets.refresh_token(lane.id) == token
    assert "CA" in " ".join(added.warnings)


def test_a_redirect_uri_without_a_code_is_refused(inbox, token):
    with pytest.raises(BadInput, match="OAuth code"):
        inbox.add_seller(SELLER, refresh_token=token, redirect_uri="https://example.invalid")


def test_using_or_failing_one_code_keeps_the_token_of_another(world):
    pending = PendingTokens(world.services.store.secrets, SELLER)
    pending.add("first", "Atzr|first")
    pending.add("second", "Atzr|second")
    pending.drop("first")
    with pytest.raises(Problem):
        redeem(world.services, SELLER, "unknown", None)
    assert pending.read() == {digest("second"): "Atzr|second"}


@pytest.mark.parametrize("lost", [False, True])
def test_a_codes_token_is_written_once_more_after_the_last_wait(world, token, lost):
    code = world.amazon.accounts.issue_code(token, world.clock.now(), None)
    failures = iter(range(len(RETRY_WAITS) + lost))

    def fail(role, service, operation, request, proceed):
        if token in request.get("SecretString", "") and next(failures, None) is not None:
            raise aws_error("InternalServiceError")
        return proceed()

    world.aws.intercept = fail
    if lost:
        with pytest.raises(ClientError):
            redeem(world.services, SELLER, code, None)
    else:
        assert redeem(world.services, SELLER, code, None) == token
        assert redeem(world.services, SELLER, code, None) == token


def test_a_bug_while_subscribing_is_raised_and_not_reported_as_a_refusal(world, inbox, token):
    def fail(call, _):
        if call.operation == "getDestinations":
            raise ZeroDivisionError

    world.amazon.after_answer = fail
    with pytest.raises(ZeroDivisionError):
        inbox.add_seller(SELLER, ["US"], token)
