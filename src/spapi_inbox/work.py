"""Work: a request to read something, and how each outcome of the read changes it.

Nothing here touches the table. `store.work` writes a mark, and writes what these methods return
only if the ticket still holds.
"""

from dataclasses import dataclass, replace
from enum import StrEnum
from math import inf
from typing import Any, NamedTuple, Self

from spapi_inbox.clock import DAY, HOUR, MINUTE

QUICK_RETRIES = (1, 2, 4)
RETRIES = (*QUICK_RETRIES, 5 * MINUTE, 30 * MINUTE, 2 * HOUR, 6 * HOUR, DAY)
MAX_ERROR_LENGTH = 200
# A key is hot when it is marked about as fast as it can be read.
HOT_AFTER = 3  # reads in a row that were superseded, or whose key was marked again at once
HOT_READ_EVERY = 3  # seconds


class Kind(StrEnum):
    LISTING = "listing"
    ASIN = "asin"
    FEED = "feed"
    FULL_SWEEP = "full-sweep"
    RECENT_SWEEP = "recent-sweep"
    MISSING = "missing"  # the check of a marketplace's missing listings
    AUDIT = "audit"  # the daily check of the subscriptions


class WorkKey(NamedTuple):
    lane: str
    kind: Kind
    marketplace_id: str = ""
    name: str = ""  # the SKU, the ASIN or the feed id


class Priority(StrEnum):
    """Where pending work waits. Single reads have their own quota, so they wait apart."""

    NOTIFIED = "notified"
    NOTIFIED_SINGLE = "notified-single"
    TIMED = "timed"  # rechecks, retries and sweeps to come: the only work that can be not yet due
    SWEPT = "swept"
    SWEPT_SINGLE = "swept-single"

    @property
    def urgent(self) -> bool:
        return self in (Priority.NOTIFIED, Priority.NOTIFIED_SINGLE)


class Cause(StrEnum):
    """Why a key is marked."""

    NOTIFICATION = "notification"  # read at once, and rechecked
    OPERATOR = "operator"  # read at once; a sweep starts afresh
    SWEEP = "sweep"
    IMPORT = "import"  # a first sweep: finding a listing is not news

    @property
    def priority(self) -> Priority:
        return Priority.SWEPT if self in (Cause.SWEEP, Cause.IMPORT) else Priority.NOTIFIED


class State(StrEnum):
    PRESENT = "present"
    MISSING = "missing"
    DELETED = "deleted"


class Claim(NamedTuple):
    """What a notification says that a read will show."""

    subject: str  # a later claim replaces an earlier one about the same subject
    at: float
    value: str


@dataclass(frozen=True)
class Mark:
    key: WorkKey
    cause: Cause
    named: bool = True  # false when the marketplace is our guess
    claim: Claim | None = None


class Due(NamedTuple):
    key: WorkKey
    priority: Priority
    at: float


@dataclass(frozen=True)
class Work:
    """One work key's row. As read just before a request, it is that request's ticket."""

    key: WorkKey
    generation: int  # marks; only a mark raises it
    revision: int  # saved reads; only `read` raises it
    applied_generation: int = 0
    priority: Priority | None = None  # None when nothing is pending; never None while dirty
    due_at: float = 0
    dirty_since: float | None = None

    # Left by marks.
    notified_at: float | None = None
    named: bool = False
    importing: bool = False
    restart: bool = False  # an operator asked
    claims: tuple[Claim, ...] = ()  # the newest about each subject

    # Left by reads. A listing's state is None until Amazon has shown it once.
    read_at: float | None = None
    state: State | None = None
    missing_since: float | None = None
    digest: str | None = None
    notifiable_digest: str | None = None
    asin: str | None = None
    suppressed: bool = False
    severities: str | None = None
    checkpoint: str | None = None
    changed_at: float | None = None
    doubted_at: float | None = None  # the first of the answers that wait to be confirmed
    doubted_digest: str | None = None  # the last of them
    rapid_reads: int = 0
    not_before: float = 0  # no mark brings a hot key's next read forward past this

    # Left by failures.
    attempts: int = 0
    retry_at: float = 0
    error: str | None = None

    @property
    def dirty(self) -> bool:
        return self.generation > self.applied_generation

    @property
    def failed(self) -> bool:
        return self.attempts > len(RETRIES)

    @property
    def retrying(self) -> bool:
        return self.attempts > len(QUICK_RETRIES) and not self.failed

    @property
    def hot(self) -> bool:
        return self.rapid_reads >= HOT_AFTER

    @property
    def due(self) -> Due | None:
        return Due(self.key, self.priority, self.due_at) if self.priority else None

    def is_due(self, now: float) -> bool:
        return self.due_at <= now if self.priority is Priority.TIMED else self.priority is not None

    def read(self, now: float, **learned: Any) -> Self:
        """The read is accepted: every mark up to the ticket's is applied and nothing is pending."""
        rapid = (self.dirty_since or inf) - (self.read_at or 0) < HOT_READ_EVERY
        return replace(
            self.paced(now, self.rapid_reads + 1 if rapid else 0),
            applied_generation=self.generation,
            revision=self.revision + 1,
            read_at=now,
            priority=None,
            due_at=0,
            dirty_since=None,
            restart=False,
            attempts=0,
            retry_at=0,
            error=None,
            doubted_at=None,
            doubted_digest=None,
            **learned,
        )

    def paced(self, now: float, rapid_reads: int) -> Self:
        work = replace(self, rapid_reads=min(rapid_reads, HOT_AFTER))
        return replace(work, not_before=now + HOT_READ_EVERY if work.hot else 0)

    def again(self, at: float, priority: Priority = Priority.TIMED) -> Self:
        return replace(self, priority=priority, due_at=at)

    def alone(self) -> Self:
        """Hand the key to the single reads, in the place that it already has."""
        urgent = self.priority is not None and self.priority.urgent
        return self.again(
            self.due_at, Priority.NOTIFIED_SINGLE if urgent else Priority.SWEPT_SINGLE
        )

    def fail(self, now: float, error: str) -> Self:
        """Climb the retry ladder. A read that a mark brought forward costs no attempt."""
        failed = replace(self, error=error[:MAX_ERROR_LENGTH])
        if now >= self.retry_at:
            wait = RETRIES[min(self.attempts, len(RETRIES) - 1)]
            failed = replace(failed, attempts=self.attempts + 1, retry_at=now + wait)
        return failed.again(failed.retry_at)
