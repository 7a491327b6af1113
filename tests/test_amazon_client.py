import pytest

from spapi_inbox import Problem
from spapi_inbox.amazon.pacer import Pacer
from spapi_inbox.amazon.transport import Response
from spapi_inbox.domain.quota import Operation
from spapi_inbox.runtime.errors import Unavailable

OPERATION = Operation("getListingsItem", 5, 5)
TOKEN = Response(200, {}, b'{"access_token": "access"}')


def test_the_pace_that_release_0_1_stored_keeps_its_rate_and_its_backoff(world):
    now = world.clock.now()
    values = [0.5, 5, 0, now, now, 3, now + 1]
    pacer = Pacer(world.clock, f'{{"getListingsItem": [["getListingsItem", 5, 5], {values}]}}')
    for each in (pacer, Pacer(world.clock, pacer.to_json())):
        assert each.backing_off(OPERATION)
        assert (each.failures(OPERATION), each.ready_at(OPERATION)) == (3, now + 2)


@pytest.mark.parametrize(
    ("login", "status", "unavailable"),
    [
        (TOKEN, 403, False),
        (TOKEN, 429, True),
        (TOKEN, 503, True),
        (Response(400, {}, b'{"error": "invalid_grant"}'), 200, False),
        (Response(503, {}, b""), 200, True),
    ],
)
def test_an_outage_is_told_from_a_refusal_and_both_are_problems(world, login, status, unavailable):
    services = world.services
    services.transport = lambda method, *_: login if method == "POST" else Response(status, {}, b"")
    client = services.client("na", services.login(lambda: "refresh"))
    with pytest.raises(Problem) as raised:
        client.call(OPERATION, "GET", "/")
    assert isinstance(raised.value, Unavailable) == unavailable
