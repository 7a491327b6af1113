"""`demo`: the whole pipeline on this machine, as a short story."""

import shutil
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from tempfile import mkdtemp
from typing import Annotated

import typer
from rich.console import Console

from spapi_inbox.admin.display import printable
from spapi_inbox.cli.output import print_note
from spapi_inbox.console import serving
from spapi_inbox.local.demo import Demo
from spapi_inbox.local.observer import Observer
from spapi_inbox.local.sandbox import default_settings, simulated_stack
from spapi_inbox.local.signals import interruptible
from spapi_inbox.local.simulator import Simulator
from spapi_inbox.local.stack import require_tools
from spapi_inbox.runtime.errors import Problem
from spapi_inbox.wiring.services import Services

LATENCY = 0.2  # seconds, of each of the simulator's answers
INTERRUPTED = 130

app = typer.Typer()


@app.command()
def demo(
    console: Annotated[
        bool, typer.Option("--console", help="Then keep it running, behind the web console.")
    ] = False,
) -> None:
    """Watch the pipeline work, with no AWS or Amazon account.

    Deploys the real stack to an AWS emulator, plays a few scenes against a simulated Amazon, checks
    the stored listings against the simulator's, and removes everything.
    """
    try:
        with interruptible():
            _run(console)
    except KeyboardInterrupt:
        print_note("Stopped. Nothing is left running.")
        raise typer.Exit(INTERRUPTED) from None


def _run(console: bool) -> None:
    require_tools()
    amazon = Simulator(latency=LATENCY, stamp_versions=False)
    with _scratch() as folder, ExitStack() as running:
        _say("Deploying the real stack to an AWS emulator, beside a simulated Amazon.")
        with _spinner("cdk deploy"):
            stack = Observer(
                running.enter_context(simulated_stack(folder, default_settings(), amazon))
            )
        tell(Demo(stack, amazon))
        if console:
            _serve(stack.services)
        else:
            print_note("Next: `spapi-inbox demo --console` shows the result in a browser.")


def tell(story: Demo) -> None:
    for number, scene in enumerate(story.scenes(), 1):
        print()
        _say(f"{number}. {scene.title}", bold=True)
        seen = scene.play()
        while True:
            with _spinner("watching"):
                line = next(seen, None)
            if line is None:
                break
            _say(f"   {line}")
    print()
    _say(f"Check passed. {story.check()}", bold=True, colour="green")


def _serve(services: Services) -> None:
    with suppress(KeyboardInterrupt), serving(services) as url:
        _say(f"The console is at {url}")
        print_note("Press Ctrl-C to stop.")
        while True:
            time.sleep(1)


def _say(line: str, *, bold: bool = False, colour: str | None = None) -> None:
    typer.secho(printable(line), bold=bold, fg=colour)


@contextmanager
def _spinner(label: str) -> Iterator[None]:
    if not sys.stderr.isatty():
        yield
        return

    with Console(stderr=True).status(f"[dim]{label}"):
        yield


@contextmanager
def _scratch() -> Iterator[Path]:
    """A folder that is removed afterwards, unless an error has sent the user to a log in it."""
    folder, keep = mkdtemp(prefix="spapi-inbox-demo-"), False
    try:
        yield Path(folder)
    except Problem as problem:
        keep = Path(folder).name in str(problem)
        raise
    finally:
        if not keep:
            shutil.rmtree(folder, ignore_errors=True)
