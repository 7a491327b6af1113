"""`changes`: print the change log."""

import sys
from collections.abc import Iterator
from typing import Annotated

import typer

from spapi_inbox.admin.changes.page import ChangePage
from spapi_inbox.cli.output import JsonOption, print_note, print_records
from spapi_inbox.cli.scope import open_inbox

_COLUMNS = ("kind", "seller_id", "marketplace_id", "id", "revision", "state")

app = typer.Typer()


@app.command()
def changes(
    context: typer.Context,
    after: Annotated[
        str | None,
        typer.Option(metavar="CURSOR", help="Where to go on. Default: begin with every record."),
    ] = None,
    follow: Annotated[bool, typer.Option("--follow", help="Wait for more, until Ctrl-C.")] = False,
    as_json: JsonOption = False,
) -> None:
    """Print what changed after a cursor, with no gap.

    With --json, a row has the record as it is now and the cursor that resumes after it. A null
    record means: drop it or, for a `seller`, the whole seller. The last cursor goes to standard
    error.
    """
    inbox = open_inbox(context)
    try:
        for page in inbox.change_pages(after, follow=follow):
            _print(page, as_json)
            after = page.cursor
    except KeyboardInterrupt:
        if not follow:
            raise
    if after:
        print_note(f"Go on with --after {after}")


def _print(page: ChangePage, as_json: bool) -> None:
    if as_json:
        sys.stdout.writelines(f"{change.as_json()}\n" for change in page.items)
    else:
        print_records(_rows(page), as_json=False, columns=_COLUMNS, if_empty="")
    sys.stdout.flush()


def _rows(page: ChangePage) -> Iterator[dict[str, object]]:
    for change in page.items:
        of_seller = change.seller.status if change.seller else "dropped"
        yield vars(change) | {"state": change.copy.flat.state if change.copy else of_seller}
