from tests.api.shop import OTHER, imported, json_rows
from tests.world import SELLER


def full_sweep(cli):
    rows = json_rows(cli("sweep", "status", "--seller", SELLER, "--json"))
    assert [row["kind"] for row in rows] == ["full", "recent"]
    return rows[0]


def test_start_finds_a_silent_change_and_status_follows_it(world, cli):
    imported(world, 200)
    world.add_seller(OTHER, sweeps=False)
    world.amazon.edit(SELLER, "US", "SKU-000007", title="Renamed", touch=False)
    (started,) = json_rows(cli("sweep", "start", "--seller", SELLER, "--json"))
    assert (started["phase"], started["running"], started["checked"]) == ("queued", True, 0)
    world.run(1.5)
    midway = full_sweep(cli)
    assert midway["phase"] == "comparing"
    assert 0 < midway["checked"] < 200
    world.run(60)
    done = full_sweep(cli)
    assert (done["running"], done["marked"], done["unannounced"]) == (False, 1, 1)
    assert done["started_at"] < done["finished_at"] < done["next_at"]
    assert world.copy() == world.truth()
    assert json_rows(cli("sweep", "status", "--seller", OTHER, "--json")) == []


def test_start_says_that_a_paused_seller_must_wait(world, cli):
    imported(world, 1)
    cli("sellers", "pause", SELLER)
    assert f"sellers resume {SELLER}" in cli("sweep", "start").stderr


def test_start_with_no_seller_is_an_error(cli):
    result = cli("sweep", "start")
    assert result.exit_code == 1
    assert "sellers add" in result.stderr
