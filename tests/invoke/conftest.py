"""The stack's resources on the emulator, with nothing that runs by itself, and stand-in tools."""

import json
import shlex
import sys
from pathlib import Path

import pytest
from typer.testing import CliRunner

from spapi_inbox.cli.main import app
from spapi_inbox.local.control import SELLER
from spapi_inbox.local.controls import AddSeller
from spapi_inbox.local.emulator import emulator
from spapi_inbox.local.observer import Observer, wait_for
from spapi_inbox.local.sandbox import TOKEN_PATH, default_settings
from spapi_inbox.local.simulator import Simulator, serve
from spapi_inbox.local.stack import client
from spapi_inbox.store.secrets import Credentials

IDLE_MACHINE = {"StartAt": "Idle", "States": {"Idle": {"Type": "Succeed"}}}


def inert_template(folder, amazon_url):
    """Its functions have no code and are never called, so every effect is the invoked one's."""
    from aws_cdk import App, DefaultStackSynthesizer, Stack

    from infra.bundle import Target
    from infra.pipeline import SpapiInbox

    synthesizer = DefaultStackSynthesizer(generate_bootstrap_version_rule=False)
    cdk = App(outdir=str(folder), builtin_cloud_formation_validation=False)  # It takes seconds.
    stack = Stack(cdk, "spapi-inbox", synthesizer=synthesizer)
    SpapiInbox(
        stack,
        "Inbox",
        settings=default_settings(),
        target=Target.HOST,
        amazon_endpoint=amazon_url + "/{region}",
        token_url=amazon_url + TOKEN_PATH,
    )
    template = cdk.synth().get_stack_by_name("spapi-inbox").template
    for id, resource in list(template["Resources"].items()):
        match resource["Type"]:
            case "AWS::Lambda::EventSourceMapping":
                del template["Resources"][id]
            case "AWS::Lambda::Function":
                resource["Properties"]["Code"] = {"ZipFile": "pass"}
            case "AWS::StepFunctions::StateMachine":
                resource["Properties"]["DefinitionString"] = json.dumps(IDLE_MACHINE)
    return template


@pytest.fixture(scope="session")
def amazon():
    return Simulator()


@pytest.fixture(scope="session")
def stack(amazon, tmp_path_factory):
    """With the seller and the catalogue of `local up`."""
    folder = tmp_path_factory.mktemp("invoke")
    with serve(amazon) as url, emulator(folder) as aws:
        template = json.dumps(inert_template(folder / "cdk.out", url))
        client(aws, "s3").create_bucket(Bucket="templates")
        client(aws, "s3").put_object(Bucket="templates", Key="inert", Body=template)
        stacks = client(aws, "cloudformation")
        stacks.create_stack(
            StackName="spapi-inbox",
            TemplateURL=f"{aws['AWS_ENDPOINT_URL']}/templates/inert",
            Capabilities=["CAPABILITY_IAM"],
        )
        wait_for("the stack", lambda: stacks.describe_stacks()["Stacks"][0].get("Outputs"))
        stack = Observer(aws | {"SPAPI_INBOX_STACK": "spapi-inbox"})
        stack.services.store.secrets.set_credentials(
            Credentials(amazon.client_id, amazon.client_secret)
        )
        token = AddSeller(seller_id=SELLER).run(amazon)["refresh_token"]
        stack.services.store.secrets.set_refresh_token(f"{SELLER}/na", token)
        stack.services.store.lanes.register(
            SELLER, "na", ["ATVPDKIKX0DER"], stack.services.clock.now()
        )
        yield stack


@pytest.fixture(scope="session")
def container(tmp_path_factory):
    """Where the stand-in for SAM unpacks the bundle, and leaves its record in last.json."""
    return tmp_path_factory.mktemp("container")


@pytest.fixture
def tools(container, tmp_path, monkeypatch):
    """The only folder on the PATH. Its `docker` says that the bridge is loopback."""
    from infra.bundle import PYTHON, Target, build_bundle

    runs_here = sys.platform == "linux" and sys.version.startswith(f"{PYTHON}.")
    other_bundle = "" if runs_here else build_bundle(Target.HOST).path
    sam = [sys.executable, Path(__file__).with_name("sam_stand_in.py"), container, other_bundle]
    scripts = {"sam": f'exec {shlex.join(map(str, sam))} "$@"', "docker": "echo 127.0.0.1"}
    folder = tmp_path / "bin"
    folder.mkdir()
    for name, script in scripts.items():
        (folder / name).write_text(f"#!/bin/sh\n{script}\n")
        (folder / name).chmod(0o755)
    (container / "last.json").unlink(missing_ok=True)
    monkeypatch.setenv("PATH", str(folder))
    return folder


@pytest.fixture
def invoke(stack, tools, tmp_path, monkeypatch):
    """Run the command in a shell that points at the emulator, but holds keys of the user's."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("AWS_ENDPOINT_URL", stack.variables["AWS_ENDPOINT_URL"])
    for name in ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN"):
        monkeypatch.setenv(name, "the-users-own")

    def run(function, event, *options, **runner):
        arguments = ["invoke", function, "--event", str(event), *options]
        return CliRunner().invoke(app, arguments, catch_exceptions=False, **runner)

    return run
