"""`listings`: get, list and history. Its other commands have modules of their own."""

from itertools import islice
from typing import Annotated

import typer

from spapi_inbox.admin.listings.export import (
    change_in_words,
    flat_row,
)
from spapi_inbox.admin.python_api import Inbox
from spapi_inbox.admin.records import Listing
from spapi_inbox.cli import listing_filters as by
from spapi_inbox.cli import listings_export, listings_refresh
from spapi_inbox.cli.options import count_option
from spapi_inbox.cli.output import (
    JsonOption,
    print_record,
    print_records,
)
from spapi_inbox.cli.scope import (
    MarketplaceOption,
    SellerOption,
    SkuOption,
    open_inbox,
)
from spapi_inbox.domain.marketplaces import MARKETPLACES

LimitOption = Annotated[int | None, count_option(1, "Stop after this many.")]

_COLUMNS = (
    *("seller_id", "marketplace", "sku", "asin", "state", "buyable", "dirty", "pending"),
    *("read_at", "last_error"),
)
_HISTORY_COLUMNS = ("changed_at", "seller_id", "marketplace", "revision", "changes", "detail")


app = typer.Typer(name="listings", no_args_is_help=True)
app.add_typer(listings_refresh.app)
app.add_typer(listings_export.app)


@app.command()
def get(
    context: typer.Context,
    sku_argument: by.SkuArgument = None,
    sku: SkuOption = None,
    seller_id: SellerOption = None,
    marketplace: MarketplaceOption = None,
    as_json: JsonOption = False,
) -> None:
    """Show a listing, or each that has this SKU. --json includes Amazon's whole document.

    \b
    Example:
      spapi-inbox listings get 'LAMP 01/red' --marketplace US --json
    """
    _, matches = _find(context)
    for number, found in enumerate(matches):
        if number and not as_json:
            print()
        print_record(found.as_dict() if as_json else flat_row(found), as_json=as_json)


@app.command("list")
def list_(
    context: typer.Context,
    seller_id: SellerOption = None,
    marketplace: MarketplaceOption = None,
    sku: SkuOption = None,
    asin: by.AsinOption = None,
    state: by.StateOption = None,
    severity: by.SeverityOption = None,
    not_buyable: by.NotBuyableOption = False,
    suppressed: by.SuppressedOption = False,
    dirty: by.DirtyOption = False,
    failed: by.FailedOption = False,
    limit: LimitOption = None,
    as_json: JsonOption = False,
) -> None:
    """List the listings that match every filter.

    \b
    Example:
      spapi-inbox listings list --not-buyable --marketplace DE
    """
    listings = islice(open_inbox(context).listings(**by.chosen_filters(context)), limit)
    rows = (found.as_dict() if as_json else flat_row(found) for found in listings)
    print_records(rows, as_json=as_json, columns=_COLUMNS, if_empty="No listing matches.")


@app.command()
def history(
    context: typer.Context,
    sku_argument: by.SkuArgument = None,
    sku: SkuOption = None,
    seller_id: SellerOption = None,
    marketplace: MarketplaceOption = None,
    limit: LimitOption = None,
    as_json: JsonOption = False,
) -> None:
    """Show a listing's published changes, newest first.

    They are kept for history_retention_days. A seller's first import is not a change.

    \b
    Example:
      spapi-inbox listings history LAMP-01 --limit 10
    """
    inbox, matches = _find(context)
    changes = islice((change for found in matches for change in inbox.history(found)), limit)
    rows = (
        change.model_dump(mode="json")
        | {"marketplace": MARKETPLACES[change.marketplace_id].country}
        | ({} if as_json else {"detail": change_in_words(change)})
        for change in changes
    )
    nothing = f"No change in the last {inbox.history_retention_days} days."
    print_records(rows, as_json=as_json, columns=_HISTORY_COLUMNS, if_empty=nothing)


def _find(context: typer.Context) -> tuple[Inbox, list[Listing]]:
    """The listings that have the command's SKU. If there is none, say why."""
    filters = by.chosen_filters(context)
    if "sku" not in filters:
        context.fail("Missing argument 'SKU'.")
    inbox = open_inbox(context)
    return inbox, inbox.find_listings(**filters)
