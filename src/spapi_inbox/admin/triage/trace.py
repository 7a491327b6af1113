"""What became of a recorded notification, judged from the work that it marked."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from enum import StrEnum
from typing import Annotated, Any, Self

from spapi_inbox.admin.api_record import HIDDEN, VERBATIM, ApiRecord, Time, optional_time, to_time
from spapi_inbox.domain.lane import seller_of
from spapi_inbox.domain.work import Work
from spapi_inbox.kinds.listings.work import FEED
from spapi_inbox.notifications.parse import Notification
from spapi_inbox.runtime.clock import parse_time
from spapi_inbox.store import Key
from spapi_inbox.store.holds import Held
from spapi_inbox.store.inbox import Entry
from spapi_inbox.store.work import WorkStore


class Progress(StrEnum):
    PENDING = "pending"  # a read that it asked for is still to come
    DONE = "done"
    FAILED = "failed"  # such a read has run out of attempts
    NOTED = "noted"  # it asks for no read
    DISMISSED = "dismissed"  # an operator gave up on such a read
    HELD = "held"  # it is not in the inbox, but among the holds


@dataclass(frozen=True)
class Trace:
    """An inbox entry, with the work that it marked as that work stands now."""

    entry: Entry
    work: tuple[Work, ...]  # without what has expired or been erased since

    @property
    def state(self) -> Progress:
        if not self.entry.notification.effect.marks_work or not self.entry.work:
            return Progress.NOTED
        states = set(map(self.state_of, self.work))
        worst_first = (Progress.FAILED, Progress.PENDING, Progress.DISMISSED)
        return next((state for state in worst_first if state in states), Progress.DONE)

    def state_of(self, work: Work) -> Progress:
        """Work that was read after this entry marked it is done, even if it is dirty again."""
        marked_at = self.entry.reprocessed_at or self.entry.received_at
        if not work.dirty:
            dismissed = work.key.type is FEED and work.error
            return Progress.DISMISSED if dismissed else Progress.DONE
        if marked_at < min(work.read_at or 0, work.dirty_since or 0):
            return Progress.DONE
        return Progress.FAILED if work.failed else Progress.PENDING


def trace(work: WorkStore, entries: Iterable[Entry], now: float) -> list[Trace]:
    """Fetch the work of each entry. Expired entries are left out."""
    live = [entry for entry in entries if entry.expires_at > now]
    works = work.tickets(key for entry in live for key in entry.work)
    return [Trace(entry, tuple(works[k] for k in entry.work if k in works)) for entry in live]


@dataclass(frozen=True)
class MarkedWork(ApiRecord):
    """A read that a notification asked for."""

    kind: str
    seller_id: str
    marketplace_id: str | None
    name: str  # such as the SKU or the feed id
    state: Progress
    generation: int
    applied_generation: int
    read_at: Time | None
    due_at: Time | None
    error: str | None

    @classmethod
    def of(cls, work: Work, state: Progress) -> Self:
        return cls(
            kind=str(work.key.type),
            seller_id=seller_of(work.key.lane),
            marketplace_id=work.key.marketplace_id or None,
            name=work.key.name,
            state=state,
            generation=work.generation,
            applied_generation=work.applied_generation,
            read_at=optional_time(work.read_at),
            due_at=to_time(work.due_at) if work.priority else None,
            error=work.error,
        )


@dataclass(frozen=True)
class NotificationSummary(ApiRecord):
    notification_id: str
    type: str
    payload_version: str
    state: Progress
    seller_id: str | None
    order_id: str | None
    skus: tuple[str, ...]
    asins: tuple[str, ...]
    marketplace_ids: tuple[str, ...]
    channel: str
    application_id: str | None
    subscription_id: str | None
    event_time: str | None  # this and `publish_time` are Amazon's text, which may not be a time
    publish_time: str | None
    received_at: Time
    delay_seconds: float | None  # from the event at Amazon to our record of it
    hold_id: str | None
    reprocessed_at: Time | None
    reference: Annotated[str | None, HIDDEN]  # such as a feed or report id
    key: Annotated[Key, HIDDEN] = field(repr=False)  # tells apart notifications that share an id

    @classmethod
    def of(cls, found: Trace) -> "NotificationSummary":
        entry = found.entry
        summary = cls._of(entry.notification, entry.key, entry.seller_id, entry.received_at)
        return replace(
            summary, state=found.state, reprocessed_at=optional_time(entry.reprocessed_at)
        )

    @classmethod
    def of_hold(cls, key: Key, held: Held) -> "NotificationSummary":
        summary = cls._of(held.notification, key, held.seller_id, held.held_at)
        return replace(summary, state=Progress.HELD, hold_id=held.id)

    @staticmethod
    def _of(
        notification: Notification, key: Key, seller_id: str | None, received_at: float
    ) -> "NotificationSummary":
        event_at = parse_time(notification.event_time)
        return NotificationSummary(
            notification_id=notification.id,
            type=notification.type,
            payload_version=notification.payload_version,
            state=Progress.NOTED,
            seller_id=seller_id,
            order_id=notification.order_id,
            skus=notification.skus,
            asins=notification.asins,
            marketplace_ids=notification.marketplace_ids,
            channel=notification.channel,
            application_id=notification.application_id,
            subscription_id=notification.subscription_id,
            event_time=notification.event_time,
            publish_time=notification.publish_time,
            received_at=to_time(received_at),
            delay_seconds=None if event_at is None else round(received_at - event_at, 3),
            reprocessed_at=None,
            hold_id=None,
            reference=notification.reference,
            key=key,
        )


@dataclass(frozen=True)
class NotificationDetail(NotificationSummary):
    work: tuple[MarkedWork, ...]
    payload: Any = field(repr=False, metadata=VERBATIM)

    @classmethod
    def of(cls, found: Trace) -> Self:
        return cls(
            **vars(NotificationSummary.of(found)),
            work=tuple(MarkedWork.of(work, found.state_of(work)) for work in found.work),
            payload=found.entry.notification.document["payload"],
        )
