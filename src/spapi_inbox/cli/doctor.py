"""`doctor`: which hop is broken, and how to fix it."""

from typing import Annotated

import typer

from spapi_inbox.admin.display import printable
from spapi_inbox.admin.doctor.result import HopStatus
from spapi_inbox.cli.options import global_options
from spapi_inbox.cli.output import JsonOption, print_note, print_record
from spapi_inbox.cli.scope import SellerOption, open_inbox

app = typer.Typer()


@app.command()
def doctor(
    context: typer.Context,
    seller: SellerOption = None,
    probe: Annotated[
        bool, typer.Option(help="Send a made-up notification through the live pipeline.")
    ] = True,
    wait: Annotated[
        int, typer.Option(metavar="SECONDS", min=1, max=900, help="For each leg of the probe.")
    ] = 30,
    as_json: JsonOption = False,
) -> None:
    """Find the broken hop between Amazon and your event bus.

    The probe touches no real message and publishes no event. Exits with 1 if a hop is broken.
    A hop that can't be checked is shown as unknown.

    \b
    Example:
      spapi-inbox doctor --seller A1EXAMPLE --no-probe
    """
    local = global_options(context).settings
    checks = open_inbox(context).doctor(seller, local=local, probe_seconds=wait if probe else None)
    hops: dict[HopStatus, list[str]] = {status: [] for status in HopStatus}
    for check in checks:
        hops[check.status].append(check.hop)
        if as_json:
            print_record(check.as_dict(), as_json=True)
            continue
        print(printable(f"{check.status:<9}{check.hop:<16}{check.detail}"), flush=True)
        if check.fix:
            print(printable(f"{'':<25}Fix: {check.fix}"))

    if hops[HopStatus.UNKNOWN]:
        print_note(f"Could not be checked: {', '.join(hops[HopStatus.UNKNOWN])}.")
    if hops[HopStatus.BROKEN]:
        print_note(f"Broken: {', '.join(hops[HopStatus.BROKEN])}.")
        raise typer.Exit(1)
    print_note("No broken hop was found.")
