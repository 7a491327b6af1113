"""`replay`: send saved messages to the queue."""

from functools import partial

import typer

from spapi_inbox.cli.explain import EventFiles
from spapi_inbox.cli.output import JsonOption, print_error, print_note, print_record, with_progress
from spapi_inbox.cli.scope import open_inbox
from spapi_inbox.notifications.files import SavedMessage, read_messages
from spapi_inbox.runtime.errors import Problem

app = typer.Typer()


@app.command()
def replay(context: typer.Context, files: EventFiles, as_json: JsonOption = False) -> None:
    """Send saved messages to the queue, as if Amazon had.

    Nothing is sent unless every file can be read. Sending a notification twice is harmless: the
    inbox drops the duplicate.

    \b
    Example:
      spapi-inbox replay events/ingest-*.json
    """
    messages: list[SavedMessage] = []
    problems = []
    for path in files:
        try:
            messages += read_messages(path)
        except Problem as problem:
            problems.append(str(problem))
    if problems:
        for text in problems:
            print_error(text)
        print_note("Nothing was sent.")
        raise typer.Exit(1)

    track = partial(with_progress, description="Sending", total=len(messages))
    result = open_inbox(context).replay(messages, track=track)
    for failure in result.failures:
        print_error(f"{failure.file}, {failure.place}: {failure.reason}")
    if as_json:
        print_record(result.as_dict(), as_json=True)
    else:
        noun = "message" if len(messages) == 1 else "messages"
        print(f"Sent {result.sent:,} of {len(messages):,} {noun}.")
        if result.sent:
            print_note(
                "See what became of them: `spapi-inbox inbox list`, `holds list`, `dlq list`."
            )
    if result.failures:
        raise typer.Exit(1)
