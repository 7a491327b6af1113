"""`explain`: what ingest would make of saved messages."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

import typer

from spapi_inbox.cli.output import JsonOption, print_error, print_records
from spapi_inbox.notifications.files import read_messages
from spapi_inbox.notifications.parse import Rejected, parse
from spapi_inbox.notifications.types import TYPES, Effect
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
_REASONS = {
    Effect.READ_LISTING: "The listing is read from Amazon.",
    Effect.READ_ASIN: "The ASIN is searched for, and its listings are read.",
    Effect.READ_FEED: "The feed's result is read, then the listings that it names.",
    Effect.WAKE_SWEEP: "Recorded and published; a sweep that asked for this report goes on.",
    Effect.ACCOUNT_STATUS: "Recorded and published; an account that leaves NORMAL alarms.",
    Effect.SECRET_EXPIRY: "Recorded and published; the coming expiry alarms.",
    Effect.NOTE: "Recorded and published.",
}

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
                    yield _outcome(message.body) | {"file": message.file, "place": message.place}
            except Problem as problem:
                problems.append(problem)

    print_records(rows(), as_json=as_json, columns=_COLUMNS, if_empty="")
    for problem in problems:
        print_error(str(problem))
    if problems:
        raise typer.Exit(1)


def _outcome(body: str) -> dict[str, Any]:
    parsed = parse(body)
    if isinstance(parsed, Rejected):
        unknown = ("type", "notification_id", "subscription_id", "channel", "seller_id")
        return dict.fromkeys(unknown) | {
            "skus": [],
            "asins": [],
            "marketplace_ids": [],
            "action": "reject",
            "reason": parsed.reason,
        }
    reason = parsed.problem.reason if parsed.problem else _REASONS[parsed.effect]
    return {
        "type": parsed.type,
        "notification_id": parsed.notification_id,
        "subscription_id": parsed.subscription_id,
        "channel": parsed.channel,
        "seller_id": parsed.seller_id,
        "skus": parsed.skus,
        "asins": parsed.asins,
        "marketplace_ids": parsed.marketplace_ids,
        "action": parsed.action,
        "reason": reason if parsed.type in TYPES else f"Unknown type. {reason}",
    }
