"""Records as an Excel workbook, in constant memory. Text stays text, whatever it looks like."""

import json
from collections.abc import Iterable
from decimal import Decimal, InvalidOperation
from tempfile import TemporaryDirectory
from typing import Any, BinaryIO

from xlsxwriter import Workbook  # type: ignore[import-untyped]
from xlsxwriter.exceptions import FileCreateError  # type: ignore[import-untyped]

from spapi_inbox.admin.queries.export import columns, flat_row
from spapi_inbox.admin.queries.found import Found
from spapi_inbox.admin.queries.spec import QuerySpec
from spapi_inbox.runtime.errors import Problem

MAX_ROWS = 1_048_575  # below the heading
MAX_CELL_LENGTH = 32_767
MAX_DIGITS = 15  # Excel rounds longer numbers
_INSTEAD = "Narrow the export with filters, or write .csv or .jsonl."


def write_workbook(spec: QuerySpec, records: Iterable[Found], file: BinaryIO) -> None:
    options = {"constant_memory": True, "use_zip64": True}
    try:
        with TemporaryDirectory() as folder, Workbook(file, options | {"tmpdir": folder}) as book:
            _write_sheet(book, spec, records)
    except FileCreateError as error:
        raise error.args[0] from None  # the OSError


def _write_sheet(book: Any, spec: QuerySpec, records: Iterable[Found]) -> None:
    names, money = columns(spec), _money_fields(spec)
    sheet, text = book.add_worksheet(spec.plural), book.add_format({"num_format": "@"})
    sheet.freeze_panes(1, 0)
    sheet.set_column(0, len(names) - 1, 18)
    sheet.write_row(0, 0, names, book.add_format({"bold": True}))
    for row, found in enumerate(records, 1):
        if row > MAX_ROWS:
            raise Problem(f"An Excel sheet holds at most {MAX_ROWS:,} {spec.plural}. {_INSTEAD}")
        for column, (name, value) in enumerate(flat_row(found).items()):
            if value is None:
                continue
            if isinstance(value, bool):
                sheet.write_boolean(row, column, value)
            elif (isinstance(value, int) or name in money) and (
                number := _exact(value)
            ) is not None:
                sheet.write_number(row, column, number)
            elif len(words := _text(value)) > MAX_CELL_LENGTH:
                raise Problem(
                    f"The {name} of {spec.label} {found.work.key.name!r} has more than the "
                    f"{MAX_CELL_LENGTH:,} characters that an Excel cell holds. {_INSTEAD}"
                )
            elif words.startswith("<r>") and words.endswith("</r>"):
                # XlsxWriter would take this for its own markup. In pieces, it is escaped.
                sheet.write_rich_string(row, column, words[0], words[1], words[2:], text)
            else:
                sheet.write_string(row, column, words, text)


def _money_fields(spec: QuerySpec) -> set[str]:
    fields = spec.kind.flat.model_json_schema()["properties"]
    return {
        name
        for name, field in fields.items()
        if any(each.get("format") == "decimal" for each in field.get("anyOf", [field]))
    }


def _exact(value: str | int) -> Decimal | None:
    """The value as a number, if Excel can hold it exactly."""
    try:
        number = Decimal(value)
    except InvalidOperation:
        return None
    fits = number.is_finite() and abs(number.adjusted()) < MAX_DIGITS
    return number if fits and len(number.as_tuple().digits) <= MAX_DIGITS else None


def _text(value: object) -> str:
    text = str(value) if isinstance(value, str) else json.dumps(value)
    return text.encode(errors="backslashreplace").decode()
