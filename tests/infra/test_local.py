"""`local up` and the CDK app as people run them, from the built wheel."""

import json
import os
import signal
import subprocess
import sys
import time
from contextlib import contextmanager
from zipfile import ZipFile

import pytest
import urllib3
from uv import find_uv_bin

from spapi_inbox.admin.python_api import Inbox
from spapi_inbox.admin.sellers.registry import lanes_of
from spapi_inbox.local.control import SELLER
from spapi_inbox.local.control_server import URL_VARIABLE
from spapi_inbox.local.sandbox import default_settings, stack_reading
from spapi_inbox.local.stack import client, local_deployment, local_services, outputs, require_tools
from spapi_inbox.local.toolkit import cdk
from spapi_inbox.project import ROOT
from spapi_inbox.runtime.errors import Problem

pytestmark = pytest.mark.xdist_group("cdk")


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """The wheel, unpacked as pip would."""
    folder = tmp_path_factory.mktemp("wheel")
    subprocess.run([find_uv_bin(), "build", "--quiet", "--wheel", "-o", folder, ROOT], check=True)
    with ZipFile(next(folder.glob("*.whl"))) as wheel:
        wheel.extractall(folder / "site")
    return folder / "site"


def variables(site, folder):
    kept = {name: value for name, value in os.environ.items() if not name.startswith("AWS_")}
    return kept | {"PYTHONPATH": str(site), "CDK_OUTDIR": str(folder), "CDK_VALIDATION": "false"}


@contextmanager
def started(site, folder, *arguments):
    command = [sys.executable, "-m", "spapi_inbox", *arguments]
    given = variables(site, folder) | {"TMPDIR": str(folder)}
    with subprocess.Popen(command, cwd=folder, env=given) as process:
        try:
            yield process
        finally:
            process.kill()


def wait_for(condition):
    deadline = time.monotonic() + 200
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def processes():
    """(id, parent, group) of each live process."""
    table = subprocess.check_output(["ps", "-A", "-o", "pid=,ppid=,pgid=,stat="], text=True)
    rows = map(str.split, table.splitlines())
    return [tuple(map(int, ids)) for *ids, state in rows if not state.startswith("Z")]


def groups_started_by(process):
    return {group for _, parent, group in processes() if parent == process.pid} - {os.getpgrp()}


def all_ended(groups):
    return not groups & {group for _, _, group in processes()}


def test_the_example_adds_its_rule_to_the_pipelines_bus(site, tmp_path):
    (tmp_path / "spapi-inbox.toml").write_text('application_ids = ["a"]\nstack_name = "shop"')
    command = [sys.executable, ROOT / "examples" / "buyable_alert.py"]
    subprocess.run(command, cwd=tmp_path, env=variables(site, tmp_path), check=True)

    template = json.loads((tmp_path / "shop.template.json").read_text())
    resources = template["Resources"]
    [rule] = [each["Properties"] for id, each in resources.items() if id.startswith("Stopped")]
    assert resources[rule["EventBusName"]["Ref"]]["Properties"]["Name"] == "shop"
    assert resources[rule["Targets"][0]["Arn"]["Ref"]]["Type"] == "AWS::SNS::Topic"
    assert rule["EventPattern"]["detail"] == {"changes": ["stopped_being_buyable"]}
    assert "ReconcileFunction" in template["Outputs"]


def test_a_mistake_in_the_settings_ends_synth_with_one_line(site, tmp_path):
    (tmp_path / "spapi-inbox.toml").write_text('application_ids = ["a"]\nstackname = "shop"')
    command = [sys.executable, "-m", "spapi_inbox.project"]
    done = subprocess.run(
        command, cwd=tmp_path, env=variables(site, tmp_path), capture_output=True, text=True
    )
    assert done.returncode == 1
    assert "Traceback" not in done.stderr
    assert "spapi-inbox.toml: stackname: unknown key" in done.stderr


