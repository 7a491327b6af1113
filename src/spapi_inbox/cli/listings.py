"""`listings`: ask the copy questions, and have parts of it read again."""

import sys
from collections.abc import Iterable
from datetime import UTC, datetime
from enum import StrEnum
from itertools import islice
from pathlib import Path
from typing import Annotated

import typer

from spapi_inbox.admin.filters import several
from spapi_inbox.admin.listings.export import (
    change_in_words,
    csv_lines,
    flat_row,
    jsonl_lines,
    save,
)
from spapi_inbox.admin.listings.selection import Filters
from spapi_inbox.admin.python_api import Inbox
from spapi_inbox.admin.records import Listing
from spapi_inbox.cli import listing_filters as by
from spapi_inbox.cli.options import connect, count_option
from spapi_inbox.cli.output import (
    DryRunOption,
    JsonOption,
    YesOption,
    confirm_bulk,
    print_note,
    print_record,
    print_records,
    printable,
    with_progress,
)
from spapi_inbox.cli.scope import (
    MarketplaceOption,
    SellerOption,
    SkuOption,
    open_inbox,
    warn_of_stopped_sellers,
)
from spapi_inbox.domain.marketplaces import MARKETPLACES
from spapi_inbox.runtime.errors import Problem

LimitOption = Annotated[int | None, count_option(1, "Stop after this many.")]

_COLUMNS = (
    *("seller_id", "marketplace", "sku", "asin", "state", "buyable", "dirty", "pending"),
    *("read_at", "last_error"),
)
_HISTORY_COLUMNS = ("changed_at", "seller_id", "marketplace", "revision", "changes", "detail")


class Format(StrEnum):
    JSONL = "jsonl"
    CSV = "csv"


_SUFFIXES = {".csv": Format.CSV} | dict.fromkeys((".jsonl", ".ndjson", ".json"), Format.JSONL)
_OTHER_FORMATS = (
    *(".xlsx", ".xls", ".xlsm", ".xlsb", ".ods", ".numbers", ".tsv", ".tab", ".xml"),
    *(".html", ".htm", ".pdf", ".doc", ".docx", ".yaml", ".yml", ".toml", ".md", ".parquet"),
    *(".avro", ".orc", ".arrow", ".feather", ".sql", ".db", ".sqlite", ".sqlite3"),
    *(".gz", ".tgz", ".bz2", ".xz", ".zst", ".zip", ".tar", ".7z"),
)


app = typer.Typer(name="listings", no_args_is_help=True)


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


@app.command()
def refresh(
    context: typer.Context,
    sku_argument: by.SkuArgument = None,
    sku: SkuOption = None,
    seller_id: SellerOption = None,
    marketplace: MarketplaceOption = None,
    asin: by.AsinOption = None,
    state: by.StateOption = None,
    severity: by.SeverityOption = None,
    not_buyable: by.NotBuyableOption = False,
    suppressed: by.SuppressedOption = False,
    dirty: by.DirtyOption = False,
    failed: by.FailedOption = False,
    dry_run: DryRunOption = False,
    yes: YesOption = False,
    as_json: JsonOption = False,
) -> None:
    """Have listings read from Amazon now.

    Give one SKU, even a new one, or filters.

    \b
    Examples:
      spapi-inbox listings refresh LAMP-01
      spapi-inbox listings refresh --failed --yes
    """
    inbox, filters = open_inbox(context), by.chosen_filters(context)
    matched, marked = inbox.refresh(dry_run=True, **filters), 0
    if confirm_bulk("refresh", matched, "listing", dry_run=dry_run, yes=yes or "sku" in filters):
        marked = inbox.refresh(**filters)
        warn_of_stopped_sellers(inbox, seller_id)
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
    services = connect(context).services
    inbox = Inbox(services)
    counted_at = datetime.fromtimestamp(services.clock.now(), UTC)  # a prompt can wait for hours
    matched, marked = inbox.refresh(dry_run=True, seller_id=seller_id, state="missing"), 0
    if confirm_bulk("confirm as deleted", matched, "missing listing", dry_run=dry_run, yes=yes):
        marked = inbox.confirm_deleted(seller_id, missing_before=counted_at)
        warn_of_stopped_sellers(inbox, seller_id)
        print_note(
            f"Confirmed {marked:,}. Follow them with `spapi-inbox listings list --state missing`."
        )
    if as_json:
        print_record({"matched": matched, "marked": marked}, as_json=True)


