"""Publish: from the table's stream to the change log, the history and the event bus."""

from collections.abc import Sequence

from spapi_inbox.domain.record import Record
from spapi_inbox.events import Event, ImportFinished, NotificationReceived
from spapi_inbox.publish.bus import Bus, BusEntry
from spapi_inbox.publish.detail import bus_detail, history_detail
from spapi_inbox.publish.log_writer import LogWriter
from spapi_inbox.publish.sellers import describe_lane
from spapi_inbox.reconcile.kind import AnyKind
from spapi_inbox.runtime.clock import MINUTE, Clock, iso
from spapi_inbox.runtime.telemetry import log
from spapi_inbox.store.change import CANARY, LANE, NOTIFICATION, REMOVED, Change, RawRecord
from spapi_inbox.store.history import History
from spapi_inbox.store.inbox import Entry
from spapi_inbox.store.stream import Stream, written_at

LAG_LIMIT = 10 * MINUTE


class Publisher:
    def __init__(
        self,
        stream: Stream,
        log_writer: LogWriter,
        history: History,
        bus: Bus,
        kinds: Sequence[AnyKind],
        clock: Clock,
    ) -> None:
        self._stream = stream
        self._log_writer = log_writer
        self._history = history
        self._bus = bus
        self._clock = clock
        self._kinds: dict[str, AnyKind] = {kind.record: kind for kind in kinds}
        self._results = {name: event for kind in kinds for name, event in kind.results.items()}
        self._results |= {kind.import_task: ImportFinished for kind in kinds}

    def publish(self, records: list[RawRecord]) -> list[RawRecord]:
        """Returns the records that could not be published.

        An outage raises instead, so that the stream delivers the whole batch again.
        """
        self._stream.check_format()
        changes = list(map(Change, records))
        self._log_writer.write(changes)
        entries, history, unpublished = [], [], []
        for change in changes:
            try:
                event, record = self._event(change)
                if event:
                    entries.append(BusEntry(change, event.detail_type, bus_detail(event)))
                    if record:
                        history.append((record, history_detail(event)))
            except Exception:
                log.exception("No event could be made", extra={"keys": change.key._asdict()})
                unpublished.append(change)
        self._history.add(history, self._clock.now())
        for change in changes:
            if change.announces == REMOVED:
                self._delete_history(change)
        unpublished += [entry.source for entry in self._bus.put(entries)]
        if canaries := [change for change in changes if change.announces == CANARY]:
            self._stream.acknowledge(canaries[-1])
        return [change.raw for change in unpublished]

    def report_lag(self, records: list[RawRecord]) -> None:
        """Tell `health` when a shard is behind. The canary passes through only one of the shards.

        Call this before `publish`, so that a batch that keeps failing or timing out is reported.
        """
        now = self._clock.now()
        oldest = min((written_at(Change(record)) or now for record in records), default=now)
        if now - oldest > LAG_LIMIT:
            self._stream.note_lag(now)

    def _delete_history(self, removal: Change) -> None:
        type, *place = removal.record_key
        key = self._kinds[type].record.key(*place)
        self._history.delete(key, self._stream.removed_revision(removal))

    def _event(self, change: Change) -> tuple[Event | None, Record | None]:
        """The change's event, if it has one, and the record whose history it belongs to."""
        name = change.announces
        if name in self._kinds and not change.quiet:
            before, after = self._stream.records(change)
            return self._kinds[name].describe(before, after), after
        if name in self._results:
            return self._results[name](**self._stream.result(change)), None
        if name == LANE:
            at = written_at(change) or self._clock.now()
            return describe_lane(*self._stream.lanes(change), at), None
        if name == NOTIFICATION:
            return _received(self._stream.inbox_entry(change)), None
        return None, None


def _received(entry: Entry) -> NotificationReceived:
    notification = entry.notification
    return NotificationReceived(
        type=notification.type,
        payload_version=notification.payload_version,
        notification_id=notification.id,
        subscription_id=notification.subscription_id,
        seller_id=entry.seller_id,
        marketplace_ids=list(notification.marketplace_ids),
        event_time=notification.event_time,
        received_at=iso(entry.received_at),
        payload=notification.document["payload"],
    )
