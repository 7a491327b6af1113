"""What every command shares: global options, failures, questions and tables."""

import errno
import io
import itertools
import sys

import pytest
import typer
from botocore import exceptions as aws
from botocore.parsers import ResponseParserError
from botocore.session import Session
from typer.main import get_command
from typer.testing import CliRunner

from spapi_inbox.cli import output
from spapi_inbox.cli.main import COMMANDS, app
from spapi_inbox.cli.options import global_options
from spapi_inbox.runtime.errors import Problem


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Run a function as the only command of the real application."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("SPAPI_INBOX_STACK", raising=False)

    def run(function, *options, name="probe", env=None):
        monkeypatch.setattr(app, "registered_commands", [])
        monkeypatch.setattr(app, "registered_groups", [])
        app.command(name)(function)
        return CliRunner().invoke(app, [*options, name], env=env)

    return run


def print_stack(context: typer.Context):
    print(global_options(context).stack, end="")


def raising(error):
    def command():
        raise error

    return command


def client_error(code):
    return aws.ClientError({"Error": {"Code": code, "Message": "no\nway"}}, "Query")


def type_in(monkeypatch, text, *, terminal):
    stream = io.StringIO(text)
    stream.isatty = lambda: terminal
    monkeypatch.setattr(sys, "stdin", stream)


def test_the_stack_comes_from_the_option_the_variable_the_file_or_the_default(run, tmp_path):
    assert run(print_stack).stdout == "spapi-inbox"
    (tmp_path / "spapi-inbox.toml").write_text('application_ids = ["a"]\nstack_name = "file"')
    assert run(print_stack).stdout == "file"
    env = {"SPAPI_INBOX_STACK": "variable"}
    assert run(print_stack, env=env).stdout == "variable"
    assert run(print_stack, "--stack", "option", env=env).stdout == "option"


def test_a_named_settings_file_must_exist_except_for_setup(run):
    assert "other.toml does not exist" in run(print_stack, "--config", "other.toml").stderr
    assert run(print_stack, "--config", "other.toml", name="setup").exit_code == 0


@pytest.mark.parametrize(
    ("error", "words"),
    [
        (Problem("No such\x1b seller."), r"No such\u001b seller."),
        (aws.NoCredentialsError(), "Set AWS_PROFILE"),
        (aws.NoRegionError(), "Set AWS_REGION"),
        (aws.NoRegionError(), "`local up`, load its env file"),
        (ResponseParserError("invalid XML"), "not AWS"),
        (OSError(errno.ENOSPC, "No space left on device"), "disk is full"),
        (aws.ProfileNotFound(profile="shop"), "shop"),
        (aws.EndpointConnectionError(endpoint_url="http://127.0.0.1:1"), "127.0.0.1:1"),
        (client_error("AccessDeniedException"), "denied Query"),
        (client_error("ExpiredTokenException"), "refused the credentials"),
        (client_error("Throttling"), "Query (Throttling)"),
    ],
)
def test_a_failure_that_the_user_can_fix_is_one_line(run, error, words):
    result = run(raising(error))
    (line,) = result.stderr.splitlines()
    assert result.exit_code == 1
    assert words in line


def test_an_endpoint_without_a_scheme_is_one_line(run):
    def command():
        keys = {"aws_access_key_id": "x", "aws_secret_access_key": "x"}
        Session().create_client("sts", "us-east-1", endpoint_url="127.0.0.1:1", **keys)

    assert "AWS_ENDPOINT_URL must be a whole URL" in run(command).stderr


@pytest.mark.parametrize("option", ["--stack", "--config"])
def test_a_global_option_after_the_command_is_shown_its_place(option):
    result = CliRunner().invoke(app, ["listings", "list", option, "x"])
    assert result.exit_code == 2
    assert f"{option} goes before the command" in result.stderr


def test_a_bug_is_not_hidden_and_an_interrupt_is_quiet(run):
    assert isinstance(run(raising(KeyError("bug"))).exception, KeyError)
    interrupted = run(raising(KeyboardInterrupt()))
    assert (interrupted.exit_code, interrupted.output) == (130, "")


def test_a_bulk_action_needs_a_yes_or_a_terminal(monkeypatch, capsys):
    def confirm(count=3, dry_run=False, yes=False):
        return output.confirm_bulk("drop", count, "hold", dry_run=dry_run, yes=yes)

    type_in(monkeypatch, "y\n", terminal=False)
    assert (confirm(yes=True), confirm(dry_run=True, yes=True), confirm(0)) == (True, False, False)
    assert capsys.readouterr().err == "Would drop 3 holds.\nNothing to drop.\n"
    with pytest.raises(Problem, match=r"drop 3 holds.*--yes"):
        confirm()
    type_in(monkeypatch, "y\nn\n", terminal=True)
    assert confirm()
    with pytest.raises(typer.Abort):
        confirm()


def test_secrets_are_read_a_line_at_a_time(monkeypatch):
    type_in(monkeypatch, "\ufefffirst\r\nsecond", terminal=False)
    assert [output.read_secret("Id"), output.read_secret("Secret")] == ["first", "second"]
    with pytest.raises(Problem, match="Token is missing"):
        output.read_secret("Token")


@pytest.mark.parametrize("errors", ["strict", "surrogateescape"])
def test_a_secret_saved_as_utf_16_is_refused_with_the_cause(monkeypatch, errors):
    saved = io.BytesIO("Atzr|token".encode("utf-16"))
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(saved, "utf-8", errors))
    with pytest.raises(Problem, match="Token is not UTF-8"):
        output.read_secret("Token")


def test_a_table_prints_before_its_rows_end(capsys):
    def rows():
        yield from itertools.repeat({"sku": "出品", "dirty": True}, 1000)
        assert capsys.readouterr().out.startswith("SKU   DIRTY\n出品  yes\n")

    output.print_records(rows(), as_json=False, columns=["sku", "dirty"])


@pytest.mark.parametrize("terminal", [True, False])
def test_progress_shows_only_on_a_terminal(monkeypatch, capsys, terminal):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: terminal)
    assert list(output.with_progress(range(3), "[b]Sending", total=3)) == [0, 1, 2]
    assert ("[b]Sending" in capsys.readouterr().err) == terminal


@pytest.mark.parametrize("entry", COMMANDS, ids=lambda entry: entry.name)
def test_an_entry_of_the_table_has_the_name_and_summary_of_its_command(entry):
    command = get_command(app).commands[entry.name]
    assert (command.name, command.help.partition("\n")[0]) == (entry.name, entry.summary)


def test_a_misspelt_command_gets_a_suggestion():
    assert "Did you mean 'listings'?" in CliRunner().invoke(app, ["listing"]).stderr