@app.command()
def export(
    context: typer.Context,
    format_: Annotated[
        Format | None,
        typer.Option("--format", case_sensitive=False, help="Default: csv for F.csv, else jsonl."),
    ] = None,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", metavar="F", help="Write this file, not standard output."),
    ] = None,
    seller_id: SellerOption = None,
    marketplace: MarketplaceOption = None,
    asin: by.AsinOption = None,
    state: by.StateOption = None,
    severity: by.SeverityOption = None,
    not_buyable: by.NotBuyableOption = False,
    suppressed: by.SuppressedOption = False,
    dirty: by.DirtyOption = False,
    failed: by.FailedOption = False,
) -> None:
    """Write the listings that match as JSON Lines or CSV.

    JSON Lines has Amazon's whole document, and CSV its gist. A CSV cell that a spreadsheet would
    take for a formula starts with an apostrophe.

    \b
    Example:
      spapi-inbox listings export --format csv --output listings.csv
    """
    as_csv = _export_format(format_, output) is Format.CSV
    listings: Iterable[Listing] = open_inbox(context).listings(**by.chosen_filters(context))
    if output or not sys.stdout.isatty():
        listings = with_progress(listings, "Exporting")
    lines = csv_lines(listings) if as_csv else jsonl_lines(listings)
    if output and str(output) != "-":
        save(lines, output)
        print_note(f"Wrote {output}.")
    elif sys.stdout.isatty():
        for line in lines:
            print(printable(line.strip("\ufeff\r\n")))
    else:
        sys.stdout.buffer.writelines(line.encode(errors="backslashreplace") for line in lines)


def _export_format(asked: Format | None, output: Path | None) -> Format:
    """A file's name must not promise another format than the file holds."""
    suffix = output.suffix.lower() if output else ""
    if suffix in _OTHER_FORMATS:
        hint = " Excel opens .csv." if suffix.startswith(".xls") else ""
        raise typer.BadParameter(
            f"Export does not write {suffix} files. Use .csv or .jsonl.{hint}",
            param_hint="--output",
        )
    named = _SUFFIXES.get(suffix)
    if asked and named and asked is not named:
        raise typer.BadParameter(f"{suffix} contradicts --format {asked}.", param_hint="--output")
    return asked or named or Format.JSONL


def _find(context: typer.Context) -> "tuple[Inbox, list[Listing]]":
    """The listings that have the command's SKU. If there is none, say why."""
    filters = by.chosen_filters(context)
    if "sku" not in filters:
        context.fail("Missing argument 'SKU'.")
    inbox, skus = open_inbox(context), several(filters["sku"])
    return inbox, [found for sku in skus for found in _with_sku(inbox, sku, filters)]


def _with_sku(inbox: "Inbox", sku: str, others: "Filters") -> "list[Listing]":
    filters = others | {"sku": sku}
    # Asked first, so that a read that lands between the two questions is seen by the second.
    unread = list(inbox.listings(**(filters | {"dirty": True})))
    if matches := list(inbox.listings(**filters)):
        return matches
    if unread:
        error = next((f" Last error: {each.last_error}" for each in unread if each.last_error), "")
        raise Problem(f"SKU {sku!r} is not read yet. Its first read is pending.{error}")
    raise Problem(
        f"SKU {sku!r} was not found. Case and spaces count. "
        "`spapi-inbox listings refresh` asks Amazon for it."
    )
