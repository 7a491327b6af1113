"""`export`, for any kind of record."""

import sys
from collections.abc import Iterable
from enum import StrEnum
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer

from spapi_inbox.admin.display import printable
from spapi_inbox.admin.queries.excel import write_workbook
from spapi_inbox.admin.queries.export import csv_lines, jsonl_lines, save, write_lines
from spapi_inbox.admin.queries.found import Found
from spapi_inbox.admin.queries.spec import QuerySpec
from spapi_inbox.cli.output import print_note, with_progress
from spapi_inbox.cli.records_filters import chosen, with_filters
from spapi_inbox.cli.scope import open_inbox, open_records


class Format(StrEnum):
    JSONL = "jsonl"
    CSV = "csv"
    XLSX = "xlsx"


_SUFFIXES = {".csv": Format.CSV, ".xlsx": Format.XLSX} | dict.fromkeys(
    (".jsonl", ".ndjson", ".json"), Format.JSONL
)
_OTHER_FORMATS = (
    *(".xls", ".xlsm", ".xlsb", ".ods", ".numbers", ".tsv", ".tab", ".xml"),
    *(".html", ".htm", ".pdf", ".doc", ".docx", ".yaml", ".yml", ".toml", ".md", ".parquet"),
    *(".avro", ".orc", ".arrow", ".feather", ".sql", ".db", ".sqlite", ".sqlite3"),
    *(".gz", ".tgz", ".bz2", ".xz", ".zst", ".zip", ".tar", ".7z"),
)

FormatOption = Annotated[
    Format | None,
    typer.Option("--format", case_sensitive=False, help="Default: the file's suffix, else jsonl."),
]
OutputOption = Annotated[
    Path | None,
    typer.Option("--output", "-o", metavar="F", help="Write this file, not standard output."),
]
_HELP = """Write matching {0} as JSON Lines, CSV or Excel.

JSON Lines has Amazon's whole document, and the others its flat fields. A CSV cell that a
spreadsheet would take for a formula starts with an apostrophe.

\b
Example:
  spapi-inbox {0} export --output {0}.xlsx
"""


def add_export(app: typer.Typer, spec: QuerySpec) -> None:
    @app.command(help=_HELP.format(spec.plural))
    @with_filters(spec)
    def export(
        context: typer.Context,
        format_: FormatOption = None,
        output: OutputOption = None,
        **filters: Any,
    ) -> None:
        format = _export_format(format_, output)
        path = None if str(output) == "-" else output
        on_screen = path is None and sys.stdout.isatty()
        if on_screen and format is Format.XLSX:
            context.fail("A workbook can't be shown on a terminal. Add --output FILE.xlsx.")
        queries = open_records(open_inbox(context), spec)
        records: Iterable[Found] = queries.select(chosen(context, spec, filters)).all()
        if not on_screen:
            records = with_progress(records, "Exporting")
        lines = (csv_lines if format is Format.CSV else jsonl_lines)(spec, records)
        write = partial(write_lines, lines)
        if format is Format.XLSX:
            write = partial(write_workbook, spec, records)
        if path:
            save(write, path)
            print_note(f"Wrote {path}.")
        elif on_screen:
            for line in lines:
                print(printable(line.strip("\ufeff\r\n")))
        else:
            write(sys.stdout.buffer)


def _export_format(asked: Format | None, output: Path | None) -> Format:
    """The format to write. A file name whose extension means another format is refused."""
    suffix = output.suffix.lower() if output else ""
    if suffix in _OTHER_FORMATS:
        raise typer.BadParameter(
            f"Export does not write {suffix} files. Use .csv, .jsonl or .xlsx.",
            param_hint="--output",
        )
    named = _SUFFIXES.get(suffix)
    if asked and named and asked is not named:
        raise typer.BadParameter(f"{suffix} contradicts --format {asked}.", param_hint="--output")
    return asked or named or Format.JSONL
