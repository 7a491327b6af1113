"""The pinned CDK command-line tool, aimed at the emulator."""

import json
import shlex
import shutil
import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path

from spapi_inbox.local.emulator import child_variables
from spapi_inbox.local.processes import running
from spapi_inbox.project import ROOT, cached
from spapi_inbox.runtime.errors import Problem

_PROGRAM = "node_modules/aws-cdk/bin/cdk"
_PINS = ("package.json", "package-lock.json")


def write_project(folder: Path, context: Mapping[str, str]) -> None:
    """Make `folder` a CDK project that runs our `app.py` with this context."""
    project = json.loads((ROOT / "cdk.json").read_bytes())
    project["app"] = shlex.join([sys.executable, str(ROOT / "app.py")])
    project["context"] |= context
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "cdk.json").write_text(json.dumps(project, indent=2))


def cdk(folder: Path, aws: Mapping[str, str], *arguments: str) -> None:
    """Run a `cdk` command in a project folder, against the emulator that `aws` points at."""
    folder = folder.resolve()
    command = ["node", str(_program()), *arguments, "--no-color"]
    log = folder / f"{arguments[0]}.log"
    with running(command, variables=cdk_variables(folder, aws), log=log) as process:
        if process.wait():
            raise Problem(f"cdk {arguments[0]} failed. Its output is in {log}.")


def cdk_variables(folder: Path, aws: Mapping[str, str]) -> dict[str, str]:
    """The variables with which `cdk` calls the emulator and nothing else."""
    private = {
        "CDK_HOME": str(folder / "home"),  # It caches which account a key belongs to.
        "CDK_DISABLE_CLI_TELEMETRY": "true",
        "CDK_DISABLE_VERSION_CHECK": "true",
        "CDK_NOTICES": "false",
        "CDK_VALIDATION": "false",  # It takes 4 seconds, and the template tests run it.
    }
    return child_variables({**aws, **private})


def _program() -> Path:
    if (ROOT / _PROGRAM).exists():
        return ROOT / _PROGRAM
    return cached("cdk", [(ROOT / name).read_bytes() for name in _PINS], _install) / _PROGRAM


def _install(folder: Path) -> None:
    if not shutil.which("npm"):
        raise Problem("npm is not on the PATH. It comes with Node.js: https://nodejs.org")
    for name in _PINS:
        shutil.copy(ROOT / name, folder)
    command = ["npm", "ci", "--include=dev", "--ignore-scripts", "--no-audit", "--no-fund"]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    if done.returncode:
        raise Problem(f"npm could not install the CDK tool: {' '.join(done.stderr.split())}")
