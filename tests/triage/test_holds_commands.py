import pytest

from tests.triage.samples import SECRET, fail_once, new_secret, rows, sent
from tests.world import SELLER


@pytest.fixture
def held(world, cli):
    """The id of a hold whose seller has been added since."""
    world.deliver(sent("n1"))
    world.add_seller(sweeps=False)
    world.amazon.create(SELLER, "US", "SKU-1")
    (row,) = rows(cli("holds", "list", "--json"))
    assert "sellers add" in row["reason"]
    return row["id"]


@pytest.mark.parametrize("how", [("--yes",), ("--seller", SELLER, "--yes"), None])
def test_release_reads_the_listing_at_once_and_only_once(world, cli, held, how):
    assert cli("holds", "release", *(how or [held])).exit_code == 0
    assert cli("holds", "release", "--yes").exit_code == 0
    world.run(2)
    assert (world.work("SKU-1").generation, world.work("SKU-1").dirty) == (1, False)
    assert cli("holds", "list", "--json").stdout == ""


@pytest.mark.parametrize("step", ["transact_write_items", "delete_item", "start_execution"])
def test_a_release_that_fails_at_any_step_is_finished_exactly_once(world, cli, held, step):
    fail_once(world, step)
    assert cli("holds", "release", "--yes").exit_code == 1
    assert cli("holds", "release", "--yes").exit_code == 0
    world.run(200)
    assert (world.work("SKU-1").generation, world.work("SKU-1").dirty) == (1, False)
    assert world.services.store.holds.get(held) is None


def test_what_is_still_held_stays_with_its_current_reason(world, cli):
    world.deliver(sent("n1"))
    world.add_seller(marketplaces=["CA"], sweeps=False)
    result = cli("holds", "release", "--yes")
    assert result.exit_code == 1
    assert "Marketplace US is not registered" in result.stdout
    (row,) = rows(cli("holds", "list", "--json"))
    assert row["cause"] == "unregistered-marketplace"


def test_an_identity_conflict_is_never_released_over_the_first_record(world, cli):
    world.add_seller(sweeps=False)
    world.deliver(sent("n1"), sent("n1", Sku="OTHER"))
    assert cli("holds", "release", "--yes").exit_code == 1
    assert world.work("OTHER") is None


def test_a_client_secret_can_only_be_dropped(world, cli):
    world.deliver(new_secret("n1"))
    (row,) = rows(cli("holds", "list", "--json"))
    shown, released = cli("holds", "show", row["id"]), cli("holds", "release", row["id"])
    assert (shown.exit_code, released.exit_code) == (0, 1)
    assert "drop this hold" in released.stdout
    assert SECRET not in shown.output + released.output
    assert rows(cli("holds", "drop", row["id"], "--json")) == [{"id": row["id"], "reason": None}]
    assert world.services.store.holds.count(10) == 0


@pytest.mark.parametrize("verb", ["release", "drop"])
def test_bulk_actions_count_first_and_change_nothing_unasked(world, cli, held, verb):
    assert f"Would {verb} 1 hold." in cli("holds", verb, "--dry-run").stderr
    assert "--yes" in cli("holds", verb).stderr
    assert "Nothing" in cli("holds", verb, "--seller", "A2OTHER", "--yes").stderr
    assert "Nothing" in cli("holds", verb, "--cause", "no-sku", "--yes").stderr
    assert "There is no hold typo" in cli("holds", verb, held, "typo").stderr
    assert world.services.store.holds.get(held)


def test_a_mistyped_filter_does_not_say_that_there_are_no_holds(cli, held):
    assert cli("holds", "list", "--cause", "typo").stderr == "No hold matches.\n"


@pytest.mark.parametrize("option", ["--seller", "--cause"])
def test_an_empty_filter_never_means_every_hold(cli, world, option):
    world.deliver(sent("n1"))
    result = cli("holds", "drop", option, "", "--yes")
    assert (result.exit_code, "It is empty" in result.stderr) == (2, True)
    assert len(rows(cli("holds", "list", "--json"))) == 1
