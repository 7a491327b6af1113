import os

import pytest
from typer.testing import CliRunner

from spapi_inbox.admin.deployment import Deployment
from spapi_inbox.cli.main import app
from tests.world import World


def pytest_configure():
    """No test, nor any process that it starts, finds real credentials or leaves this machine."""
    nowhere = "http://127.0.0.1:1"
    for name in [name for name in os.environ if name.startswith(("AWS_", "SPAPI_INBOX_"))]:
        del os.environ[name]
    os.environ.update(
        AWS_EC2_METADATA_DISABLED="true",
        AWS_CONFIG_FILE=os.devnull,
        AWS_SHARED_CREDENTIALS_FILE=os.devnull,
        AWS_ENDPOINT_URL=nowhere,
        SPAPI_INBOX_AMAZON_ENDPOINT=nowhere,
        SPAPI_INBOX_TOKEN_URL=nowhere,
    )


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
