"""Repeated options, and values that are out of range."""

import sys

import pytest

from spapi_inbox import Inbox
from spapi_inbox.admin.deployment import Deployment
from spapi_inbox.cli.main import app
from tests.api.shop import OTHER, imported, json_rows, stock
from tests.manual.command_table import commands
from tests.world import SELLER

OPTIONS = [
    (words, option)
    for words, command in commands()
    for option in command.params
    if option.param_type_name == "option"
]
FILTERS = {
    *("--seller", "--marketplace", "--sku", "--asin", "--state", "--severity"),
    *("--type", "--search", "--cause", "--source"),
}


def test_every_filter_can_be_repeated():
    # A control of the local Amazon filters nothing: it changes one seller in one marketplace.
    options = [(words, o) for words, o in OPTIONS if words[:2] != ("local", "amazon")]
    assert [
        (words, o.name) for words, o in options if o.opts[0] in FILTERS and not o.multiple
    ] == []


def test_a_repeated_filter_finds_what_any_of_its_values_finds(world, cli):
    stock(world)
    world.notify(world.amazon.edit(OTHER, "DE", "SHARED", quantity=1))
    asin = Inbox(world.services).listing("OFF").asin
    for command, option, *values in [
        ("listings list", "--severity", "error", "warning"),
        ("listings list", "--state", "missing", "deleted"),
        ("listings list", "--state", "present", "deleted"),
        ("listings list --not-buyable", "--state", "present", "deleted"),
        ("listings list", "--marketplace", "CA", "DE"),
        ("listings list", "--seller", SELLER, OTHER),
        ("listings list", "--asin", "B0SHARED00", asin),
        ("listings get", "--sku", "OFF", "SHARED"),
        ("sweep status", "--seller", SELLER, OTHER),
        ("inbox list", "--seller", SELLER, OTHER),
        ("inbox list", "--sku", "GONE", "LOST"),
        ("inbox list", "--search", "gone", "lost"),
        ("inbox list", "--state", "pending", "done"),
    ]:
        first, second, both = (
            set(cli(*command.split(), "--json", *given).stdout.splitlines())
            for given in (
                [option, values[0]],
                [option, values[1]],
                [f"{option}={v}" for v in values],
            )
        )
        assert first < both > second, (command, option)
        assert both == first | second, (command, option)


def test_python_takes_several_values_and_an_empty_list_matches_nothing(world):
    stock(world)
    inbox = Inbox(world.services)
    assert [each.sku for each in inbox.listings(severity=("WARNING", "ERROR"))] == [
        "HIDDEN",
        "WARNED",
    ]
    assert inbox.refresh(sku=["OFF", "NEW"], marketplace="US") == 2
    for name in ("seller_id", "marketplace", "sku", "asin", "state", "severity"):
        assert inbox.refresh(**{name: []}) == 0


@pytest.mark.parametrize(
    "line",
    [
        "--stack a --stack b sellers list",
        "listings list --limit 1 --limit=2",
        "listings export -o a.csv --output b.csv",
        "inbox list --since 1h --since 2h",
        "doctor --probe --no-probe",
        "local amazon revoke-token --seller A1 --seller A2",
        "local amazon finish-feed --marketplace US --marketplace CA",
    ],
)
def test_any_other_option_is_refused_with_two_values(cli, line):
    result = cli(*line.split())
    assert (result.exit_code, "more than once" in result.stderr) == (2, True)


def test_the_same_value_twice_is_accepted(cli):
    assert json_rows(cli("listings", "list", "--limit", "1", "--limit=1", "--json", "--json")) == []


@pytest.mark.parametrize(
    "line", ["a.xls", "a.csv.gz", "a.CSV --format jsonl", "a.jsonl --format csv"]
)
def test_export_refuses_a_name_that_promises_another_format(cli, tmp_path, line):
    result = cli("listings", "export", "--output", *line.split())
    assert (result.exit_code, "--output" in result.stderr) == (2, True)
    assert list(tmp_path.iterdir()) == []


def test_every_number_has_an_upper_bound(cli):
    numbers = [(words, o.opts[0]) for words, o in OPTIONS if o.min is not None]
    assert len(numbers) > 8
    for words, option in numbers:
        result = cli(*words, option, "9" * 30)
        assert (result.exit_code, option in result.stderr) == (2, True)


def test_a_time_at_either_end_of_the_calendar_is_searched_for(world, cli):
    imported(world, ["A"])
    world.notify(world.amazon.edit(SELLER, "US", "A", quantity=0))
    early, late = "0001-01-01T00:00+23:00", "9999-12-31T23:59:59-23:00"
    bounds = [("--since", late), ("--until", late), ("--since", early), ("--until", "1970-01-01")]
    assert [len(json_rows(cli("inbox", "list", "--json", *each))) for each in bounds] == [
        0,
        1,
        1,
        0,
    ]


def test_a_path_that_is_too_long_is_one_line(cli):
    long = "x" * 5000
    for line in (f"listings export -o {long}", f"--config {long} setup", f"explain {long}"):
        result = cli(*line.split())
        assert (result.exit_code, "too long" in result.stderr) == (1, True)
    assert cli("listings", "export", "-o", "x" * 255).exit_code == 0


@pytest.mark.parametrize(
    "line",
    [
        f"sellers add {SELLER} --marketplaces US",
        f"sellers remove {SELLER}",
        "credentials set",
        "setup",
        "explain -",
    ],
)
def test_closed_standard_input_is_one_line(world, capsys, monkeypatch, tmp_path, line):
    world.add_seller()
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "stdin", None)
    with pytest.raises(SystemExit, match="1"):
        app(line.split(), obj=lambda stack: Deployment(stack, {}, world.services))
    sys.stdin.close()
    assert capsys.readouterr().err.splitlines()[-1].startswith("Error: ")
