import pytest

from tests.web.client import Client


@pytest.fixture
def http(world):
    return Client(world)
