"""`holds`: notifications that could not be trusted or scoped."""

from typing import Annotated

import typer

from spapi_inbox.admin.triage.holds import HoldFilters
from spapi_inbox.cli.notification_filters import AfterOption, OrderOption, TextOption
from spapi_inbox.cli.options import count_option
from spapi_inbox.cli.output import (
    DryRunOption,
    JsonOption,
    YesOption,
    confirm_bulk,
    print_note,
    print_record,
    print_records,
    report_bulk,
    with_progress,
)
from spapi_inbox.cli.scope import SellerOption, SkuOption, filter_option, open_inbox

app = typer.Typer(name="holds", no_args_is_help=True)

Ids = Annotated[
    list[str] | None,
    typer.Argument(metavar="ID", help="From `holds list`. Default: every hold that matches."),
]
Cause = Annotated[
    list[str] | None,
    filter_option("--cause", "NAME", "Only this cause, such as unregistered-seller."),
]

_COLUMNS = ("id", "held_at", "type", "seller_id", "order_id", "skus", "cause", "reason")


@app.command("list")
def list_holds(
    context: typer.Context,
    seller: SellerOption = None,
    cause: Cause = None,
    sku: SkuOption = None,
    order: OrderOption = None,
    text: TextOption = None,
    limit: Annotated[int | None, count_option(1, "Stop after this many, at most 500.")] = None,
    after: AfterOption = None,
    as_json: JsonOption = False,
) -> None:
    """List holds, oldest first. Each reason says what to do."""
    holds = open_inbox(context).holds
    filters = HoldFilters(seller_id=seller, cause=cause, sku=sku, order_id=order, text=text)
    page = holds.page(after=after, limit=limit, **filters) if limit else None
    found = page.items if page else holds.search(after=after, **filters)
    nothing = "No hold matches." if after or any(filters.values()) else "No holds."
    rows = (hold.as_dict() for hold in found)
    print_records(rows, as_json=as_json, columns=_COLUMNS, if_empty=nothing)
    if page and page.next:
        print_note(f"Add --after {page.next} to go further.")


@app.command()
def show(
    context: typer.Context,
    id: Annotated[str, typer.Argument(metavar="ID", help="From `holds list`.")],
    as_json: JsonOption = False,
) -> None:
    """Show one hold and its payload."""
    print_record(open_inbox(context).holds.find(id).as_dict(), as_json=as_json)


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
    holds = open_inbox(context).holds
    chosen = [hold.id for hold in holds.search(ids or None, seller_id=seller, cause=cause)]
    if confirm_bulk("release", len(chosen), "hold", dry_run=dry_run, yes=yes or bool(ids)):
        results = holds.release(with_progress(chosen, "Releasing", len(chosen)))
        report_bulk("Released", [each.as_dict() for each in results], len(chosen), as_json=as_json)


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
    holds = open_inbox(context).holds
    chosen = [hold.id for hold in holds.search(ids or None, seller_id=seller, cause=cause)]
    if confirm_bulk("drop", len(chosen), "hold", dry_run=dry_run, yes=yes or bool(ids)):
        results = holds.drop(with_progress(chosen, "Dropping", len(chosen)))
        report_bulk("Dropped", [each.as_dict() for each in results], len(chosen), as_json=as_json)
