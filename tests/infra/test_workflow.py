"""The state machine's definition, run by the emulator around a function that follows a script."""

import io
import json
import time
from zipfile import ZipFile

import pytest

from spapi_inbox.local.emulator import emulator
from spapi_inbox.local.stack import client

pytestmark = pytest.mark.xdist_group("cdk")

ROLE = "arn:aws:iam::000000000000:role/any"
HANDLERS = """
import pathlib

def schedule(event, context):
    return {"scheduled": event}

def reconcile(event, context):
    crash = pathlib.Path(event["turn"])
    if crash.exists():
        crash.unlink()
        raise RuntimeError
    calls = event.get("calls", 0) + 1
    return {**event, "calls": calls, "wait_seconds": 0, "again": calls < 3}
"""


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    from infra.workflow import definition

    code = io.BytesIO()
    with ZipFile(code, "w") as zipped:
        zipped.writestr("scripted.py", HANDLERS)
    with emulator(tmp_path_factory.mktemp("emulator")) as aws:
        arns = {
            f"{name}_arn": client(aws, "lambda").create_function(
                FunctionName=name,
                Runtime="python3.13",
                Role=ROLE,
                Handler=f"scripted.{name}",
                Timeout=30,
                Code={"ZipFile": code.getvalue()},
            )["FunctionArn"]
            for name in ("reconcile", "schedule")
        }
        states = client(aws, "stepfunctions")
        machine = states.create_state_machine(
            name="turns", definition=json.dumps(definition(**arns)), roleArn=ROLE, type="EXPRESS"
        )["stateMachineArn"]

        def run(given):
            started = states.start_execution(stateMachineArn=machine, input=json.dumps(given))
            while True:
                execution = states.describe_execution(executionArn=started["executionArn"])
                if execution["status"] != "RUNNING":
                    return json.loads(execution["output"])
                time.sleep(0.05)

        yield run


def test_without_a_lane_the_schedule_function_runs(run):
    assert run({}) == {"scheduled": {}}


def test_a_lane_is_reconciled_with_its_own_output_until_it_is_done(run, tmp_path):
    assert run({"lane": "A1/na", "turn": str(tmp_path / "no-crash")})["calls"] == 3


def test_a_crashed_turn_is_tried_again(run, tmp_path):
    crash = tmp_path / "crash"
    crash.touch()
    assert run({"lane": "A1/na", "turn": str(crash)})["calls"] == 3
    assert not crash.exists()
