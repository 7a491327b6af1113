import pytest

from spapi_inbox.local.simulator import Simulator
from tests.simulator.caller import SELLER, Caller, StillClock


@pytest.fixture
def clock():
    return StillClock()


@pytest.fixture
def amazon(clock):
    return Simulator(clock=clock, quotas=False)


@pytest.fixture
def caller(amazon):
    """A seller in the US and Canada, with listings A and B in the US."""
    token = amazon.add_seller(SELLER, ["US", "CA"])
    amazon.seed_catalogue(SELLER, "US", ["A", "B"])
    return Caller(amazon, token)


@pytest.fixture
def application(amazon):
    return Caller(amazon)
