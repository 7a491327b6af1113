"""What `sync` does when it is stopped, or its tables are reset under it."""

import pytest

from tests.api.shop import imported
from tests.sync.tables import Tables

URL = "sqlite:///shop.db"


@pytest.fixture(autouse=True)
def catalogue(world):
    imported(world, 2)
    world.events()


@pytest.mark.parametrize(
    ("options", "exit_code", "words"), [([], 1, "Run it again"), (["--follow"], 0, "Stopped.")]
)
def test_ctrl_c_is_a_failure_only_if_there_was_an_end_to_reach(
    world, cli, options, exit_code, words
):
    def interrupt(*call):
        raise KeyboardInterrupt

    world.aws.intercept = interrupt
    result = cli("sync", URL, *options)
    assert (result.exit_code, words in result.stderr) == (exit_code, True)


def test_a_follower_stops_when_its_position_is_deleted(world, cli):
    def reset():
        with Tables(URL).connect() as connection:
            connection.execute("DELETE FROM spapi_sync")

    world.clock.spawn(reset, after=5)
    result = cli("sync", URL, "--follow")
    assert (result.exit_code, "tables were reset" in result.stderr) == (1, True)
