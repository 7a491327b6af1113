"""What `sam local invoke` needs to run one of a stack's functions from the present sources.

SAM cannot use the stack's own template: it turns each reference into a logical id, and drops any
variable that the template does not declare. So the function gets a template of its own, written
from its deployed configuration.
"""

import json
import os
import platform
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from spapi_inbox.local.emulator import aws_variables
from spapi_inbox.local.relay import reachable
from spapi_inbox.project import require_extra
from spapi_inbox.runtime.environment import PREFIX
from spapi_inbox.runtime.errors import Problem
from spapi_inbox.runtime.loopback import is_loopback

_AWS_URLS = ("AWS_ENDPOINT_URL", "AWS_ENDPOINT_URL_S3")
_AMAZON_URLS = (f"{PREFIX}AMAZON_ENDPOINT", f"{PREFIX}TOKEN_URL")
_EVENT_KEYS: dict[str, dict[str, type]] = {
    "ingest": {"Records": list},
    "publish": {"Records": list},
    "reconcile": {"lane": str, "turn": str},
    "schedule": {},
}


def read_event(function: str, path: Path) -> dict[str, Any]:
    try:
        event = json.loads(path.read_bytes())
    except OSError as error:
        raise Problem(f"Cannot read {path}: {error.strerror}.") from None
    except ValueError as error:
        raise Problem(f"{path} is not JSON: {error}.") from None
    wanted = _EVENT_KEYS[function]
    if not isinstance(event, dict) or not all(
        isinstance(event.get(key), kind) for key, kind in wanted.items()
    ):
        raise Problem(
            f"{path} is not an event for {function}, which takes an object with "
            f"{' and '.join(wanted) or 'any keys'}. See the samples in the repository's events/."
        )
    return event


def emulator_variables() -> dict[str, str]:
    """The local stack that this shell points at, with dummy keys in place of the shell's."""
    url = os.environ.get("AWS_ENDPOINT_URL", "")
    if not is_loopback(url):
        raise Problem(
            "This shell does not point at a local stack. Run `spapi-inbox local up` and load its "
            "env file, or add --deployed to act on real AWS."
        )
    return aws_variables(url)


@contextmanager
def confined(
    variables: Mapping[str, str], aws: Mapping[str, str], bridge: str | None
) -> Iterator[dict[str, str]]:
    """A function's variables, such that its container talks to this machine alone."""
    variables = {**variables, **aws}
    urls = {name: variables[name] for name in (*_AWS_URLS, *_AMAZON_URLS)}
    for name, url in urls.items():
        if not is_loopback(url):
            raise Problem(f"This is not a stack of `spapi-inbox local up`: its {name} is {url}.")
    with reachable(urls.values(), bridge) as inside:
        yield {
            **variables,
            **{name: inside[url] for name, url in urls.items()},
            "AWS_SESSION_TOKEN": "",  # or SAM would pass the user's
            "no_proxy": str(urlsplit(inside[aws["AWS_ENDPOINT_URL"]]).hostname),
        }


def write_invocation(
    folder: Path,
    function: str,
    configuration: Mapping[str, Any],
    variables: Mapping[str, str],
    event: Mapping[str, Any],
) -> list[str]:
    """Write SAM's three files, and return the command that runs them."""
    name = function.title()
    # The other architecture would need QEMU.
    architecture = "arm64" if platform.machine() in ("arm64", "aarch64") else "x86_64"
    properties = {
        **{key: configuration[key] for key in ("Handler", "Runtime", "Timeout", "MemorySize")},
        "Architectures": [architecture],
        "CodeUri": str(_bundle(architecture)),
        "Environment": {"Variables": variables},
    }
    template = {
        "Transform": "AWS::Serverless-2016-10-31",
        "Resources": {name: {"Type": "AWS::Serverless::Function", "Properties": properties}},
    }
    # The shell's variables outrank the template's values. Only the --env-vars file outranks both.
    files = {"template": template, "env-vars": {name: variables}, "event": event}
    command = ["sam", "local", "invoke", name]
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for option, content in files.items():
            file = folder.resolve() / f"{option}.json"
            file.write_text(json.dumps(content, indent=2) + "\n")
            command += [f"--{option}", str(file)]
    except OSError as error:
        raise Problem(f"Cannot write to {folder}: {error.strerror}.") from None
    return command


def _bundle(architecture: str) -> Path:
    require_extra("cdk", "Building the functions")
    bundle = import_module("spapi_inbox.cdk.bundle")  # infra/, by the name that a wheel gives it
    return Path(bundle.build_bundle(bundle.Target(architecture)).path)
