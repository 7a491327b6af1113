import pytest

from spapi_inbox.store.subscriptions import Subscription
from tests.api.shop import CA, US, imported, json_rows
from tests.world import SELLER


def test_add_imports_the_catalogue_and_says_what_comes_next(world, cli):
    token = world.amazon.add_seller(SELLER, ["US", "CA"])
    world.amazon.seed_catalogue(SELLER, "US", 5)
    result = cli("sellers", "add", SELLER, "--marketplaces", f"us, {CA},", input=f"{token}\r\n")
    assert "subscriptions reconcile" in result.stderr
    assert "holds" not in result.stderr
    assert token not in result.output
    (row,) = json_rows(cli("sellers", "list", "--json"))
    assert (row["seller_id"], row["marketplace_ids"], row["status"]) == (SELLER, [US, CA], "active")
    world.run(30)
    assert world.copy() == world.truth() != {}


def test_add_points_at_the_holds_that_waited_for_it(world, cli):
    token = world.amazon.add_seller(SELLER)
    world.notify(world.amazon.create(SELLER, "US", "A"))
    result = cli("sellers", "add", SELLER, "--marketplaces", "US", input=token)
    assert f"holds release --seller {SELLER}" in result.stderr


@pytest.mark.parametrize(
    ("marketplaces", "text", "cause"),
    [
        ("US", "canary\n", "refuses this refresh token"),
        ("US", "", "Refresh token is missing"),
        ("XX", "canary\n", "Unknown marketplace 'XX'"),
        (",", "canary\n", "at least one marketplace"),
    ],
)
def test_a_refused_add_stores_nothing(world, cli, marketplaces, text, cause):
    world.amazon.add_seller(SELLER)
    result = cli("sellers", "add", SELLER, "--marketplaces", marketplaces, input=text)
    assert result.exit_code == 1
    assert cause in result.stderr
    assert "canary" not in result.output
    assert world.services.store.lanes.all() == []
    assert list(world.aws.secretsmanager.values) == ["application"]


def test_list_shows_a_fault_with_its_fix(world, cli):
    world.add_seller()
    world.amazon.revoke(SELLER)
    world.run(30)
    shown = cli("sellers", "list").stdout
    assert "token" in shown
    assert "spapi-inbox sellers add" in shown
    assert "active" not in shown
    assert json_rows(cli("sellers", "list", "--json"))[0]["status"] == "failing"


def test_list_shows_closed_marketplaces(world, cli):
    (lane,) = world.add_seller(SELLER, ["US", "CA"], sweeps=False)
    world.services.store.lanes.change(lane.id, closed_marketplace_ids=(CA,))
    assert cli("sellers", "list").stdout.split()[-2:] == ["active", "CA"]
    world.add_seller(SELLER, ["CA"], sweeps=False)
    assert json_rows(cli("sellers", "list", "--json"))[0]["closed_marketplaces"] == []


def test_a_paused_seller_is_not_read_until_resumed(world, cli):
    imported(world, ["A"])
    assert json_rows(cli("sellers", "pause", SELLER, "--json"))[0]["status"] == "paused"
    world.notify(world.amazon.edit(SELLER, "US", "A", quantity=0))
    world.run(120)
    assert world.copy() != world.truth()
    assert json_rows(cli("sellers", "resume", SELLER, "--json"))[0]["status"] == "active"
    world.run(5)
    assert world.copy() == world.truth()


@pytest.mark.parametrize("verb", ["pause", "resume", "remove"])
def test_an_unknown_seller_is_an_error(cli, verb):
    result = cli("sellers", verb, "A1NOBODY")
    assert result.exit_code == 1
    assert "A1NOBODY is not registered" in result.stderr


def test_remove_counts_first_and_erases_only_with_yes(world, cli):
    imported(world, 3)
    (plan,) = json_rows(cli("sellers", "remove", SELLER, "--dry-run", "--yes", "--json"))
    assert (plan["listings"], plan["erased"]) == (3, False)
    refused = cli("sellers", "remove", SELLER)
    assert refused.exit_code == 1
    assert "--yes" in refused.stderr
    assert len(world.copy()) == 3
    assert cli("sellers", "remove", SELLER, "--yes").exit_code == 0
    assert world.copy() == {}
    assert json_rows(cli("sellers", "list", "--json")) == []


def test_remove_erases_despite_a_failed_unsubscribe_and_exits_with_1(world, cli):
    imported(world, 3)
    id = world.amazon.subscribe(SELLER, "ORDER_CHANGE", region="na")
    world.services.store.subscriptions.put(Subscription(id, world.lane().id, "ORDER_CHANGE", "1.0"))
    world.amazon.rotate_secret()
    result = cli("sellers", "remove", SELLER, "--yes")
    assert result.exit_code == 1
    assert f"sellers remove {SELLER}" in result.stderr
    assert world.copy() == {}
    assert world.services.store.subscriptions.find(id)
