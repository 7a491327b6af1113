"""Work: a request to read something, and how each outcome of the read changes it.

Nothing here touches the table. `store.work` writes a mark, and writes what these methods return
only if the ticket still holds.
"""

import json
from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from enum import StrEnum
from functools import cache
from math import inf
from typing import Any, Generic, NamedTuple, Self, TypeVar

from pydantic import TypeAdapter

from spapi_inbox.domain.quota import Priority, Queue, Quota
from spapi_inbox.runtime.clock import DAY, HOUR, MINUTE

QUICK_RETRIES = (1, 2, 4)
RETRIES = (*QUICK_RETRIES, 5 * MINUTE, 30 * MINUTE, 2 * HOUR, 6 * HOUR, DAY)
MAX_ERROR_LENGTH = 200
# A key is hot when it is marked about as fast as it can be read.
HOT_AFTER = 3  # reads in a row that were superseded, or whose key was marked again at once
HOT_READ_EVERY = 3  # seconds

W = TypeVar("W", bound="Work")
T = TypeVar("T")

_adapter: Callable[[Any], TypeAdapter[Any]] = cache(TypeAdapter)


class WorkType(str, Generic[W]):
    """A type of work. Like an enum's member it is its own name, but any kind can declare one.

    Work on a record is read in batches. Any other work is a task, and goes a step at a time.
    """

    is_record = False

    def __new__(cls, name: str, *_: object, **__: object) -> Self:
        return super().__new__(cls, name)

    def __init__(
        self,
        name: str,
        row: type[W],
        quota: Quota,
        *,
        expires: bool = False,
        per_marketplace: bool = True,
    ) -> None:
        self.row = row  # Work, or a subclass with fields of its own
        self.quota = quota
        self.expires = expires  # whether the row goes some time after the work is finished
        self.per_marketplace = per_marketplace  # if not, its keys have "" for a marketplace


AnyWorkType = WorkType[Any]


class WorkKey(NamedTuple):
    lane: str
    type: AnyWorkType
    marketplace_id: str = ""
    name: str = ""


class Cause(StrEnum):
    """Why a key is marked."""

    NOTIFICATION = "notification"  # read at once, and rechecked
    OPERATOR = "operator"  # read at once; a task starts afresh
    SWEEP = "sweep"
    IMPORT = "import"  # a first sweep: finding a record is not news

    @property
    def priority(self) -> Priority:
        return Priority.SWEPT if self in (Cause.SWEEP, Cause.IMPORT) else Priority.NOTIFIED


class Claim(NamedTuple):
    """What a notification says that a read will show."""

    subject: str  # a later claim replaces an earlier one about the same subject
    at: float
    value: str


class Snapshot(NamedTuple):
    """A record's state, as a notification carries it. Only each key's newest is kept."""

    at: float
    text: str  # JSON


class Due(NamedTuple):
    key: WorkKey
    queue: Queue
    at: float

    @property
    def priority(self) -> Priority:
        return self.queue.priority


@dataclass(frozen=True)
class Mark:
    key: WorkKey
    cause: Cause
    named: bool = True  # whether the cause named this marketplace; false when it is our guess
    claim: Claim | None = None
    snapshot: Snapshot | None = None  # stored by ingest, in the mark's transaction

    @property
    def queue(self) -> Queue:
        return Queue(self.key.type.quota, self.cause.priority)


@dataclass(frozen=True)
class Work:
    """One work key's row. As read just before a request, it is that request's ticket."""

    key: WorkKey
    generation: int  # marks; only a mark raises it
    revision: int  # saved reads; only `read` raises it
    applied_generation: int = 0
    queue: Queue | None = None  # None when nothing is pending; never None while dirty
    due_at: float = 0
    dirty_since: float | None = None

    # Left by marks.
    notified_at: float | None = None
    named: bool = False
    importing: bool = False
    restart: bool = False  # an operator asked
    claims: tuple[Claim, ...] = ()  # the newest about each subject

    # Left by reads.
    read_at: float | None = None
    checkpoint: str | None = None  # a task's progress, as JSON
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
    def is_blank(self) -> bool:
        """Whether this stands for a key that has no row yet."""
        return self.generation == 0 and self.read_at is None

    @property
    def failed(self) -> bool:
        return self.attempts > len(RETRIES)

    @property
    def retrying(self) -> bool:
        return self.attempts > len(QUICK_RETRIES) and not self.failed

    @property
    def expires(self) -> bool:
        """Whether the row goes some time after nothing is pending."""
        return self.key.type.expires

    @property
    def hot(self) -> bool:
        return self.rapid_reads >= HOT_AFTER

    @property
    def priority(self) -> Priority | None:
        return self.queue.priority if self.queue else None

    @property
    def due(self) -> Due | None:
        return Due(self.key, self.queue, self.due_at) if self.queue else None

    def is_due(self, now: float) -> bool:
        return self.due_at <= now if self.priority is Priority.TIMED else self.queue is not None

    def progress(self, shape: type[T]) -> T | None:
        """The checkpoint, as the dataclass or tuple that `with_progress` was given."""
        if self.checkpoint is None:
            return None
        progress: T = _adapter(shape).validate_python(json.loads(self.checkpoint))
        return progress

    def with_progress(self, progress: object) -> Self:
        text = json.dumps(progress, default=asdict, separators=(",", ":"))
        return replace(self, checkpoint=None if progress is None else text)

    def read(self, now: float) -> Self:
        """The read is accepted: every mark up to the ticket's is applied and nothing is pending."""
        rapid = (self.dirty_since or inf) - (self.read_at or 0) < HOT_READ_EVERY
        return replace(
            self.paced(now, self.rapid_reads + 1 if rapid else 0),
            applied_generation=self.generation,
            revision=self.revision + 1,
            read_at=now,
            queue=None,
            due_at=0,
            dirty_since=None,
            restart=False,
            attempts=0,
            retry_at=0,
            error=None,
        )

    def without_marks(self) -> Self:
        """Clear what the marks and rechecks needed, once no read is pending."""
        return replace(self, notified_at=None, named=False, importing=False, claims=())

    def paced(self, now: float, rapid_reads: int) -> Self:
        not_before = now + HOT_READ_EVERY if rapid_reads >= HOT_AFTER else 0
        return replace(self, rapid_reads=min(rapid_reads, HOT_AFTER), not_before=not_before)

    def again(self, at: float, priority: Priority = Priority.TIMED) -> Self:
        return replace(self, queue=Queue(self.key.type.quota, priority), due_at=at)

    def to_fallback(self) -> Self:
        """Move to the fallback quota's queue, keeping the due time."""
        priority = Priority.NOTIFIED if self.priority is Priority.NOTIFIED else Priority.SWEPT
        return replace(self, queue=Queue(self.key.type.quota.last_resort, priority))

    def fail(self, now: float, error: str) -> Self:
        """Climb the retry ladder. A read that a mark brought forward costs no attempt."""
        failed = replace(self, error=error[:MAX_ERROR_LENGTH])
        if now >= self.retry_at:
            wait = RETRIES[min(self.attempts, len(RETRIES) - 1)]
            failed = replace(failed, attempts=self.attempts + 1, retry_at=now + wait)
        return failed.again(failed.retry_at)
