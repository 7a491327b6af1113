"""What a kind of record tells the engine. The engine knows nothing else about it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Generic

from spapi_inbox.amazon.errors import CallFailed
from spapi_inbox.domain.lane import Lane
from spapi_inbox.domain.quota import Quota
from spapi_inbox.domain.record import R, Record, RecordType
from spapi_inbox.domain.work import AnyWorkType, Mark, Work
from spapi_inbox.events import Event, Flat
from spapi_inbox.notifications.parse import Notification
from spapi_inbox.store import Write
from spapi_inbox.store.work import WorkStore

if TYPE_CHECKING:
    from spapi_inbox.reconcile.context import LaneContext


@dataclass(frozen=True)
class Completion:
    """The result of reading one record, or of one step of a task."""

    ticket: Work
    outcome: Work
    result: str = ""  # for the log
    marks: tuple[Mark, ...] = ()  # written first, so a crash repeats them and loses none
    writes: tuple[Write, ...] = ()  # committed with the outcome


Step = Callable[["LaneContext", Work], Completion]


def retry(context: "LaneContext", ticket: Work, failure: CallFailed) -> Completion:
    return Completion(ticket, ticket.fail(context.now(), str(failure)), "retrying")


@dataclass(frozen=True, kw_only=True)
class Kind(Generic[R]):
    """Each function that calls Amazon lets the client's errors through: the engine handles them."""

    record: RecordType[R]
    role: str  # the SP-API role that its calls need
    log_field: str = "ids"  # lists the names of the records that a log line is about

    # The keys that a notification asks us to read in these lanes. Most ask for none.
    marks: Callable[[Notification, list[Lane], WorkStore, float], list[Mark]]
    # One call, on that quota, for tickets of one marketplace.
    read: Callable[["LaneContext", Quota, list[R]], list[Completion]]
    # A call that fails only if Amazon answers nothing of this kind in the marketplace.
    probe: Callable[["LaneContext", str], object]
    # A record as plain fields, and their model.
    flat: type[Flat]
    flatten: Callable[[Record], Flat]
    # The event for a record's change, or None if it needs no event.
    describe: Callable[[Record | None, Record], Event | None]

    # The tasks that start in each marketplace of a new seller. The first covers every record.
    sweeps: tuple[AnyWorkType, ...]
    tasks: Mapping[AnyWorkType, Step]
    # The events that its tasks store as results, by the result's name.
    results: Mapping[str, type[Event]] = field(default_factory=dict)
    # What follows when one record's read fails although Amazon answers.
    failed: Callable[["LaneContext", R, CallFailed], Completion] = retry

    @property
    def work_types(self) -> tuple[AnyWorkType, ...]:
        return (self.record, *self.tasks)


AnyKind = Kind[Any]
