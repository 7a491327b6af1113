"""`listings refresh` and `confirm-deleted`: have listings read again."""

from typing import Any

import typer

from spapi_inbox.admin.listings.selection import LISTING_QUERIES
from spapi_inbox.cli.output import (
    DryRunOption,
    JsonOption,
    YesOption,
    confirm_bulk,
    print_note,
    print_record,
)
from spapi_inbox.cli.records_filters import chosen, with_filters
from spapi_inbox.cli.scope import (
    SellerOption,
    open_inbox,
    warn_of_stopped_sellers,
)

app = typer.Typer()


@app.command()
@with_filters(LISTING_QUERIES, argument=True)
def refresh(
    context: typer.Context,
    dry_run: DryRunOption = False,
    yes: YesOption = False,
    as_json: JsonOption = False,
    **options: Any,
) -> None:
    """Have listings read from Amazon now.

    Give one SKU, even a new one, or filters.

    \b
    Examples:
      spapi-inbox listings refresh LAMP-01
      spapi-inbox listings refresh --failed --yes
    """
    inbox, filters = open_inbox(context), chosen(context, LISTING_QUERIES, options)
    matched, marked = inbox.refresh(dry_run=True, **filters), 0
    if confirm_bulk("refresh", matched, "listing", dry_run=dry_run, yes=yes or "sku" in filters):
        marked = inbox.refresh(**filters)
        warn_of_stopped_sellers(inbox, filters.get("seller_id"))
        print_note(
            f"Marked {marked:,}. Until read, they show in `spapi-inbox listings list --dirty`."
        )
    if as_json:
        print_record({"matched": matched, "marked": marked}, as_json=True)


@app.command()
def confirm_deleted(
    context: typer.Context,
    seller_id: SellerOption = None,
    dry_run: DryRunOption = False,
    yes: YesOption = False,
    as_json: JsonOption = False,
) -> None:
    """Agree that a wave of missing listings is really gone.

    Each is read again, and becomes deleted only if Amazon still lacks it. Its last copy is kept.

    \b
    Examples:
      spapi-inbox listings list --seller A1EXAMPLE --state missing
      spapi-inbox listings confirm-deleted --seller A1EXAMPLE --yes
    """
    inbox = open_inbox(context)
    missing = inbox.count_missing(seller_id)
    matched, marked = missing.count, 0
    if confirm_bulk("confirm as deleted", matched, "missing listing", dry_run=dry_run, yes=yes):
        marked = inbox.confirm_deleted(seller_id, missing_before=missing.counted_at)
        warn_of_stopped_sellers(inbox, seller_id)
        print_note(
            f"Confirmed {marked:,}. Follow them with `spapi-inbox listings list --state missing`."
        )
    if as_json:
        print_record({"matched": matched, "marked": marked}, as_json=True)
