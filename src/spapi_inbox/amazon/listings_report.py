"""The SKUs in the text of an all-listings report. Raises ValueError rather than misread one."""

import csv
import re
from collections.abc import Iterator
from itertools import chain

LISTING_ID = re.compile(r"[0-9A-Z]{6,}")
NUMBER_OR_BLANK = re.compile(r"[0-9., ]*")


def read_skus(lines: Iterator[str]) -> list[str]:
    rows = _rows(lines)
    header = next(rows, [])
    column = _sku_column(header)
    cells = (
        row[column] if len(row) == len(header) else _find_sku(row, column, len(header))
        for row in _rejoined(rows, column)
    )
    skus = list(dict.fromkeys(filter(None, cells)))
    # A stray byte in a title does no harm. In a SKU it means that the charset is wrong.
    if any("\N{REPLACEMENT CHARACTER}" in sku for sku in skus):
        raise ValueError("a SKU has bytes from outside that charset")
    return skus


def _rows(lines: Iterator[str]) -> Iterator[list[str]]:
    """Quotes are syntax only if the header has them. Otherwise a SKU may start with one."""
    header = next(lines, "")
    lines = chain([header], lines)
    if header.startswith('"'):
        return csv.reader(lines, delimiter="\t", strict=True)
    unbroken = (line.rstrip("\r\n").replace("\r", " ").replace("\n", " ") for line in lines)
    return csv.reader(unbroken, delimiter="\t", quoting=csv.QUOTE_NONE)


def _sku_column(header: list[str]) -> int:
    """Headers are localised (seller-sku, Händler-SKU, 出品者SKU), but each has the word SKU."""
    names = [name.strip().lower() for name in header]
    if "seller-sku" in names:
        return names.index("seller-sku")
    candidates = {name for name in names if "sku" in name and "fnsku" not in name}
    if len(candidates) != 1:
        seen = ", ".join(header)[:100] or "nothing"
        raise ValueError(f"it has no single SKU column. Its header has: {seen}")
    return names.index(candidates.pop())


def _rejoined(rows: Iterator[list[str]], column: int) -> Iterator[list[str]]:
    """A row that ends before its SKU has a line break in its text, and goes on in the next."""
    start: list[str] = []
    for cells in rows:
        if not any(cells):
            continue
        row = start[:-1] + cells
        start = row if len(row) <= column else []
        if not start:
            yield row
    if start:
        raise ValueError("its last row ends before the SKU column")


def _find_sku(row: list[str], column: int, width: int) -> str:
    """The SKU of a row that is not as wide as the header.

    Each tab in a title or description moves the SKU one cell to the right, and a tab in a later
    cell does not. So it is known by its neighbours: the listing id, then the price and quantity.
    """
    if column == 0:
        return row[0]
    places = range(column, column + max(len(row) - width, 0) + 1)
    found = [
        row[place]
        for place in places
        if row[place]
        and LISTING_ID.fullmatch(row[place - 1])
        and all(map(NUMBER_OR_BLANK.fullmatch, row[place + 1 : place + 3]))
    ]
    if len(found) != 1:
        raise ValueError(f"a row has {len(row)} cells for {width} columns, and its SKU is unclear")
    return found[0]
