"""`local up`: the real stack on this machine."""

import shlex
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Annotated

import typer

from spapi_inbox.admin.sellers.registry import add_seller
from spapi_inbox.cli.options import global_options
from spapi_inbox.cli.output import print_note
from spapi_inbox.local.sandbox import default_settings, simulated_stack, stack_reading
from spapi_inbox.local.signals import interruptible
from spapi_inbox.local.simulator import Simulator
from spapi_inbox.local.stack import ENV_FILE, local_services, require_tools
from spapi_inbox.settings import Settings, load_settings

SELLER = "A1SIMULATEDSELLER"
MARKETPLACE = "US"
LISTINGS = 25

app = typer.Typer(name="local", no_args_is_help=True)


@app.command()
def up(
    context: typer.Context,
    directory: Annotated[
        Path, typer.Option("--dir", metavar="D", help="The folder for the env file and the logs.")
    ] = Path(".spapi-inbox"),
    config: Annotated[
        Path | None,
        typer.Option(metavar="F", help="The settings. Default: ./spapi-inbox.toml if present."),
    ] = None,
    amazon_url: Annotated[
        str | None,
        typer.Option(
            metavar="U",
            help="Read this loopback server, with tokens at U/auth/o2/token, not the simulator.",
        ),
    ] = None,
) -> None:
    """Deploy the stack to an AWS emulator, and run until Ctrl-C.

    When it is ready, D/env points other commands at it. Its data ends with it.

    \b
    In another terminal:
      set -a; . .spapi-inbox/env; set +a
      spapi-inbox listings list
    """
    with suppress(KeyboardInterrupt), interruptible():
        chosen = load_settings(config) if config else global_options(context).settings
        settings = chosen or default_settings()
        require_tools()
        stack = (
            _with_simulator(directory, settings)
            if amazon_url is None
            else stack_reading(directory, settings, amazon_url)
        )
        print_note("Deploying the stack to the emulator...")
        with stack as variables, _env_file(directory / ENV_FILE, variables) as env:
            print_note(f"Ready. In another terminal: set -a; . {shlex.quote(str(env))}; set +a")
            print_note("Press Ctrl-C to stop.")
            while True:
                time.sleep(1)


@contextmanager
def _with_simulator(directory: Path, settings: Settings) -> Iterator[dict[str, str]]:
    amazon = Simulator(application_id=settings.application_ids[0])
    refresh_token = amazon.add_seller(SELLER, [MARKETPLACE])
    amazon.seed_catalogue(SELLER, MARKETPLACE, LISTINGS)
    with simulated_stack(directory, settings, amazon) as variables:
        add_seller(local_services(variables), SELLER, [MARKETPLACE], refresh_token)
        print_note(f"Added the simulated seller {SELLER}: {LISTINGS} listings in {MARKETPLACE}.")
        yield variables


@contextmanager
def _env_file(path: Path, variables: Mapping[str, str]) -> Iterator[Path]:
    """Scripts wait for this file, so it is written atomically and removed with the stack."""
    draft = path.with_suffix(".draft")
    draft.write_text("".join(f"{name}={value}\n" for name, value in variables.items()))
    try:
        yield draft.replace(path).resolve()
    finally:
        path.unlink(missing_ok=True)
