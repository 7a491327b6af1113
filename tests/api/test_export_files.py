"""Where an export goes, and what a workbook can't hold."""

import os
import stat

import pytest

from spapi_inbox.admin.queries.excel import MAX_CELL_LENGTH
from tests.api.shop import imported


def test_an_export_keeps_the_permissions_of_the_file_that_it_replaces(world, cli, tmp_path):
    imported(world, ["A"])
    path = tmp_path / "private.csv"
    path.touch(mode=0o600)
    assert cli("listings", "export", "--output", path.name).exit_code == 0
    assert (stat.S_IMODE(path.stat().st_mode), len(path.read_text().splitlines())) == (0o600, 2)


def test_an_export_writes_into_a_pipe_and_does_not_replace_it(world, cli, tmp_path):
    imported(world, ["A"])
    pipe = tmp_path / "pipe.jsonl"
    os.mkfifo(pipe)
    reader = os.open(pipe, os.O_RDONLY | os.O_NONBLOCK)
    with os.fdopen(reader, "rb") as file:
        assert cli("listings", "export", "--output", pipe.name).exit_code == 0
        assert b'"sku"' in file.read()
    assert pipe.is_fifo()


def test_text_too_long_for_a_cell_is_refused_and_not_cut_short(world, cli, tmp_path):
    imported(world, ["A"], title="x" * (MAX_CELL_LENGTH + 1))
    result = cli("listings", "export", "--output", "a.xlsx")
    assert (result.exit_code, list(tmp_path.iterdir())) == (1, [])
    assert "title of SKU 'A'" in result.stderr


@pytest.fixture
def terminal(monkeypatch):
    monkeypatch.setattr("typer.testing._NamedTextIOWrapper.isatty", lambda _: True, raising=False)


def test_a_terminal_is_sent_no_workbook_and_no_control_character(world, cli, terminal):
    imported(world, ["A"], title="red \x1b[31m")
    assert cli("listings", "export", "--format", "xlsx").exit_code == 2
    shown = cli("listings", "export", "--format", "csv").stdout
    assert ("red" in shown, "\x1b" in shown) == (True, False)
