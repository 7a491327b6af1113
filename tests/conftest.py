import pytest
from typer.testing import CliRunner

from spapi_inbox.cli.main import app
from spapi_inbox.deployment import Deployment
from tests.world import World


@pytest.fixture
def world():
    return World()


@pytest.fixture
def cli(world, tmp_path, monkeypatch):
    """Run a command against the world: `cli("listings", "list", input=None)`."""
    monkeypatch.chdir(tmp_path)

    def find(stack):
        return Deployment(stack, {}, world.services)

    def run(*arguments, input=None):
        return CliRunner().invoke(app, arguments, input=input, obj=find, catch_exceptions=False)

    return run
