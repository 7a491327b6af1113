"""`explain`: what ingest would make of saved messages."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

import typer

from spapi_inbox.cli.output import JsonOption, print_error, print_records
from spapi_inbox.notifications import explanation
from spapi_inbox.notifications.files import read_messages
from spapi_inbox.runtime.errors import Problem

EventFiles = Annotated[
    list[Path],
    typer.Argument(
        metavar="FILE",
        readable=False,  # Reading gives the better message.
        help="Notifications, EventBridge events, Lambda SQS events or `aws sqs receive-message`"
        " output: alone, in an array or as JSON Lines. - is standard input.",
    ),
]

_COLUMNS = ("action", "type", "seller_id", "skus", "marketplace_ids", "file", "place", "reason")

app = typer.Typer()


@app.command()
def explain(files: EventFiles, as_json: JsonOption = False) -> None:
    """Say what ingest would do with saved messages.

    Works offline, so it does not judge whether the application, seller and marketplace are yours.

    \b
    Example:
      spapi-inbox explain events/ingest-order-change.json
    """
    problems: list[Problem] = []

    def rows() -> Iterator[dict[str, Any]]:
        for path in files:
            try:
                for message in read_messages(path):
                    source = {"file": message.file, "place": message.place}
                    yield explanation.explain(message.body) | source
            except Problem as problem:
                problems.append(problem)

    print_records(rows(), as_json=as_json, columns=_COLUMNS, if_empty="")
    for problem in problems:
        print_error(str(problem))
    if problems:
        raise typer.Exit(1)
