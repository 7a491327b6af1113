"""What `invoke` gives SAM, and that it reaches real AWS only when told to."""

import json
import os
import shlex
import subprocess
import time
from pathlib import Path
from urllib.parse import urlsplit

import pytest
import urllib3

from spapi_inbox.admin.deployment import Deployment
from spapi_inbox.local.control import SELLER
from spapi_inbox.local.relay import reachable
from spapi_inbox.local.sam import confined
from spapi_inbox.project import ROOT
from spapi_inbox.runtime.errors import Problem
from tests.invoke.sam_stand_in import resolve

pytestmark = pytest.mark.xdist_group("cdk")

EVENT = ROOT / "events" / "schedule.json"
SAM = ROOT / ".tools" / "sam" / "bin"
URLS = (
    "AWS_ENDPOINT_URL",
    "AWS_ENDPOINT_URL_S3",
    "SPAPI_INBOX_AMAZON_ENDPOINT",
    "SPAPI_INBOX_TOKEN_URL",
)
needs_sam = pytest.mark.skipif(not SAM.exists(), reason="Run `make sam` to install SAM CLI.")


def printed(result):
    assert result.exit_code == 0, result.output
    program, *arguments = shlex.split(result.stdout)
    assert program == "sam"
    return arguments


def refusal(result):
    assert result.exit_code == 1
    [line] = result.stderr.splitlines()
    return line


@pytest.fixture
def sams_shell(invoke, tmp_path, monkeypatch):
    """The user's shell, in which SAM sends no telemetry and looks for no newer version."""
    monkeypatch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)  # SAM is slow to compile.
    (tmp_path / "metadata.json").write_text(json.dumps({"lastVersionCheck": time.time()}))
    return os.environ | {"SAM_CLI_TELEMETRY": "0", "__SAM_CLI_APP_DIR": str(tmp_path)}


@needs_sam
def test_sam_validate_accepts_the_template(invoke, sams_shell):
    arguments = printed(invoke("schedule", EVENT, "--dry-run"))
    template = arguments[arguments.index("--template") + 1]
    command = [SAM / "sam", "validate", "--template", template, "--region", "us-east-1"]
    done = subprocess.run(command, env=sams_shell, capture_output=True, text=True)
    assert "is a valid SAM Template" in done.stdout, done.stderr


@needs_sam
def test_sams_own_code_resolves_the_files_as_the_stand_in_does(invoke, sams_shell):
    arguments = printed(invoke("schedule", EVENT, "--dry-run"))
    shell = sams_shell | {"SPAPI_INBOX_TABLE": "the-users-own", "UNDECLARED": "the-users-own"}
    command = [SAM / "python", Path(__file__).with_name("sams_view.py"), *arguments]
    sams = json.loads(subprocess.check_output(command, env=shell))

    function, variables, _ = resolve(arguments, shell)
    assert sams["function"].items() <= function.items()
    assert variables.items() <= sams["variables"].items()
    assert "the-users-own" not in sams["variables"].values()
    assert {urlsplit(sams["variables"][name]).hostname for name in URLS} == {"host.docker.internal"}


def test_a_local_run_gives_the_users_credentials_to_neither_sam_nor_the_function(
    invoke, container, stack, tmp_path, monkeypatch
):
    monkeypatch.setenv("AWS_PROFILE", "the-users-own")
    (tmp_path / "empty.json").write_text('{"Records": []}')
    assert invoke("publish", "empty.json").exit_code == 0

    last = json.loads((container / "last.json").read_text())
    assert "the-users-own" not in [*last["shell"].values(), *last["variables"].values()]
    relay = last["variables"]["AWS_ENDPOINT_URL"]
    assert relay != stack.variables["AWS_ENDPOINT_URL"]
    with pytest.raises(urllib3.exceptions.NewConnectionError):  # It ends with the run.
        urllib3.request("GET", relay, retries=False)


@pytest.mark.parametrize("url", [None, "https://aws.invalid"])
def test_without_a_local_stack_nothing_is_looked_up(invoke, url):
    def find(stack):
        pytest.fail("It looked for a deployment.")

    result = invoke("schedule", EVENT, env={"AWS_ENDPOINT_URL": url}, obj=find)
    assert "or add --deployed to act on real AWS" in refusal(result)


