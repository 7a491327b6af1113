"""A botocore plugin that validates and records each AWS call, and can kill after a commit.

Variables alone load it, so the functions and commands under test are the code that ships.
"""

import json
import os
import signal
from functools import partial
from pathlib import Path

from botocore.validate import validate_parameters

CALLS, KILL_AFTER_COMMIT = "calls.jsonl", "kill-after-commit"  # files in the tap's folder


def variables(folder, caller):
    return {
        "BOTOCORE_EXPERIMENTAL__PLUGINS": f"tap={__name__}",
        "PYTHONPATH": str(Path(__file__).parents[2]),
        "TAP_FOLDER": str(folder),
        "TAP_CALLER": caller,
    }


def recorded(folder):
    """Each call so far, as (caller, service, operation, request)."""
    *whole, _ = (folder / CALLS).read_text().split("\n")
    return [json.loads(line) for line in dict.fromkeys(whole)]


def initialize_client_plugin(client):
    folder, caller = Path(os.environ["TAP_FOLDER"]), os.environ["TAP_CALLER"]
    client.meta.events.register("provide-client-params", partial(_record, folder, caller))
    client.meta.events.register_last("before-parameter-build", _validate)
    if caller == "Ingest":
        client.meta.events.register("after-call.dynamodb.TransactWriteItems", partial(_die, folder))


def _validate(model, params, **_):
    """The check that AWS_CONFIG turns off."""
    validate_parameters(params, model.input_shape)


def _record(folder, caller, model, params, **_):
    call = [caller, model.service_model.signing_name, model.name, params]
    with (folder / CALLS).open("ab", buffering=0) as calls:  # One write, so lines never mix.
        calls.write(json.dumps(call, default=lambda binary: None).encode() + b"\n")


def _die(folder, http_response, **_):
    if http_response.status_code == 200 and (folder / KILL_AFTER_COMMIT).exists():
        (folder / KILL_AFTER_COMMIT).unlink()
        os.kill(os.getpid(), signal.SIGKILL)
