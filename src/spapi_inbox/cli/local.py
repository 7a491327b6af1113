"""`local up`: the real stack on this machine."""

import shlex
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Annotated

import typer

from spapi_inbox.admin.python_api import Inbox
from spapi_inbox.cli import local_amazon
from spapi_inbox.cli.options import global_options
from spapi_inbox.cli.output import print_note
from spapi_inbox.local.control import SELLER
from spapi_inbox.local.control_server import URL_VARIABLE, serve_controls
from spapi_inbox.local.controls import AddSeller
from spapi_inbox.local.sandbox import (
    default_settings,
    simulated_stack,
    stack_reading,
    with_partner_source,
)
from spapi_inbox.local.signals import interruptible
from spapi_inbox.local.simulator import Simulator
from spapi_inbox.local.stack import ENV_FILE, local_deployment, require_tools
from spapi_inbox.settings import Settings, load_settings

app = typer.Typer(name="local", no_args_is_help=True)
app.add_typer(local_amazon.app)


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
      spapi-inbox local amazon suppress-listing SKU-000001
      spapi-inbox listings list --not-buyable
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
    settings = with_partner_source(settings)
    application = str(settings.partner_event_source or settings.application_ids[0])
    amazon = Simulator(application_id=application.rpartition("/")[2], stamp_versions=False)
    seller = AddSeller(seller_id=SELLER).run(amazon)
    with simulated_stack(directory, settings, amazon) as variables, serve_controls(amazon) as url:
        inbox = Inbox.of(local_deployment(variables))
        [added] = inbox.add_seller(SELLER, refresh_token=seller["refresh_token"])
        print_note(f"Added the simulated seller {SELLER}.")
        for warning in added.warnings:
            print_note(warning)
        yield variables | {URL_VARIABLE: url}


@contextmanager
def _env_file(path: Path, variables: Mapping[str, str]) -> Iterator[Path]:
    """Scripts wait for this file, so it is written atomically and removed with the stack."""
    draft = path.with_suffix(".draft")
    draft.write_text("".join(f"{name}={value}\n" for name, value in variables.items()))
    try:
        yield draft.replace(path).resolve()
    finally:
        path.unlink(missing_ok=True)
