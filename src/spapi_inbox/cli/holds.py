"""`holds`: notifications that could not be trusted or scoped."""

from dataclasses import asdict
from typing import Annotated

import typer

from spapi_inbox.cli.options import connect
from spapi_inbox.cli.output import (
    DryRunOption,
    JsonOption,
    YesOption,
    confirm_bulk,
    print_record,
    print_records,
    report_bulk,
    with_progress,
)
from spapi_inbox.cli.scope import SellerOption, filter_option

app = typer.Typer(
    name="holds",
    help="Release or drop notifications that were not trusted.",
    no_args_is_help=True,
)

Ids = Annotated[
    list[str] | None,
    typer.Argument(metavar="ID", help="From `holds list`. Default: every hold that matches."),
]
Cause = Annotated[
    list[str] | None,
    filter_option("--cause", "NAME", "Only this cause, such as unregistered-seller."),
]

_COLUMNS = ("id", "held_at", "type", "seller_id", "cause", "reason")


@app.command("list")
def list_holds(
    context: typer.Context,
    seller: SellerOption = None,
    cause: Cause = None,
    as_json: JsonOption = False,
) -> None:
    """List holds, oldest first. Each reason says what to do."""
    from spapi_inbox.admin.triage import holds

    rows = map(holds.describe, holds.select(connect(context).services, (), seller, cause))
    nothing = "No hold matches." if seller or cause else "No holds."
    print_records(rows, as_json=as_json, columns=_COLUMNS, if_empty=nothing)


@app.command()
def show(
    context: typer.Context,
    id: Annotated[str, typer.Argument(metavar="ID", help="From `holds list`.")],
    as_json: JsonOption = False,
) -> None:
    """Show one hold and its payload."""
    from spapi_inbox.admin.triage import holds

    held = holds.find(connect(context).services, id)
    payload = held.notification.document["payload"]
    print_record(holds.describe(held) | {"payload": payload}, as_json=as_json)


@app.command()
def release(
    context: typer.Context,
    ids: Ids = None,
    seller: SellerOption = None,
    cause: Cause = None,
    dry_run: DryRunOption = False,
    yes: YesOption = False,
    as_json: JsonOption = False,
) -> None:
    """Put holds through ingest again. Safe to interrupt and to repeat.

    One that still can't be accepted stays, with its current reason, and the exit status is 1.

    \b
    Example:
      spapi-inbox holds release --seller A1EXAMPLE --yes
    """
    from spapi_inbox.admin.triage import holds

    services = connect(context).services
    chosen = [held.id for held in holds.select(services, ids or (), seller, cause)]
    if not confirm_bulk("release", len(chosen), "hold", dry_run=dry_run, yes=yes or bool(ids)):
        return
    results = with_progress(holds.release(services, chosen), "Releasing", len(chosen))
    report_bulk("Released", list(map(asdict, results)), len(chosen), as_json=as_json)


@app.command()
def drop(
    context: typer.Context,
    ids: Ids = None,
    seller: SellerOption = None,
    cause: Cause = None,
    dry_run: DryRunOption = False,
    yes: YesOption = False,
    as_json: JsonOption = False,
) -> None:
    """Delete holds for good, without processing them.

    \b
    Example:
      spapi-inbox holds drop --cause foreign-application --yes
    """
    from spapi_inbox.admin.triage import holds

    services = connect(context).services
    chosen = [held.id for held in holds.select(services, ids or (), seller, cause)]
    if confirm_bulk("drop", len(chosen), "hold", dry_run=dry_run, yes=yes or bool(ids)):
        for id in with_progress(chosen, "Dropping", len(chosen)):
            services.store.holds.delete(id)
        results = [{"id": id, "reason": None} for id in chosen]
        report_bulk("Dropped", results, len(chosen), as_json=as_json)
