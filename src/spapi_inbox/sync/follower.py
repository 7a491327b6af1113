"""Following the change log into a database, through outages of either."""

from collections.abc import Callable, Iterator
from concurrent.futures import Executor
from dataclasses import dataclass

from botocore import exceptions as aws

from spapi_inbox.admin.changes.page import ChangePage
from spapi_inbox.admin.failures import describe_failure
from spapi_inbox.runtime.clock import MINUTE, Clock
from spapi_inbox.runtime.errors import BadInput, CursorExpired, Problem, Unavailable
from spapi_inbox.sync.database import Database, Position

POLL_SECONDS = 0.5
# With no changes, `current_as_of` is still written this often, so that it can be monitored.
HEARTBEAT_SECONDS = 15
LONGEST_PAUSE_SECONDS = 15
# How long an outage may last before a run without `follow` gives up.
PATIENCE_SECONDS = 2 * MINUTE


@dataclass(frozen=True)
class Progress:
    """One committed page."""

    changes: int
    refilling: bool
    more: bool
    behind: float  # seconds


class Follower:
    def __init__(
        self,
        changes: Callable[[str | None], ChangePage],
        database: Database,
        clock: Clock,
        reader: Executor,
        note: Callable[[str], None],
    ) -> None:
        self._changes = changes
        self._database = database
        self._clock = clock
        self._reader = reader  # reads the next page while this one is written
        self._note = note

    def run(self, *, follow: bool) -> Iterator[Progress]:
        """Sync until up to date, or with `follow` for ever.

        A database that fails at the start is not waited for: the URL is the likely cause.
        """
        position: Position | None = self._database.prepare()
        failing_since = None
        while True:
            try:
                for progress in self._pages(position or self._database.position()):
                    if failing_since is not None:
                        self._note("Working again.")
                        failing_since = None
                    yield progress
                    if not (progress.more or follow):
                        return
            except Exception as error:
                now = self._clock.now()
                failing_since = failing_since or now
                outage = now - failing_since
                if not _passes(error) or (outage > PATIENCE_SECONDS and not follow):
                    raise
                pause = min(max(outage / 2, 1), LONGEST_PAUSE_SECONDS)
                self._note(f"{describe_failure(error)} Trying again in {pause:.0f} s.")
                self._clock.sleep(pause)
            position = None

    def _pages(self, position: Position) -> Iterator[Progress]:
        """Write page after page, until another process writes one first."""
        read_at, page, refill = self._read(position.cursor)
        written_at = float("-inf")
        while True:
            ahead = self._reader.map(self._read, [page.cursor] if page.more else [])
            news = page.items or refill or position.refills
            if news or read_at - written_at >= HEARTBEAT_SECONDS:
                moved = self._database.write(position, page, read_at, refill=refill)
                if moved is None:
                    return
                position, written_at = moved, read_at
            yield Progress(len(page.items), bool(position.refills), page.more, page.behind)
            if not page.more:
                self._clock.sleep(POLL_SECONDS)
            read_at, page, refill = next(ahead, None) or self._read(page.cursor)

    def _read(self, cursor: str | None) -> tuple[float, ChangePage, bool]:
        """The time, the page after `cursor`, and whether it starts from the beginning instead."""
        try:
            return self._clock.now(), self._changes(cursor), cursor is None
        except CursorExpired:
            self._note("The cursor has expired, so every record is read again.")
            return self._read(None)
        except BadInput:
            raise Problem(
                "The cursor in spapi_sync is not one of this stack's. "
                "Run `UPDATE spapi_sync SET cursor = NULL` to have every record read again."
            ) from None


def _passes(error: Exception) -> bool:
    """Whether waiting may cure it."""
    if isinstance(error, aws.ClientError):
        code = error.response.get("Error", {}).get("Code", "")
        status = error.response.get("ResponseMetadata", {}).get("HTTPStatusCode", 0)
        return status >= 500 or code.startswith(
            ("Throttl", "ProvisionedThroughput", "RequestLimit")
        )
    return isinstance(error, Unavailable | aws.ConnectionError | aws.HTTPClientError)
