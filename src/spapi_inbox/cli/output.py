"""What commands print and ask. Results go to standard output, all else to standard error.

Text from Amazon or a user is never markup, and never reaches a terminal as a control sequence.
"""

import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain, islice
from typing import Annotated, Any, TypeVar
from unicodedata import combining, east_asian_width

import typer

from spapi_inbox.admin.display import printable
from spapi_inbox.runtime import exact_json
from spapi_inbox.runtime.errors import Problem

JsonOption = Annotated[bool, typer.Option("--json", help="Print JSON; a list as JSON Lines.")]
DryRunOption = Annotated[bool, typer.Option("--dry-run", help="Say what would be done, and stop.")]
YesOption = Annotated[bool, typer.Option("--yes", "-y", help="Don't ask for confirmation.")]

Record = Mapping[str, Any]
T = TypeVar("T")

_ROWS_MEASURED = 200  # A later cell that is wider pushes its own row out of line.


def print_note(message: str) -> None:
    print(printable(message), file=sys.stderr)


def print_error(message: str) -> None:
    print_note(f"Error: {message}")


def print_record(record: Record, *, as_json: bool) -> None:
    """One record: a JSON object, or a line for each field."""
    if as_json:
        print(printable(exact_json.dumps(dict(record))))
        return
    width = max(map(_width, record), default=0)
    for key, value in record.items():
        print(_line([printable(key), _cell(value)], [width, 0]))


def print_records(
    records: Iterable[Record],
    *,
    as_json: bool,
    columns: Sequence[str],
    if_empty: str = "Nothing found.",
) -> None:
    """Stream records: whole as JSON Lines, or their `columns` as a table that cuts nothing."""
    if as_json:
        for record in records:
            print_record(record, as_json=True)
        return
    rows = ([_cell(record.get(column)) for column in columns] for record in records)
    measured = [[column.upper() for column in columns], *islice(rows, _ROWS_MEASURED)]
    if len(measured) == 1:
        if if_empty:
            print_note(if_empty)
        return
    widths = [max(map(_width, cells)) for cells in zip(*measured, strict=True)]
    for row in chain(measured, rows):
        print(_line(row, widths))


def with_progress(items: Iterable[T], description: str, total: int | None = None) -> Iterator[T]:
    """The same items, with a bar while they are taken if standard error is a terminal."""
    if not sys.stderr.isatty():
        yield from items
        return

    # Imported here, because `--help` and `explain` use this module and rich is slow to import.
    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn

    label = TextColumn("{task.description}", markup=False)
    columns = (label, BarColumn(), MofNCompleteColumn())
    with Progress(*columns, console=Console(stderr=True), redirect_stdout=False) as progress:
        yield from progress.track(items, total=total, description=printable(description))


def read_secret(name: str) -> str:
    """From a hidden prompt on a terminal, else the next line of standard input."""
    try:
        if sys.stdin.isatty():
            secret = str(typer.prompt(name, hide_input=True, err=True))
        else:
            secret = sys.stdin.readline()
        secret.encode()  # In some locales, bytes that are not text get this far.
    except UnicodeError:
        raise Problem(f"{name} is not UTF-8 text. Save its file as UTF-8.") from None
    secret = secret.removeprefix("\ufeff").strip()
    if not secret:
        raise Problem(f"{name} is missing. Give it as one line on standard input.")
    return secret


def confirm_bulk(action: str, count: int, noun: str, *, dry_run: bool, yes: bool) -> bool:
    """Whether to go on, as in `confirm_bulk("drop", 3, "hold", ...)`. A refusal exits with 1."""
    plan = f"{action} {count:,} {noun}{'' if count == 1 else 's'}"
    if count == 0 or dry_run:
        print_note(f"Would {plan}." if count else f"Nothing to {action}.")
        return False
    if yes:
        return True
    if not sys.stdin.isatty():
        raise Problem(f"This would {plan}, and there is no terminal to ask on. Add --yes.")
    return bool(typer.confirm(printable(f"This will {plan}. Go on?"), abort=True, err=True))


def report_bulk(verb: str, results: Sequence[Record], asked: int, *, as_json: bool) -> None:
    """How a bulk action went. A result with a `reason` was not done, and that exits with 1."""
    undone = [result for result in results if result["reason"]]
    columns = list(results[0]) if results else []
    print_records(results if as_json else undone, as_json=as_json, columns=columns, if_empty="")
    done = len(results) - len(undone)
    if undone or done < asked:
        raise Problem(f"{verb} {done:,} of {asked:,}. The rest are as they were.")
    print_note(f"{verb} {done:,}.")


def _cell(value: object) -> str:
    if isinstance(value, list | tuple):
        return ", ".join(map(_cell, value)) or "-"
    if isinstance(value, bool):
        return "yes" if value else "no"
    if value is None:
        return "-"
    return printable(exact_json.dumps(value) if isinstance(value, dict) else str(value))


def _width(text: str) -> int:
    if text.isascii():
        return len(text)
    return sum(2 if east_asian_width(char) in "WF" else 1 for char in text if not combining(char))


def _line(cells: Sequence[str], widths: Sequence[int]) -> str:
    padded = [cell + " " * (widths[at] - _width(cell)) for at, cell in enumerate(cells[:-1])]
    return "  ".join([*padded, cells[-1]])
