"""`inbox`: the record of accepted notifications."""

from dataclasses import asdict
from enum import StrEnum
from typing import TYPE_CHECKING, Annotated

import typer

from spapi_inbox.admin.filters import matches
from spapi_inbox.cli.options import connect, count_option, time_bound
from spapi_inbox.cli.output import (
    DryRunOption,
    JsonOption,
    YesOption,
    confirm_bulk,
    print_note,
    print_record,
    print_records,
    printable,
    report_bulk,
    with_progress,
)
from spapi_inbox.cli.scope import SellerOption, SkuOption, filter_option
from spapi_inbox.domain.lane import seller_of
from spapi_inbox.runtime.errors import Problem

if TYPE_CHECKING:
    from spapi_inbox.admin.triage.search import Search

app = typer.Typer(
    name="inbox", help="Accepted notifications, and what became of each.", no_args_is_help=True
)


class Progress(StrEnum):
    PENDING = "pending"
    DONE = "done"
    FAILED = "failed"
    NOTED = "noted"
    DISMISSED = "dismissed"


Type = Annotated[list[str] | None, filter_option("--type", "NAME", "Only this notification type.")]
State = Annotated[list[Progress] | None, typer.Option(help="What became of it. Repeatable.")]
Since = Annotated[
    str | None,
    typer.Option(metavar="TIME", help="Received since: ISO 8601 in UTC, or 30m, 2h or 7d ago."),
]
Until = Annotated[str | None, typer.Option(metavar="TIME", help="Received up to this time.")]
Text = Annotated[
    list[str] | None, filter_option("--search", "TEXT", "Text in the payload, in any case.")
]
Look = Annotated[int, count_option(0, "Look at this many notifications; 0 for all.")]

LOOK = 10_000
_COLUMNS = (
    *("received_at", "notification_id", "type", "seller_id"),
    *("channel", "delay_seconds", "state", "skus"),
)
_WORK_COLUMNS = ("kind", "marketplace_id", "name", "state", "read_at", "due_at", "error")


@app.command("list")
def list_inbox(
    context: typer.Context,
    type: Type = None,
    seller: SellerOption = None,
    sku: SkuOption = None,
    state: State = None,
    since: Since = None,
    until: Until = None,
    text: Text = None,
    limit: Annotated[int, count_option(0, "Stop after this many matches; 0 for all.")] = 100,
    look: Look = LOOK,
    as_json: JsonOption = False,
) -> None:
    """List notifications, newest first. It says how far it looked.

    \b
    Example:
      spapi-inbox inbox list --sku MUG-RED --since 2h
    """
    from spapi_inbox.admin.triage.entries import describe
    from spapi_inbox.admin.triage.search import Filter, Search

    services = connect(context).services
    first, last = (time_bound(time, services.clock.now()) for time in (since, until))
    wanted = Filter(
        type=type, seller_id=seller, sku=sku, state=state, since=first, until=last, text=text
    )
    search = Search(services, wanted, limit=limit or None, look=look or None)
    print_records(map(describe, search), as_json=as_json, columns=_COLUMNS, if_empty="")
    _say_how_far(search, "--limit" if limit and search.found == limit else "--look")


@app.command()
def show(
    context: typer.Context,
    id: Annotated[str, typer.Argument(metavar="ID", help="A notification id.")],
    as_json: JsonOption = False,
) -> None:
    """Show a notification's provenance, work and payload."""
    from spapi_inbox.admin.triage import entries as inbox
    from spapi_inbox.admin.triage.payload import indented

    for found in inbox.find(connect(context).services, id):
        record, work = inbox.describe(found), inbox.describe_work(found)
        payload = found.entry.notification.document["payload"]
        if as_json:
            print_record(record | {"work": work, "payload": payload}, as_json=True)
            continue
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
    state: State = None,
    since: Since = None,
    until: Until = None,
    text: Text = None,
    look: Look = LOOK,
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
    from spapi_inbox.admin.triage import entries as inbox
    from spapi_inbox.admin.triage.search import Filter, Search

    services = connect(context).services
    first, last = (time_bound(time, services.clock.now()) for time in (since, until))
    wanted = Filter(
        type=type, seller_id=seller, sku=sku, state=state, since=first, until=last, text=text
    )
    if ids and wanted != Filter():
        raise typer.BadParameter("Give ids or filters, not both.")
    if ids:
        keys = [found.entry.key for id in dict.fromkeys(ids) for found in inbox.find(services, id)]
    else:
        search = Search(services, wanted, limit=None, look=look or None)
        keys = [found.entry.key for found in search]
        _say_how_far(search, "--look")
    yes = yes or bool(ids)
    if not confirm_bulk("reprocess", len(keys), "notification", dry_run=dry_run, yes=yes):
        return
    results = with_progress(inbox.reprocess(services, keys), "Reprocessing", len(keys))
    report_bulk("Reprocessed", list(map(asdict, results)), len(keys), as_json=as_json)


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
    from spapi_inbox.admin.triage import entries as inbox

    services = connect(context).services
    feeds = [
        feed
        for feed in inbox.failing_feeds(services, None)
        if matches(seller, seller_of(feed.key.lane))
    ]
    if ids:
        feeds = [feed for feed in feeds if feed.key.name in ids]
        if unknown := set(ids) - {feed.key.name for feed in feeds}:
            raise Problem(f"Feed {min(unknown)} is not failing, so nothing was dismissed.")
    if confirm_bulk("dismiss", len(feeds), "feed", dry_run=dry_run, yes=yes or bool(ids)):
        results = [inbox.dismiss(services, feed) for feed in feeds]
        report_bulk("Dismissed", results, len(feeds), as_json=as_json)


def _say_how_far(search: "Search", bound: str) -> None:
    if search.resume_at is None:
        print_note(f"Found {search.found:,} among all {search.looked:,} in that period.")
    else:
        print_note(
            f"Found {search.found:,} among the newest {search.looked:,}, back to {search.back_to}. "
            f"To go further, add --until {search.resume_at} or raise {bound}."
        )
