import json
import subprocess
import sys

import pytest
from typer.testing import CliRunner

from spapi_inbox.cli.main import app
from tests.notifications.messages import US, body

COMMAND = [sys.executable, "-m", "spapi_inbox"]


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def explain(*arguments, input=None):
    return CliRunner().invoke(app, ["explain", *arguments], input=input)


def test_a_json_row_says_what_the_message_names_and_what_would_happen():
    result = explain("--json", "-", input=body())
    assert result.exit_code == 0
    assert json.loads(result.stdout) == {
        "type": "LISTINGS_ITEM_STATUS_CHANGE",
        "notification_id": "notification",
        "subscription_id": "subscription",
        "channel": "sqs",
        "seller_id": "A1SELLER",
        "skus": ["SKU-1"],
        "asins": [],
        "marketplace_ids": [US],
        "action": "read",
        "reason": "The listing is read from Amazon.",
        "file": "standard input",
        "place": "line 1",
    }


def test_every_action_has_the_same_fields_and_a_reason():
    bodies = [body(), body("NEW_TYPE"), body(Sku=None), "junk"]
    event = json.dumps({"Records": [{"body": text} for text in bodies]})
    rows = [json.loads(line) for line in explain("--json", "-", input=event).stdout.splitlines()]
    assert [row["action"] for row in rows] == ["read", "note", "hold", "reject"]
    assert all(row.keys() == rows[0].keys() and row["reason"] for row in rows)


def test_a_bad_file_fails_the_command_but_does_not_hide_the_others(tmp_path):
    (tmp_path / "cassé.jsonl").write_text(body(Sku="BEFORE") + "\n{oops")
    (tmp_path / "good.json").write_text(body(Sku="AFTER"))
    result = explain("cassé.jsonl", "absent.json", "good.json")
    assert result.exit_code == 1
    assert "BEFORE" in result.stdout
    assert "AFTER" in result.stdout
    broken, absent = result.stderr.splitlines()
    assert broken.startswith("Error: cassé.jsonl, line 2, column 2: not JSON")
    assert absent.startswith("Error: absent.json can't be read")


def test_a_sku_is_shown_whole_and_as_text():
    sku = "[red]出\x1b[2J\x9b\u202e\n" + "x" * 200
    table = explain("-", input=body(Sku=sku)).stdout
    assert r"[red]出\u001b[2J\u009b\u202e\n" + "x" * 200 in table
    line = explain("--json", "-", input=body(Sku=sku)).stdout.strip()
    assert line.isprintable()
    assert json.loads(line)["skus"] == [sku]


def test_a_mistake_in_the_settings_is_reported(tmp_path):
    (tmp_path / "spapi-inbox.toml").write_text('application_ids = ["a"]\nstack = "b"')
    result = explain("-", input=body())
    assert (result.exit_code, result.stdout) == (1, "")
    assert (
        result.stderr == "Error: spapi-inbox.toml: stack: unknown key. Did you mean stack_name?\n"
    )


# Typer itself imports pydantic to convert arguments.
@pytest.mark.parametrize(
    ("arguments", "also_slow"),
    [(["--help"], "pydantic"), (["explain", "-"], "spapi_inbox.settings")],
)
def test_starting_imports_nothing_slow(arguments, also_slow):
    command = [sys.executable, "-X", "importtime", *COMMAND[1:], *arguments]
    result = subprocess.run(command, input=body(), capture_output=True, text=True, check=True)
    imported = {line.split("|")[-1].strip() for line in result.stderr.splitlines()}
    assert "typer" in imported
    assert not imported & {"boto3", "botocore", also_slow, "rich", "flask", "aws_cdk", "urllib3"}


def test_a_closed_pipe_is_quiet():
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen([*COMMAND, "explain", "-"], **pipes) as process:
        process.stdout.close()
        process.stdin.write(body().encode())
        process.stdin.close()
        assert process.stderr.read() == b""
