"""What commands add for people, and their less used forms."""

from socket import socket

from spapi_inbox import Inbox
from spapi_inbox.runtime.clock import MINUTE
from tests.api.shop import imported, json_rows
from tests.world import SELLER


def test_count_and_refresh_give_their_figures_as_json(world, cli):
    imported(world, ["A", "B"])
    assert json_rows(cli("listings", "count", "--json")) == [{"count": 2}]
    refreshed = cli("listings", "refresh", "--sku", "A", "--json")
    assert json_rows(refreshed) == [{"matched": 1, "marked": 1}]


def test_a_refresh_says_that_a_seller_with_a_fault_is_waiting(world, cli):
    imported(world, ["A"])
    world.amazon.revoke(SELLER)
    world.notify(world.amazon.edit(SELLER, "US", "A", quantity=0))
    world.run(2 * MINUTE)
    assert f"{SELLER} (na) is waiting" in cli("listings", "refresh", "--sku", "A").stderr


def test_adding_a_paused_seller_again_says_that_it_stays_paused(world, cli):
    world.add_seller()
    cli("sellers", "pause", SELLER)
    token = world.amazon.add_seller(SELLER)
    assert "stays paused" in cli("sellers", "add", SELLER, "--no-subscribe", input=token).stderr


def test_the_list_of_sellers_shows_an_unfinished_removal(world, cli):
    world.add_seller()
    assert "REMOVAL" not in cli("sellers", "list").stdout
    Inbox(world.services).start_removal(SELLER)
    assert "REMOVAL" in cli("sellers", "list").stdout


def test_history_shows_a_new_title_beside_the_old(world, cli):
    imported(world, ["A"], title="Old")
    world.notify(world.amazon.edit(SELLER, "US", "A", title="New"))
    world.run(MINUTE)
    world.events()
    assert "title 'Old' -> 'New'" in " ".join(cli("listings", "history", "A").stdout.split())


def test_following_changes_ends_at_ctrl_c_with_the_cursor_to_go_on_from(world, cli, monkeypatch):
    def interrupt(seconds):
        raise KeyboardInterrupt

    imported(world, ["A"])
    world.events()
    monkeypatch.setattr(world.clock, "sleep", interrupt)
    result = cli("changes", "--follow")
    assert (result.exit_code, "Go on with --after" in result.stderr) == (0, True)


def test_a_settings_file_that_cannot_be_read_is_named(cli, tmp_path):
    (tmp_path / "folder").mkdir()
    result = cli("--config", "folder", "sellers", "list")
    assert result.exit_code != 0
    assert "folder can't be read" in result.stderr


def test_a_local_amazon_that_has_stopped_is_named(cli, monkeypatch):
    with socket() as reserved:  # bound and not listening, so it refuses connections
        reserved.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{reserved.getsockname()[1]}"
        monkeypatch.setenv("SPAPI_INBOX_LOCAL_AMAZON_URL", url)
        result = cli("local", "amazon", "revoke-token")
    assert (result.exit_code, f"No local Amazon answers at {url}" in result.stderr) == (1, True)
