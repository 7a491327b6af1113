"""What a kind of record tells the engine. The engine knows nothing else about it."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any, Generic

from spapi_inbox.amazon.errors import CallFailed
from spapi_inbox.domain.lane import Lane
from spapi_inbox.domain.quota import Quota
from spapi_inbox.domain.record import R, Record, RecordType
from spapi_inbox.domain.sweeps import SweepProgress, one_step_progress
from spapi_inbox.domain.work import AnyWorkType, Mark, Work, WorkType
from spapi_inbox.events import Event, Flat
from spapi_inbox.notifications.parse import Notification
from spapi_inbox.settings import Settings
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
    # It is on while any of these notification types is subscribed to. With none, it is always on.
    switched_by: tuple[str, ...] = ()
    # Every seller must grant this one, so its faults are reported as the seller's own.
    essential: bool = False
    max_jobs: int = 8  # at once, in a lane

    # The keys that a notification asks us to read in these lanes. Most ask for none.
    marks: Callable[[Notification, list[Lane], WorkStore, float], list[Mark]]
    # One call, on that quota, for tickets of one marketplace.
    read: Callable[["LaneContext", Quota, list[R]], list[Completion]]
    # A call that fails only if Amazon answers nothing of this kind in the marketplace, which is
    # "" for a kind whose keys have none.
    probe: Callable[["LaneContext", str], object]
    # A record as plain fields, and their model.
    flat: type[Flat]
    flatten: Callable[[Record], Flat]
    # The event for a record's change, or None if it needs no event.
    describe: Callable[[Record | None, Record], Event | None]

    # The tasks that start in each marketplace of a new seller. The first covers every record.
    sweeps: tuple[AnyWorkType, ...]
    tasks: Mapping[AnyWorkType, Step]
    # How far a sweep has got, from its row.
    progress: Callable[[Work], SweepProgress] = one_step_progress
    # The seconds after which a sweep that has not finished is late. None judges by its due time.
    late_after: Callable[[AnyWorkType, Settings], float | None] = lambda sweep, settings: None
    # The events that its tasks store as results, by the result's name.
    results: Mapping[str, type[Event]] = field(default_factory=dict)
    # What follows when one record's read fails although Amazon answers.
    failed: Callable[["LaneContext", R, CallFailed], Completion] = retry

    @cached_property
    def import_task(self) -> AnyWorkType:
        """Waits for the records of a first sweep, and then announces the import."""
        quota, record = self.record.quota, self.record
        return WorkType(
            f"{record.prefix}import",
            Work,
            quota if quota.calls else quota.last_resort,
            per_marketplace=record.per_marketplace,
        )

    @cached_property
    def work_types(self) -> tuple[AnyWorkType, ...]:
        return (self.record, self.import_task, *self.tasks)

    @cached_property
    def quotas(self) -> list[Quota]:
        """Each is followed by its fallback."""
        own = (type.quota for type in self.work_types)
        return list(dict.fromkeys(each for quota in own for each in (quota, quota.last_resort)))

    def is_on(self, settings: Settings) -> bool:
        wanted = {each.type for each in settings.desired_subscriptions()}
        return not self.switched_by or not wanted.isdisjoint(self.switched_by)

    def closed_in(self, lane: Lane) -> list[str]:
        """The marketplaces in which Amazon refuses this kind."""
        if self.essential:
            return [id for id in lane.marketplace_ids if id in lane.closed_marketplace_ids]
        return [id for id in lane.marketplace_ids if f"{self.record}:{id}" in lane.closed_for_kinds]


AnyKind = Kind[Any]


def kind_of(kinds: Iterable[AnyKind], type: AnyWorkType) -> AnyKind | None:
    """The kind in whose queues this work waits, if it is among these."""
    return next((kind for kind in kinds if type.quota in kind.quotas), None)