def test_local_up_deploys_survives_destroy_and_import_and_stops_cleanly(site, tmp_path):
    # Listing types would bring a partner bus, and the emulator cannot import that.
    (tmp_path / "spapi-inbox.toml").write_text(
        'application_ids = ["a"]\nstack_name = "shop"\nsubscriptions = { listings = false }'
    )
    env, project = tmp_path / "env", tmp_path / "cdk"
    with started(site, tmp_path, "local", "up", "--dir", ".") as process:
        wait_for(lambda: env.exists() or process.poll() is not None)
        aws = dict(line.split("=", 1) for line in env.read_text().splitlines())
        before = outputs(aws, aws["SPAPI_INBOX_STACK"])
        assert lanes_of(local_services(aws), SELLER)
        hops = Inbox.of(local_deployment(aws)).doctor(probe_seconds=None)
        assert {hop.status for hop in hops} == {"ok", "unused"}
        feed = urllib3.request("POST", f"{aws[URL_VARIABLE]}/finish-feed", json={}).json()
        assert feed["notifications"] == ["FEED_PROCESSING_FINISHED"]
        sqs, dynamodb = client(aws, "sqs"), client(aws, "dynamodb")
        row = {"pk": {"S": "kept"}, "sk": {"S": "kept"}}
        dlq = sqs.get_queue_url(QueueName="shop-dlq")["QueueUrl"]
        dynamodb.put_item(TableName=before["TableName"], Item=row)
        sqs.send_message(QueueUrl=dlq, MessageBody="kept")

        with pytest.raises(Problem, match="already running"):
            stack_reading(tmp_path, default_settings(), aws["AWS_ENDPOINT_URL"]).__enter__()

        cdk(project, aws, "destroy", "--app=cdk.out", "--force")
        kept = client(aws, "ssm").get_parameter(Name="/shop/kept")["Parameter"]["Value"]
        (project / "kept.json").write_text(kept)
        cdk(project, aws, "import", "--app=cdk.out", "--resource-mapping=kept.json")
        cdk(project, aws, "deploy", "--app=cdk.out", "--method=direct", "--require-approval=never")

        after = outputs(aws, "shop")
        assert after["ReconcileFunction"]
        assert (after["KeyArn"], after["QueueArn"]) == (before["KeyArn"], before["QueueArn"])
        assert dynamodb.get_item(TableName=after["TableName"], Key=row)["Item"] == row
        assert sqs.receive_message(QueueUrl=dlq)["Messages"][0]["Body"] == "kept"

        groups = groups_started_by(process)
        process.send_signal(signal.SIGINT)
        assert process.wait() == 0
    assert groups
    wait_for(lambda: all_ended(groups))
    assert not env.exists()


@pytest.mark.parametrize(
    ("command", "stop", "status"),
    [
        ("demo", signal.SIGINT, 130),
        ("local up --dir .", signal.SIGTERM, 0),
        ("local up --dir .", signal.SIGKILL, -signal.SIGKILL),
    ],
)
def test_stopping_in_mid_deploy_leaves_no_process(site, tmp_path, command, stop, status):
    with started(site, tmp_path, *command.split()) as process:
        wait_for(lambda: len(groups_started_by(process)) == 2)  # the emulator and cdk
        groups = groups_started_by(process)
        process.send_signal(stop)
        assert process.wait() == status
    wait_for(lambda: all_ended(groups))
    assert not [*tmp_path.glob("env"), *tmp_path.glob("spapi-inbox-demo-*")]


@pytest.mark.parametrize(
    "url",
    [
        "https://amazon.invalid",
        "http://127.0.0.1.invalid",
        "http://127.0.0.1@amazon.invalid",
        "http://127.0.0.1:port",
        "127.0.0.1:8080",
    ],
)
def test_amazon_must_be_on_loopback(tmp_path, url):
    with pytest.raises(Problem, match="on this machine"):
        stack_reading(tmp_path, default_settings(), url)


def test_missing_node_is_named(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(Problem, match=r"Node\.js is not on the PATH"):
        require_tools()


def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "ministack", None)
    with pytest.raises(Problem, match="`local` extra"):
        require_tools()
