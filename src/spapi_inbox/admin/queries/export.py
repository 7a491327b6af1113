"""Records for people and for other tools: flat rows, JSON Lines and CSV, a line at a time."""

import csv
import io
import json
import re
import shutil
from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import Any, BinaryIO
from uuid import uuid4

from spapi_inbox.admin.queries.found import Found, Freshness
from spapi_inbox.admin.queries.spec import QuerySpec
from spapi_inbox.domain.marketplaces import MARKETPLACES
from spapi_inbox.runtime.errors import Problem

BYTE_ORDER_MARK = "\ufeff"  # without it, Excel reads the file in a local code page
# Also behind blanks, and in the full-width forms that some spreadsheets accept. A cell that only
# looks guarded is guarded too, so that dropping one apostrophe always gives back the text.
_FORMULA = re.compile(r"'*(?:[\t\r\n]|\s*[=+\-@\uff1d\uff0b\uff0d\uff20])")


def columns(spec: QuerySpec) -> tuple[str, ...]:
    everything = ("marketplace", *spec.kind.flat.model_fields, *Freshness.model_fields)
    return spec.export_columns or everything


def flat_row(found: Found) -> dict[str, Any]:
    """A record for people: no document, and each list as words."""
    values = found.fields()
    values["marketplace"] = country(values["marketplace_id"])
    for name in found.spec.kind.flat.child_lists:
        words = found.spec.entry_words.get(name, json.dumps)
        values[name] = " | ".join(map(words, values[name])) or None
    return {column: values[column] for column in columns(found.spec)}


def country(marketplace_id: str | None) -> str | None:
    known = MARKETPLACES.get(marketplace_id or "")
    return known.country if known else marketplace_id


def jsonl_lines(spec: QuerySpec, records: Iterable[Found]) -> Iterator[str]:
    return (found.as_json() + "\n" for found in records)


def csv_lines(spec: QuerySpec, records: Iterable[Found]) -> Iterator[str]:
    line = io.StringIO(newline="")
    line.write(BYTE_ORDER_MARK)
    writer = csv.writer(line)
    rows = ([_cell(value) for value in flat_row(found).values()] for found in records)
    for row in chain([list(columns(spec))], rows):
        writer.writerow(row)
        yield line.getvalue()
        line.seek(0)
        line.truncate()


def write_lines(lines: Iterable[str], file: BinaryIO) -> None:
    file.writelines(line.encode(errors="backslashreplace") for line in lines)


def save(write: Callable[[BinaryIO], None], path: Path) -> None:
    """A file appears whole or not at all, so an export that fails leaves the last one."""
    try:
        if path.exists() and not path.is_file():  # a pipe or a device
            with path.open("wb") as file:
                write(file)
            return
        target = path.resolve()
        draft = target.with_name(f".{uuid4().hex}.partial")
        try:
            with draft.open("wb") as file:
                write(file)
            if target.exists():
                shutil.copymode(target, draft)
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise Problem(f"{path} can't be written: {error.strerror}.") from None


def _cell(value: object) -> str:
    if isinstance(value, str):
        return f"'{value}" if _FORMULA.match(value) else value
    if isinstance(value, int):
        return str(value).lower()
    return "" if value is None else json.dumps(value)
