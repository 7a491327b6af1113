"""`feeds`: finished feeds and their results."""

from typing import Annotated

import typer

from spapi_inbox.admin.feeds.records import FeedState
from spapi_inbox.cli.output import JsonOption, print_record, print_records
from spapi_inbox.cli.scope import SellerOption, open_inbox

app = typer.Typer(name="feeds", no_args_is_help=True)

_COLUMNS = (
    *("notified_at", "feed_id", "seller_id", "state", "status"),
    *("processed", "accepted", "rejected", "warnings", "error"),
)
_ISSUE_COLUMNS = ("scope", "message_id", "sku", "rejected", "severity", "code", "message")


@app.command("list")
def list_feeds(
    context: typer.Context,
    seller: SellerOption = None,
    state: Annotated[
        list[FeedState] | None, typer.Option(help="Only this state. Repeatable.")
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """List feeds, newest first, with how many messages each had rejected."""
    feeds = open_inbox(context).feeds.search(seller_id=seller, state=state)
    rows = (feed.as_dict() for feed in feeds)
    nothing = "No feed matches." if seller or state else "No feeds."
    print_records(rows, as_json=as_json, columns=_COLUMNS, if_empty=nothing)


@app.command()
def show(
    context: typer.Context,
    id: Annotated[str, typer.Argument(metavar="ID", help="Amazon's feed id.")],
    seller: SellerOption = None,
    rejected: Annotated[
        bool, typer.Option("--rejected", help="Only the issues that rejected something.")
    ] = False,
    as_json: JsonOption = False,
) -> None:
    """Show a feed's whole result.

    \b
    Example:
      spapi-inbox feeds show 50001 --rejected
    """
    record = open_inbox(context).feeds.find(id, seller_id=seller, rejected=rejected).as_dict()
    if as_json:
        print_record(record, as_json=True)
        return
    issues, _ = record.pop("issues"), record.pop("skus")
    print_record(record, as_json=False)
    if issues:
        print()
        print_records(issues, as_json=False, columns=_ISSUE_COLUMNS)
