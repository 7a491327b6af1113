import pytest

from spapi_inbox import Problem
from spapi_inbox.runtime.clock import iso, parse_time
from spapi_inbox.runtime.environment import Environment


def test_the_environment_survives_a_round_trip_among_other_variables(world):
    variables = world.environment.variables()
    assert variables["SPAPI_INBOX_TABLE"] == world.environment.table
    assert Environment.read(variables | {"PATH": "/bin", "table": "other"}) == world.environment


def test_the_first_missing_variable_is_named(world):
    variables = world.environment.variables()
    del variables["SPAPI_INBOX_TABLE"], variables["SPAPI_INBOX_BUS"]
    with pytest.raises(Problem, match=r"^SPAPI_INBOX_TABLE is not set\. The stack sets it on each"):
        Environment.read(variables)


@pytest.mark.parametrize(
    ("given", "shown"),
    [
        ("9999-12-31T00:00:00Z", "9999-12-31T00:00:00.000Z"),
        ("9999-12-31T23:59:59-08:00", "9999-12-31T23:59:59.000Z"),
        ("0001-01-01T00:00:00+09:00", "0001-01-01T00:00:00.000Z"),
    ],
)
def test_any_time_that_parses_can_be_shown(given, shown):
    assert iso(parse_time(given)) == shown
