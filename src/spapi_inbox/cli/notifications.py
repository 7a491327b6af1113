"""`inbox`: the record of accepted notifications."""

from collections.abc import Sequence
from typing import Annotated, Any, Literal

import typer

from spapi_inbox.admin.display import indented, printable
from spapi_inbox.admin.triage.notifications import MAX_MATCHES
from spapi_inbox.admin.triage.search import MAX_EXAMINED, NotificationFilters, Search
from spapi_inbox.admin.triage.trace import NotificationSummary, Progress
from spapi_inbox.cli.notification_filters import AfterOption, OrderOption, TextOption
from spapi_inbox.cli.options import count_option, time_bound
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

app = typer.Typer(name="inbox", no_args_is_help=True)


def _check_time(text: str | None) -> str | None:
    """Make a bad time a usage error. The search works out the moment, by its own clock."""
    time_bound(text and text.strip(), now=0)
    return text


def _time_option(help: str) -> Any:
    return typer.Option(metavar="TIME", help=help, callback=_check_time)


Type = Annotated[list[str] | None, filter_option("--type", "NAME", "Only this notification type.")]
ProgressOption = Annotated[
    list[Progress] | None, typer.Option(help="What became of it. Repeatable.")
]
Since = Annotated[
    str | None,
    _time_option("Received since: ISO 8601 in UTC, or 30m, 2h or 7d ago."),
]
Until = Annotated[str | None, _time_option("Received up to this time.")]
Look = Annotated[
    int | None,
    count_option(
        0,
        "Look at this many notifications; 0 for all. "
        f"Default: all for a SKU or an order number, else {MAX_EXAMINED}.",
    ),
]

_COLUMNS = (
    *("received_at", "notification_id", "type", "seller_id"),
    *("channel", "delay_seconds", "state", "order_id", "skus"),
)
_WORK_COLUMNS = ("kind", "marketplace_id", "name", "state", "read_at", "due_at", "error")


@app.command("list")
def list_inbox(
    context: typer.Context,
    type: Type = None,
    seller: SellerOption = None,
    sku: SkuOption = None,
    order: OrderOption = None,
    state: ProgressOption = None,
    since: Since = None,
    until: Until = None,
    text: TextOption = None,
    limit: Annotated[
        int, count_option(0, "Stop after this many matches; 0 for all.")
    ] = MAX_MATCHES,
    look: Look = None,
    after: AfterOption = None,
    as_json: JsonOption = False,
) -> None:
    """List notifications, newest first. It says how far it looked.

    A search by SKU, order or text finds held notifications too.

    \b
    Example:
      spapi-inbox inbox list --sku MUG-RED --since 2h
      spapi-inbox inbox list --order 112-0000000-0000000
    """
    filters = NotificationFilters(
        type=type,
        seller_id=seller,
        sku=sku,
        order_id=order,
        state=state,
        since=since,
        until=until,
        text=text,
    )
    notifications = open_inbox(context).notifications
    search = notifications.search(limit=limit or None, look=_bound(look), after=after, **filters)
    rows = (found.as_dict() for found in search)
    print_records(rows, as_json=as_json, columns=_COLUMNS, if_empty="")
    _say_how_far(search, "--limit" if limit and search.found == limit else "--look")


@app.command()
def show(
    context: typer.Context,
    id: Annotated[str, typer.Argument(metavar="ID", help="A notification id.")],
    as_json: JsonOption = False,
) -> None:
    """Show a notification's provenance, work and payload."""
    for found in open_inbox(context).notifications.find(id):
        record = found.as_dict()
        if as_json:
            print_record(record, as_json=True)
            continue
        work, payload = record.pop("work"), record.pop("payload")
        print_record(record, as_json=False)
        if work:
            print()
            print_records(work, as_json=False, columns=_WORK_COLUMNS)
        print("", *map(printable, indented(payload).split("\n")), sep="\n")


@app.command()
def reprocess(
    context: typer.Context,
    ids: Annotated[
        list[str] | None,
        typer.Argument(metavar="ID", help="Notification ids. Default: all that match."),
    ] = None,
    type: Type = None,
    seller: SellerOption = None,
    sku: SkuOption = None,
    order: OrderOption = None,
    state: ProgressOption = None,
    since: Since = None,
    until: Until = None,
    text: TextOption = None,
    look: Look = None,
    dry_run: DryRunOption = False,
    yes: YesOption = False,
    as_json: JsonOption = False,
) -> None:
    """Act on recorded notifications again.

    What they name is read again, and noted ones are published again. The records stand.

    \b
    Example:
      spapi-inbox inbox reprocess --type ORDER_CHANGE --since 2h --yes
    """
    filters = NotificationFilters(
        type=type,
        seller_id=seller,
        sku=sku,
        order_id=order,
        state=state,
        since=since,
        until=until,
        text=text,
    )
    if ids and any(filters.values()):
        raise typer.BadParameter("Give ids or filters, not both.")
    notifications = open_inbox(context).notifications
    chosen: Sequence[NotificationSummary]
    if ids:
        chosen = notifications.find(ids)
    else:
        search = notifications.search(limit=None, look=_bound(look), **filters)
        chosen = [each for each in search if state or not each.hold_id]
        _say_how_far(search, "--look", has_after=False)
    yes = yes or bool(ids)
    if confirm_bulk("reprocess", len(chosen), "notification", dry_run=dry_run, yes=yes):
        results = notifications.reprocess(with_progress(chosen, "Reprocessing", len(chosen)))
        report_bulk(
            "Reprocessed", [each.as_dict() for each in results], len(chosen), as_json=as_json
        )


@app.command()
def dismiss(
    context: typer.Context,
    ids: Annotated[
        list[str] | None,
        typer.Argument(metavar="FEED_ID", help="Feed ids. Default: all that are failing."),
    ] = None,
    seller: SellerOption = None,
    dry_run: DryRunOption = False,
    yes: YesOption = False,
    as_json: JsonOption = False,
) -> None:
    """Give up on feeds whose results can't be read.

    They stop counting against health. `inbox reprocess` tries one again.
    """
    failed_work = open_inbox(context).failed_work
    feeds = failed_work.feeds(ids or None, seller_id=seller)
    if confirm_bulk("dismiss", len(feeds), "feed", dry_run=dry_run, yes=yes or bool(ids)):
        results = failed_work.dismiss(feeds)
        report_bulk("Dismissed", [each.as_dict() for each in results], len(feeds), as_json=as_json)


def _bound(look: int | None) -> int | Literal["auto"] | None:
    return "auto" if look is None else look or None


def _say_how_far(search: Search, bound: str, *, has_after: bool = True) -> None:
    if search.next is None:
        print_note(f"Found {search.found:,} among all {search.looked:,} in that period.")
        return
    further = f"--until {search.resume_at} (which can repeat a row)"
    if has_after:
        further = f"--after {search.next} or {further}"
    print_note(
        f"Found {search.found:,} among the newest {search.looked:,}, back to {search.back_to}. "
        f"To go further, add {further}, or raise {bound}."
    )
