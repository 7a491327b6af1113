"""Listings for people and for other tools: flat rows, JSON Lines and CSV, a line at a time."""

import csv
import io
import json
import re
import shutil
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import Any
from uuid import uuid4

from spapi_inbox.admin.records import Listing
from spapi_inbox.domain.marketplaces import MARKETPLACES
from spapi_inbox.events import ListingChanged
from spapi_inbox.kinds.listings import listing
from spapi_inbox.runtime import shapes
from spapi_inbox.runtime.errors import Problem

BYTE_ORDER_MARK = "\ufeff"  # without it, Excel reads the file in a local code page
COLUMNS = (
    *("marketplace", "seller_id", "marketplace_id", "sku", "asin", "title", "state"),
    *("buyable", "suppressed", "price", "currency", "quantity", "issues"),
    *("dirty", "pending", "failed", "last_error"),
    *("generation", "applied_generation", "revision", "read_at", "changed_at"),
)
# Also behind blanks, and in the full-width forms that some spreadsheets accept. A cell that only
# looks guarded is guarded too, so that dropping one apostrophe always gives back the text.
_FORMULA = re.compile(r"'*(?:[\t\r\n]|\s*[=+\-@\uff1d\uff0b\uff0d\uff20])")


def flat_row(found: Listing) -> dict[str, Any]:
    """A listing for people: the gist of Amazon's document in place of the whole."""
    item = found.item or {}
    price, currency = listing.price(item)
    issues = (
        f"{issue.get('severity')} {issue.get('code')}: {issue.get('message')}"
        for issue in listing.issues(item)
    )
    values = found.as_dict() | {
        "marketplace": MARKETPLACES[found.marketplace_id].country,
        "title": shapes.text(listing.summary(item).get("itemName")),
        "price": price,
        "currency": currency,
        "quantity": listing.quantity(item),
        "issues": " | ".join(issues) or None,
    }
    return {column: values[column] for column in COLUMNS}


def change_in_words(change: ListingChanged) -> str | None:
    """The figures and issue codes behind a change's names."""
    before = dict(change.before or ())
    words = [
        f"{name} {before[name]} -> {value}"
        for name, value in change.after
        if name in ("price", "quantity") and value is not None and before.get(name, value) != value
    ]
    words += [f"raised {issue.severity} {issue.code}" for issue in change.issues_raised]
    words += [f"cleared {issue.severity} {issue.code}" for issue in change.issues_cleared]
    return ", ".join(words) or None


def jsonl_lines(listings: Iterable[Listing]) -> Iterator[str]:
    for found in listings:
        yield json.dumps(found.as_dict(), separators=(",", ":")) + "\n"


def csv_lines(listings: Iterable[Listing]) -> Iterator[str]:
    line = io.StringIO(newline="")
    line.write(BYTE_ORDER_MARK)
    writer = csv.writer(line)
    rows = ([_cell(value) for value in flat_row(found).values()] for found in listings)
    for row in chain([list(COLUMNS)], rows):
        writer.writerow(row)
        yield line.getvalue()
        line.seek(0)
        line.truncate()


def save(lines: Iterable[str], path: Path) -> None:
    """A file appears whole or not at all, so an export that fails leaves the last one."""
    try:
        if path.exists() and not path.is_file():  # a pipe or a device
            _write(lines, path)
            return
        target = path.resolve()
        draft = target.with_name(f".{uuid4().hex}.partial")
        try:
            _write(lines, draft)
            if target.exists():
                shutil.copymode(target, draft)
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise Problem(f"{path} can't be written: {error.strerror}.") from None


def _write(lines: Iterable[str], path: Path) -> None:
    with path.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file:
        file.writelines(lines)


def _cell(value: object) -> str:
    if isinstance(value, str):
        return f"'{value}" if _FORMULA.match(value) else value
    return "" if value is None else json.dumps(value)