def test_a_stack_on_the_emulator_that_reads_an_amazon_elsewhere_is_refused(stack):
    variables = stack.services.environment.variables()
    variables["SPAPI_INBOX_TOKEN_URL"] = "https://amazon.invalid/token"
    with pytest.raises(Problem, match="TOKEN_URL"), confined(variables, stack.variables, None):
        pass


def test_deployed_is_refused_in_a_shell_that_points_elsewhere(invoke):
    assert "AWS_ENDPOINT_URL is set" in refusal(invoke("schedule", EVENT, "--deployed"))


def test_deployed_runs_as_the_user_with_the_stacks_variables_and_in_other_files(invoke, stack):
    def find(name):
        return Deployment(name, stack.outputs, stack.services)

    local = printed(invoke("schedule", EVENT, "--dry-run"))
    options = {"env": {"AWS_ENDPOINT_URL": None}, "obj": find}
    deployed = printed(invoke("schedule", EVENT, "--deployed", "--dry-run", **options))

    _, variables, _ = resolve(deployed, os.environ)
    assert stack.services.environment.variables().items() <= variables.items()
    assert variables["AWS_ACCESS_KEY_ID"] == "the-users-own"
    assert "AWS_ENDPOINT_URL" not in variables
    assert resolve(local, os.environ)[1]["AWS_ACCESS_KEY_ID"] == "local"


@pytest.mark.parametrize(("tool", "line"), [("sam", "SAM CLI is not"), ("docker", "Docker is not")])
def test_a_missing_tool_is_named_and_a_dry_run_needs_none(invoke, tools, tool, line):
    (tools / tool).unlink()
    assert f"{line} on the PATH" in refusal(invoke("schedule", EVENT))
    assert printed(invoke("schedule", EVENT, "--dry-run", "--", "-d", "5858"))[-2:] == [
        "-d",
        "5858",
    ]


def test_an_engine_that_is_not_running_is_named(invoke, tools):
    (tools / "docker").write_text("#!/bin/sh\necho 'Cannot connect\nto it.' >&2; exit 1")
    assert refusal(invoke("schedule", EVENT)).endswith("Start it. Cannot connect to it.")


def test_sams_failure_is_the_commands(invoke, tools):
    (tools / "sam").write_text("#!/bin/sh\nexit 3")
    assert invoke("schedule", EVENT).exit_code == 1


@pytest.mark.parametrize(
    ("function", "content", "cause"),
    [
        ("ingest", None, "Cannot read event.json: No such file"),
        ("ingest", b"{", "event.json is not JSON"),
        ("ingest", b'{"notificationType": "ORDER_CHANGE"}', "an object with Records"),
        ("reconcile", b'{"lane": "A1/na"}', "an object with lane and turn"),
        ("schedule", b"[]", "not an event for schedule"),
    ],
)
def test_a_bad_event_gets_one_line(invoke, tmp_path, function, content, cause):
    if content:
        (tmp_path / "event.json").write_bytes(content)
    assert cause in refusal(invoke(function, "event.json"))


def test_the_simulators_download_links_lead_back_through_the_relay(stack, amazon):
    services = stack.services
    sent = amazon.finish_feed(SELLER, "US", accepted=["SKU-000009"])
    document = sent["payload"]["feedProcessingFinishedNotification"]["resultFeedDocumentId"]
    login = services.login(lambda: services.store.secrets.refresh_token(f"{SELLER}/na"))
    endpoint = services.environment.amazon_endpoint.format(region="na")

    with reachable([endpoint], "127.0.0.1") as inside:
        url = f"{inside[endpoint]}/feeds/2021-06-30/documents/{document}"
        headers = {"x-amz-access-token": login.token(), "user-agent": "test"}
        link = urllib3.request("GET", url, headers=headers).json()["url"]
        assert urlsplit(link).port == urlsplit(url).port != urlsplit(endpoint).port
        assert urllib3.request("GET", link).status == 200
