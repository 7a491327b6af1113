"""`listings export`."""

import sys
from collections.abc import Iterable
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from spapi_inbox.admin.display import printable
from spapi_inbox.admin.listings.export import (
    csv_lines,
    jsonl_lines,
    save,
)
from spapi_inbox.admin.records import Listing
from spapi_inbox.cli import listing_filters as by
from spapi_inbox.cli.output import (
    print_note,
    with_progress,
)
from spapi_inbox.cli.scope import (
    MarketplaceOption,
    SellerOption,
    open_inbox,
)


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


app = typer.Typer()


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
    """The format to write. A file name whose extension means another format is refused."""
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
