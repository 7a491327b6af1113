"""`sync`."""

from collections.abc import Iterable
from contextlib import closing
from importlib.util import find_spec
from typing import TYPE_CHECKING, Annotated

import typer

from spapi_inbox.admin.python_api import Inbox
from spapi_inbox.cli.connection import connect
from spapi_inbox.cli.output import print_note
from spapi_inbox.local.signals import interruptible
from spapi_inbox.runtime.clock import Clock
from spapi_inbox.runtime.errors import Problem

if TYPE_CHECKING:
    from spapi_inbox.sync.follower import Progress

_SECONDS_BETWEEN_LINES = 5

app = typer.Typer()


@app.command()
def sync(
    context: typer.Context,
    url: Annotated[
        str,
        typer.Argument(metavar="URL", help="sqlite:///FILE or postgresql://USER@HOST/DATABASE."),
    ],
    follow: Annotated[
        bool, typer.Option("--follow", help="Keep going, until Ctrl-C or SIGTERM.")
    ] = False,
) -> None:
    """Keep tables in your PostgreSQL or SQLite equal to the copy.

    It makes its own tables, named spapi_*, and goes on from where it last stopped. Give a password
    in PGPASSWORD or ~/.pgpass.

    \b
    Example:
      spapi-inbox sync sqlite:///amazon.db
    """
    try:
        with interruptible():
            _sync(context, url, follow)
    except KeyboardInterrupt:
        if not follow:
            raise Problem("Stopped before the end. Run it again to go on from there.") from None
        print_note("Stopped.")


def _sync(context: typer.Context, url: str, follow: bool) -> None:
    if not (find_spec("sqlalchemy") and find_spec("psycopg")):
        raise Problem("sync needs its extra. Install it with: pip install 'spapi-inbox[sync]'")
    from spapi_inbox.sync.database import Database, Stack
    from spapi_inbox.sync.engines import engine_for
    from spapi_inbox.sync.follower import Follower
    from spapi_inbox.sync.schema import Schema

    engine = engine_for(url)
    deployment = connect(context)
    services, inbox = deployment.services, Inbox.of(deployment)
    schema = Schema({str(kind.record): kind.flat for kind in services.kinds})
    stack = Stack(inbox.name, inbox.change_log_id)
    with closing(Database(engine, schema, stack)) as database:
        follower = Follower(
            inbox.changes_with_lag, database, services.clock, services.jobs, print_note
        )
        _report(follower.run(follow=follow), services.clock)


def _report(pages: Iterable["Progress"], clock: Clock) -> None:
    """A line every few seconds while there is news, and one on catching up or being held up."""
    total, reported, reported_at, caught_up = 0, 0, clock.now(), False
    was_held_up = False
    for page in pages:
        total += page.changes
        due = total > reported and clock.now() - reported_at >= _SECONDS_BETWEEN_LINES
        held_up = page.behind > 0 and not page.more
        arrived = not page.more and (not caught_up or held_up != was_held_up)
        if not (due or arrived):
            continue
        if page.refilling:
            state = "Reading every record."
        elif held_up:
            state = (
                f"The stack's publisher is {page.behind:,.0f} s behind: see `spapi-inbox health`."
            )
        else:
            state = f"About {page.behind:,.0f} s behind." if page.more else "Up to date."
        print_note(f"{total:,} change{'' if total == 1 else 's'} written. {state}")
        reported, reported_at, caught_up = total, clock.now(), not page.more
        was_held_up = held_up
