import pytest

from spapi_inbox.console.server import create_app
from tests.triage.queues import Queues
from tests.world import World


@pytest.fixture
def world():
    world = World()
    world.aws.sqs = Queues(world.clock)
    return world


@pytest.fixture
def client(world):
    """The console under `/secret/`, with no socket."""
    return create_app(world.services, "secret").test_client()
