"""`console`: the web page on loopback."""

from contextlib import suppress
from typing import Annotated

import typer

from spapi_inbox.cli.connection import connect
from spapi_inbox.cli.output import print_note
from spapi_inbox.console import serving
from spapi_inbox.local.signals import interruptible
from spapi_inbox.runtime.clock import HOUR

app = typer.Typer()


@app.command()
def console(
    context: typer.Context,
    port: Annotated[
        int, typer.Option(min=0, max=65535, metavar="N", help="Default: any free port.")
    ] = 0,
) -> None:
    """Serve a web console on 127.0.0.1, until Ctrl-C.

    It uses your AWS credentials. The address that it prints holds a secret that is new for each
    run: anyone on this machine who has it can read the pages and press the buttons.
    """
    services = connect(context).services
    with suppress(KeyboardInterrupt), interruptible(), serving(services, port) as url:
        print(url, flush=True)
        print_note("Open that address in a browser. Ctrl-C stops the console.")
        while True:
            services.clock.sleep(HOUR)
