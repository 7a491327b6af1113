"""`invoke`: run one function in `sam local invoke`."""

import os
import shlex
import shutil
import subprocess
from contextlib import nullcontext
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from spapi_inbox.cli.connection import connect
from spapi_inbox.cli.options import global_options
from spapi_inbox.cli.output import print_note
from spapi_inbox.local import sam
from spapi_inbox.local.emulator import child_variables
from spapi_inbox.local.relay import VM_HOST, bridge_address
from spapi_inbox.local.stack import local_deployment
from spapi_inbox.runtime.errors import Problem

app = typer.Typer()


class Function(StrEnum):
    INGEST = "ingest"
    RECONCILE = "reconcile"
    SCHEDULE = "schedule"
    PUBLISH = "publish"


@app.command()
def invoke(
    context: typer.Context,
    function: Annotated[
        Function,
        typer.Argument(metavar="FUNCTION", help="The function to run."),
    ],
    event_file: Annotated[
        Path, typer.Option("--event", metavar="FILE", help="The Lambda event, as JSON.")
    ],
    sam_options: Annotated[
        list[str] | None, typer.Argument(metavar="SAM_OPTION", help="After --, passed on to SAM.")
    ] = None,
    deployed: Annotated[
        bool, typer.Option("--deployed", help="Act on the stack in real AWS, as yourself.")
    ] = False,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Only write SAM's files, and print its command.")
    ] = False,
    directory: Annotated[
        Path, typer.Option("--dir", metavar="D", help="The folder for SAM's files.")
    ] = Path(".spapi-inbox"),
) -> None:
    """Run a function's present source in `sam local invoke`.

    It acts on the stack of `local up`, and on real AWS only with --deployed. It needs SAM CLI and
    Docker.

    \b
    Example:
      set -a; . .spapi-inbox/env; set +a
      spapi-inbox invoke ingest --event events/ingest-listings-item-status-change.json
    """
    event = sam.read_event(function, event_file)
    if deployed and os.environ.get("AWS_ENDPOINT_URL"):
        raise Problem("--deployed acts on real AWS, but AWS_ENDPOINT_URL is set. Use a new shell.")
    local = None if deployed else sam.emulator_variables()
    if not dry_run and not shutil.which("sam"):
        raise Problem(
            "SAM CLI is not on the PATH. Install it (pipx install aws-sam-cli), "
            "or add --dry-run to only write the files."
        )
    bridge = None if dry_run else bridge_address()

    if local:
        deployment = local_deployment(local, global_options(context).stack)
    else:
        deployment = connect(context)
    functions = deployment.services.aws("lambda")
    name = deployment.outputs[f"{function.title()}Function"]
    configuration = functions.get_function_configuration(FunctionName=name)
    declared = configuration["Environment"]["Variables"]
    # Separate folders keep a command printed for the local stack away from a real stack's files.
    folder = directory / ("sam-local" if local else "sam-deployed") / function

    with sam.confined(declared, local, bridge) if local else nullcontext(declared) as variables:
        command = sam.write_invocation(folder, function, configuration, variables, event)
        command += ["--region", functions.meta.region_name, *(sam_options or ())]
        print_note(f"Stack {deployment.stack}, {'on the emulator' if local else 'in real AWS'}.")
        if dry_run:
            print(shlex.join(command))
            if local:
                print_note(f"It needs an engine that leads {VM_HOST} to this machine's loopback.")
            return
        if function is Function.RECONCILE:
            deployment.services.turns.give(event["lane"], event["turn"])
        done = subprocess.run(command, env=child_variables(local) if local else None)
    raise typer.Exit(1 if done.returncode else 0)
