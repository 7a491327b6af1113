"""`dlq`: what could not be ingested, delivered or published."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated

import typer

from spapi_inbox.admin.filters import AnyOf
from spapi_inbox.admin.triage.dead_letters import MAX_EXAMINED, DeadLetters, LetterSearch, Source
from spapi_inbox.cli.options import count_option
from spapi_inbox.cli.output import (
    DryRunOption,
    JsonOption,
    YesOption,
    confirm_bulk,
    print_note,
    print_records,
    report_bulk,
)
from spapi_inbox.cli.scope import SellerOption, open_inbox
from spapi_inbox.runtime.telemetry import log

app = typer.Typer(name="dlq", no_args_is_help=True)


Ids = Annotated[list[str] | None, typer.Argument(metavar="ID", help="From `dlq list`.")]
SourceOption = Annotated[
    list[Source] | None,
    typer.Option("--source", help="Only this source. Repeatable."),
]
Look = Annotated[int, count_option(1, "Look at this many in each source.")]

_COLUMNS = ("source", "id", "sent_at", "type", "seller_id", "junk", "reason")


@app.command("list")
def list_letters(
    context: typer.Context,
    seller: SellerOption = None,
    source: SourceOption = None,
    look: Look = MAX_EXAMINED,
    as_json: JsonOption = False,
) -> None:
    """List dead letters, with why each was refused. They stay where they are.

    Junk is what ingest would refuse again. Bodies are never printed: they can hold secrets.
    """
    search = _search(open_inbox(context).dead_letters, None, seller, source, look)
    rows = (letter.as_dict() for letter in search.letters)
    print_records(rows, as_json=as_json, columns=_COLUMNS, if_empty="No dead letters.")


@app.command()
def redrive(
    context: typer.Context,
    ids: Ids = None,
    seller: SellerOption = None,
    source: SourceOption = None,
    look: Look = MAX_EXAMINED,
    dry_run: DryRunOption = False,
    yes: YesOption = False,
    as_json: JsonOption = False,
) -> None:
    """Send dead letters on their way again.

    Messages go to the queue, and unpublished events to the bus. Safe to interrupt and to repeat.
    Junk stays, because it would only come back.

    \b
    Example:
      spapi-inbox dlq redrive --yes
    """
    dead_letters = open_inbox(context).dead_letters
    search = _search(dead_letters, ids, seller, source, look)
    chosen = search.redrivable
    if junk := len(search.letters) - len(chosen):
        print_note(
            f"Leaving {junk:,} that ingest would refuse again. `spapi-inbox dlq list` says why, "
            "and `spapi-inbox dlq drop` deletes them."
        )
    if confirm_bulk("redrive", len(chosen), "dead letter", dry_run=dry_run, yes=yes or bool(ids)):
        with _log_as_notes():
            results = dead_letters.redrive(search)
        report_bulk("Redrove", [each.as_dict() for each in results], len(chosen), as_json=as_json)


@app.command()
def drop(
    context: typer.Context,
    ids: Ids = None,
    source: SourceOption = None,
    look: Look = MAX_EXAMINED,
    dry_run: DryRunOption = False,
    yes: YesOption = False,
    as_json: JsonOption = False,
) -> None:
    """Delete junk for good, or the dead letters with these ids.

    Without ids it never deletes anything that could be redriven.

    \b
    Example:
      spapi-inbox dlq drop --yes
    """
    dead_letters = open_inbox(context).dead_letters
    search = _search(dead_letters, ids, None, source, look)
    chosen = search.droppable
    noun = "dead letter" if ids else "junk message"
    if confirm_bulk("drop", len(chosen), noun, dry_run=dry_run, yes=yes or bool(ids)):
        results = dead_letters.drop(search)
        report_bulk("Dropped", [each.as_dict() for each in results], len(chosen), as_json=as_json)


def _search(
    dead_letters: DeadLetters, ids: AnyOf, seller: AnyOf, source: AnyOf, look: int
) -> LetterSearch:
    def warn(full: Source) -> None:
        print_note(f"Looked at {look:,} in {full}, which may hold more. Raise --look for more.")

    return dead_letters.search(
        ids or None, seller_id=seller, source=source or None, look=look, on_truncated=warn
    )


class _Notes(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        cause = record.exc_info[1] if record.exc_info else getattr(record, "codes", "")
        print_note(f"{record.getMessage()}: {cause}")


@contextmanager
def _log_as_notes() -> Iterator[None]:
    """Only the publisher's log says why an event failed. Show each cause as one line."""
    log.addHandler(handler := _Notes(logging.WARNING))
    try:
        yield
    finally:
        log.removeHandler(handler)
