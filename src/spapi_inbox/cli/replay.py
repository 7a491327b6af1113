"""`replay`: send saved messages to the queue."""

import typer

from spapi_inbox.cli.explain import EventFiles
from spapi_inbox.cli.options import connect
from spapi_inbox.cli.output import JsonOption, print_error, print_note, print_record, with_progress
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

    from spapi_inbox.admin.triage.replay import replay as send

    sendings = with_progress(send(connect(context).services, messages), "Sending", len(messages))
    failures = [
        {"file": each.message.file, "place": each.message.place, "reason": each.failure}
        for each in sendings
        if each.failure
    ]
    sent = len(messages) - len(failures)
    for failure in failures:
        print_error("{file}, {place}: {reason}".format(**failure))
    if as_json:
        print_record({"sent": sent, "failed": len(failures), "failures": failures}, as_json=True)
    else:
        print(f"Sent {sent:,} of {len(messages):,} message{'' if len(messages) == 1 else 's'}.")
        if sent:
            print_note(
                "See what became of them: `spapi-inbox inbox list`, `holds list`, `dlq list`."
            )
    if failures:
        raise typer.Exit(1)
