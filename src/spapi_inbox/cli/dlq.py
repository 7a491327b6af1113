"""`dlq`: what could not be ingested, delivered or published."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from enum import StrEnum
from functools import partial
from typing import TYPE_CHECKING, Annotated

import typer

from spapi_inbox.admin.filters import AnyOf, matches, several
from spapi_inbox.cli.options import connect, count_option
from spapi_inbox.cli.output import (
    DryRunOption,
    JsonOption,
    YesOption,
    confirm_bulk,
    print_note,
    print_records,
    report_bulk,
)
from spapi_inbox.cli.scope import SellerOption
from spapi_inbox.runtime.errors import Problem
from spapi_inbox.runtime.telemetry import log

if TYPE_CHECKING:
    from spapi_inbox.admin.triage.dlq import Handled, Letter
    from spapi_inbox.wiring.services import Services

app = typer.Typer(
    name="dlq",
    help="List and redrive dead letters and unpublished events.",
    no_args_is_help=True,
)


class SourceName(StrEnum):
    DLQ = "dlq"
    RULE_DLQ = "rule-dlq"
    UNPUBLISHED = "unpublished"


Ids = Annotated[list[str] | None, typer.Argument(metavar="ID", help="From `dlq list`.")]
From = Annotated[
    list[SourceName] | None,
    typer.Option("--source", help="Only this source. Repeatable."),
]
Look = Annotated[int, count_option(1, "Look at this many in each source.")]

LOOK = 1000
_COLUMNS = ("source", "id", "sent_at", "type", "seller_id", "junk", "reason")


@app.command("list")
def list_letters(
    context: typer.Context,
    seller: SellerOption = None,
    source: From = None,
    look: Look = LOOK,
    as_json: JsonOption = False,
) -> None:
    """List dead letters, with why each was refused. They stay where they are.

    Junk is what ingest would refuse again. Bodies are never printed: they can hold secrets.
    """
    letters = _choose(connect(context).services, None, seller, source, look)
    rows = map(asdict, letters)
    print_records(rows, as_json=as_json, columns=_COLUMNS, if_empty="No dead letters.")


@app.command()
def redrive(
    context: typer.Context,
    ids: Ids = None,
    seller: SellerOption = None,
    source: From = None,
    look: Look = LOOK,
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
    from spapi_inbox.admin.triage import dlq

    services = connect(context).services
    letters = _choose(services, ids, seller, source, look)
    chosen = [letter for letter in letters if not letter.junk]
    if junk := len(letters) - len(chosen):
        print_note(
            f"Leaving {junk:,} that ingest would refuse again. `spapi-inbox dlq list` says why, "
            "and `spapi-inbox dlq drop` deletes them."
        )
    if confirm_bulk("redrive", len(chosen), "dead letter", dry_run=dry_run, yes=yes or bool(ids)):
        wanted = partial(_matches, ids=ids, seller=seller)
        with _log_as_notes():
            handled = [
                result
                for each in dict.fromkeys(letter.source for letter in chosen)
                for result in dlq.redrive(services, each, wanted, look)
            ]
        _report("Redrove", handled, len(chosen), as_json)


@app.command()
def drop(
    context: typer.Context,
    ids: Ids = None,
    source: From = None,
    look: Look = LOOK,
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
    from spapi_inbox.admin.triage import dlq

    def wanted(letter: dlq.Letter) -> bool:
        return letter.id in ids if ids else letter.junk

    services = connect(context).services
    chosen = list(filter(wanted, _choose(services, ids, None, source, look)))
    noun = "dead letter" if ids else "junk message"
    if confirm_bulk("drop", len(chosen), noun, dry_run=dry_run, yes=yes or bool(ids)):
        handled = [
            result
            for each in dict.fromkeys(letter.source for letter in chosen)
            for result in dlq.drop(services, each, wanted, look)
        ]
        _report("Dropped", handled, len(chosen), as_json)


def _choose(
    services: "Services", ids: list[str] | None, seller: AnyOf, source: AnyOf, look: int
) -> list["Letter"]:
    from spapi_inbox.admin.triage.dlq import Source, survey

    letters = []
    for each in map(Source, several(source)) if source else Source:
        found = survey(services, each, look)
        if len(found) == look:
            print_note(f"Looked at {look:,} in {each}, which may hold more. Raise --look for more.")
        letters += found
    if unknown := set(ids or ()).difference(letter.id for letter in letters):
        raise Problem(f"There is no dead letter {min(unknown)}. See `spapi-inbox dlq list`.")
    return [letter for letter in letters if _matches(letter, ids, seller)]


def _matches(letter: "Letter", ids: list[str] | None, seller: AnyOf) -> bool:
    return (not ids or letter.id in ids) and matches(seller, letter.seller_id)


def _report(verb: str, handled: list["Handled"], expected: int, as_json: bool) -> None:
    results = [
        {"source": each.letter.source, "id": each.letter.id, "reason": each.failure}
        for each in handled
    ]
    report_bulk(verb, results, expected, as_json=as_json)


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
