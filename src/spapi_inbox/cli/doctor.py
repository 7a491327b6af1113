"""`doctor`: which hop is broken, and how to fix it."""

from dataclasses import asdict
from typing import Annotated

import typer

from spapi_inbox.admin.doctor import examine
from spapi_inbox.admin.doctor.result import HopStatus
from spapi_inbox.admin.sellers.registry import lanes_of
from spapi_inbox.cli.options import connect, global_options
from spapi_inbox.cli.output import JsonOption, print_note, print_record, printable
from spapi_inbox.cli.scope import SellerOption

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
    deployment, local = connect(context), global_options(context).settings
    lanes = lanes_of(deployment.services, seller)
    hops: dict[HopStatus, list[str]] = {status: [] for status in HopStatus}
    for check in examine(deployment, lanes, local, probe_seconds=wait if probe else None):
        result = check.result
        hops[result.status].append(check.hop)
        if as_json:
            print_record({"hop": check.hop, **asdict(result)}, as_json=True)
            continue
        print(printable(f"{result.status:<9}{check.hop:<16}{result.detail}"), flush=True)
        if result.fix:
            print(printable(f"{'':<25}Fix: {result.fix}"))

    if hops[HopStatus.UNKNOWN]:
        print_note(f"Could not be checked: {', '.join(hops[HopStatus.UNKNOWN])}.")
    if hops[HopStatus.BROKEN]:
        print_note(f"Broken: {', '.join(hops[HopStatus.BROKEN])}.")
        raise typer.Exit(1)
    print_note("No broken hop was found.")
