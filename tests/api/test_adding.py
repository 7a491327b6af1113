"""Adding a seller in one call."""

import pytest
from botocore.exceptions import ClientError

from spapi_inbox import BadInput, Conflict, Inbox, NotFound, Unavailable
from spapi_inbox.runtime.clock import HOUR
from tests.subscriptions.account import Account
from tests.world import SELLER
from tests.world.dynamodb import aws_error


@pytest.fixture
def world(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return Account()


@pytest.fixture
def inbox(world):
    return Inbox(world.services, world.outputs)


def new_code(world, marketplaces=("US",), redirect_uri=None):
    token = world.amazon.add_seller(SELLER, marketplaces)
    return world.amazon.accounts.issue_code(token, world.clock.now(), redirect_uri), token


def secrets(world):
    manager = world.aws.secretsmanager
    return {k: v for k, v in manager.values.items() if k not in {*manager.deleted, "application"}}


def test_one_call_finds_the_marketplaces_subscribes_and_imports_once(world, inbox):
    token = world.amazon.add_seller(SELLER, ["DE", "FR"])
    world.amazon.seed_catalogue(SELLER, "FR", 30)
    (added,) = inbox.add_seller(SELLER, refresh_token=token)
    assert (added.region, added.marketplaces) == ("eu", ("DE", "FR"))
    assert (added.subscribed, added.warnings, added.reauthorise_by) == (True, (), None)
    assert {each.state for each in inbox.subscriptions.status()} == {"ok"}
    world.run(30)
    assert len(world.copy(marketplace="FR")) == 30
    assert world.work("", marketplace="FR", kind=world.kinds[0].sweeps[0]).generation == 1


def test_a_subscription_that_is_anothers_is_left_and_reported(world):
    token = world.amazon.add_seller(SELLER)
    theirs = world.amazon.subscribe(SELLER, "FEED_PROCESSING_FINISHED", region="na")
    result = world.cli("sellers", "add", SELLER, input=token)
    assert result.exit_code == 0
    assert "not ours" in result.stderr
    assert [each.id for each in world.live("FEED_PROCESSING_FINISHED")] == [theirs]
    assert len(world.live()) == len(world.services.settings.desired_subscriptions())
    assert world.amazon.count("deleteSubscriptionById") == 0
    assert world.services.store.subscriptions.drift()


def test_adding_again_replaces_and_deletes_no_subscription(world, inbox):
    token = world.amazon.add_seller(SELLER)
    inbox.add_seller(SELLER, refresh_token=token)
    before = world.live()
    world.deploy(subscriptions={"feeds": False})
    (added,) = Inbox(world.services, world.outputs).add_seller(SELLER, refresh_token=token)
    assert (world.live(), added.subscribed) == (before, False)


def test_no_subscribe_creates_none(world):
    token = world.amazon.add_seller(SELLER)
    assert world.cli("sellers", "add", SELLER, "--no-subscribe", input=token).exit_code == 0
    assert (world.live(), world.lane().status) == ([], "active")


def test_subscribing_stops_in_time_and_a_repeat_finishes_it(world, inbox):
    token = world.amazon.add_seller(SELLER)
    world.amazon.create(SELLER, "US", "A")
    started_at = world.clock.now()
    with world.amazon.inject(429, operation="createSubscription"):
        (added,) = inbox.add_seller(SELLER, refresh_token=token, within=20)
    assert world.clock.now() - started_at < 21
    assert added.warnings
    world.run(10)
    assert list(world.copy()) == ["A"]
    assert inbox.add_seller(SELLER, refresh_token=token, within=20)[0].subscribed


def test_a_code_gives_its_token_to_the_lane_and_shows_nowhere(world, caplog):
    code, token = new_code(world, redirect_uri="https://example.com/back")
    options = ("--oauth-code", "--redirect-uri", "https://example.com/back")
    result = world.cli("sellers", "add", SELLER, *options, input=code)
    assert result.exit_code == 0
    assert list(secrets(world).values()) == [token]
    shown = result.output + caplog.text + str(world.aws.dynamodb.rows)
    assert code not in shown
    assert token not in shown


def test_a_call_whose_answer_was_lost_can_be_repeated_with_its_code(world, inbox):
    code, _ = new_code(world)
    inbox.add_seller(SELLER, code=code)
    assert inbox.add_seller(SELLER, code=code)[0].subscribed


def test_a_failure_after_the_exchange_does_not_lose_the_token(world, inbox):
    code, token = new_code(world)
    with pytest.raises(BadInput, match=r"does not sell in CA.*same code"):
        inbox.add_seller(SELLER, "CA", code=code)
    outage = world.amazon.inject(503, operation="getMarketplaceParticipations")
    with outage, pytest.raises(Unavailable, match="same code"):
        inbox.add_seller(SELLER, code=code)
    world.run(HOUR)
    inbox.add_seller(SELLER, code=code)
    assert list(secrets(world).values()) == [token]


def test_a_code_is_not_spent_while_its_token_could_not_be_stored(world, inbox):
    def deny(role, service, operation, request, proceed):
        if operation == "create_secret":
            raise aws_error("AccessDeniedException")
        return proceed()

    code, _ = new_code(world)
    usual, world.aws.intercept = world.aws.intercept, deny
    with pytest.raises(ClientError):
        inbox.add_seller(SELLER, code=code)
    world.aws.intercept = usual
    assert inbox.add_seller(SELLER, code=code)


def test_a_brief_failure_to_store_a_codes_token_does_not_lose_it(world, inbox):
    failures = [aws_error("InternalServiceError")] * 2

    def fail(role, service, operation, request, proceed):
        if operation == "put_secret_value" and failures:
            raise failures.pop()
        return proceed()

    code, token = new_code(world)
    world.aws.intercept = fail
    inbox.add_seller(SELLER, code=code)
    assert (failures, list(secrets(world).values())) == ([], [token])


def test_the_token_of_a_seller_that_was_never_added_can_be_removed(world, inbox):
    with pytest.raises(BadInput):
        inbox.add_seller(SELLER, "CA", code=new_code(world)[0])
    assert secrets(world)
    assert (inbox.remove_seller(SELLER), secrets(world)) == ([], {})


def test_an_expired_code_is_refused_and_stores_nothing(world, inbox):
    code, _ = new_code(world)
    world.run(301)
    with pytest.raises(BadInput, match="five minutes"):
        inbox.add_seller(SELLER, code=code)
    assert (secrets(world), inbox.sellers()) == ({}, [])


@pytest.mark.parametrize(
    "given", [{}, {"code": "a", "refresh_token": "b"}, {"code": " "}, {"code": "\ud800"}]
)
def test_exactly_one_usable_secret_is_needed(inbox, given):
    with pytest.raises(BadInput):
        inbox.add_seller(SELLER, **given)


def test_another_sellers_token_finds_no_marketplace(world, inbox):
    with pytest.raises(BadInput, match="Check the seller id"):
        inbox.add_seller("A2OTHER", refresh_token=world.amazon.add_seller(SELLER))


def test_a_new_token_does_not_bring_back_a_removed_marketplace(world, inbox):
    inbox.add_seller(SELLER, refresh_token=world.amazon.add_seller(SELLER, ["US", "CA"]))
    inbox.remove_seller(SELLER, "CA")
    (added,) = inbox.add_seller(SELLER, refresh_token=world.amazon.add_seller(SELLER))
    assert added.marketplaces == ("US",)


@pytest.mark.parametrize("marketplaces", [None, "AU"])
def test_a_token_for_australia_does_not_replace_the_one_for_japan(world, inbox, marketplaces):
    japan, australia = (world.amazon.add_seller(SELLER, [name]) for name in ("JP", "AU"))
    assert inbox.add_seller(SELLER, refresh_token=japan)[0].marketplaces == ("JP",)
    with pytest.raises(Conflict, match="can't read JP"):
        inbox.add_seller(SELLER, marketplaces, australia)
    assert (list(secrets(world).values()), inbox.sellers()[0].marketplaces) == ([japan], ("JP",))


def test_a_token_is_not_replaced_while_amazon_cannot_say_what_the_new_one_reads(world, inbox):
    old, new = (world.amazon.add_seller(SELLER) for _ in range(2))
    inbox.add_seller(SELLER, "US", old)
    with world.amazon.inject(500, operation="searchListingsItems"), pytest.raises(Unavailable):
        inbox.add_seller(SELLER, "US", new)
    assert list(secrets(world).values()) == [old]


def test_a_marketplace_that_neither_token_reads_is_a_warning(world, inbox):
    inbox.add_seller(SELLER, refresh_token=world.amazon.add_seller(SELLER, ["US", "CA"]))
    world.amazon.close_marketplace(SELLER, "CA")
    (added,) = inbox.add_seller(SELLER, refresh_token=world.amazon.add_seller(SELLER))
    assert "Neither this token nor the last reads CA" in added.warnings[0]


def test_a_code_that_comes_during_an_erasure_outlasts_it(world, inbox):
    inbox.add_seller(SELLER, code=new_code(world)[0])
    inbox.start_removal(SELLER)
    code, token = new_code(world)
    with pytest.raises(Conflict, match="token is kept"):
        inbox.add_seller(SELLER, code=code)
    assert inbox.remove_seller(SELLER) == []
    world.clock.sleep(HOUR)
    inbox.add_seller(SELLER, code=code)
    assert list(secrets(world).values()) == [token]


def test_a_removal_deletes_a_waiting_token_before_it_erases(world, inbox):
    with pytest.raises(BadInput, match="token is kept"):
        inbox.add_seller(SELLER, ["DE"], code=new_code(world)[0])
    inbox.start_removal(SELLER)
    assert secrets(world) == {}
    inbox.continue_removals(within=600)
    assert world.services.store.removals.all() == []


def test_a_pasted_code_is_trimmed(world, inbox):
    code, token = new_code(world)
    inbox.add_seller(SELLER, code=f" {code}\n")
    assert list(secrets(world).values()) == [token]


@pytest.mark.parametrize("call", ["sellers", "pause_seller", "remove_seller", "sweeps"])
def test_text_that_can_be_no_seller_id_is_neither_looked_up_nor_quoted(inbox, call):
    with pytest.raises(NotFound) as refusal:
        getattr(inbox, call)("Atzr|" + "x" * 2000)
    assert "Atzr" not in str(refusal.value)


def test_a_code_is_refused_with_another_redirect_uri(world, inbox):
    code, _ = new_code(world, redirect_uri="https://example.com/back")
    with pytest.raises(BadInput, match="redirect URI"):
        inbox.add_seller(SELLER, code=code, redirect_uri="https://example.com/other")
    assert secrets(world) == {}


def test_an_outage_of_the_login_is_not_blamed_on_the_code(world, inbox):
    code, token = new_code(world)
    with world.amazon.inject(500, operation="token"), pytest.raises(Unavailable):
        inbox.add_seller(SELLER, code=code)
    inbox.add_seller(SELLER, code=code)
    assert list(secrets(world).values()) == [token]
