"""Publish: from the table's stream to the event bus, at least once."""

import base64
import json
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from spapi_inbox.domain.work import WorkKey
from spapi_inbox.events import SOURCE, Event, NotificationReceived
from spapi_inbox.runtime import exact_json
from spapi_inbox.runtime.batching import sized_chunks
from spapi_inbox.runtime.clock import MINUTE, iso
from spapi_inbox.runtime.telemetry import log
from spapi_inbox.store import schema
from spapi_inbox.store.status import PublisherStatus
from spapi_inbox.store.table import Row, decode
from spapi_inbox.wiring.services import Services

MAX_DETAIL_BYTES = 200_000  # fits every kind of target that a rule can have
MAX_ENTRIES = 10
MAX_REQUEST_BYTES = 900_000
RETRY_AFTER = (0.2, 1)
LAG_LIMIT = 10 * MINUTE

Record = dict[str, Any]  # as the stream delivers it


@dataclass(frozen=True)
class _Entry:
    record: Record
    detail_type: str
    detail: str
    changed: tuple[WorkKey, int] | None  # the record that it is about, and its revision


def publish(services: Services, records: list[Record]) -> list[Record]:
    """Returns the records that could not be published.

    An outage raises instead, so that the stream delivers the whole batch again.
    """
    services.store.table.check_format()  # records are rows, though they come from the stream
    entries: list[_Entry] = []
    unpublished = []
    for record in records:
        try:
            entries.extend(_entries(services, record))
        except Exception:
            log.exception("No event could be made", extra={"keys": record["dynamodb"].get("Keys")})
            unpublished.append(record)
    changes = [(*entry.changed, entry.detail) for entry in entries if entry.changed]
    services.store.history.add(changes, services.clock.now())
    batches = sized_chunks(entries, MAX_ENTRIES, MAX_REQUEST_BYTES, lambda entry: entry.detail)
    for refused in services.pool.map(lambda batch: _put(services, batch), batches):
        unpublished += [entry.record for entry in refused]
    _acknowledge_canary(services, records)
    return unpublished


def report_lag(services: Services, records: list[Record]) -> None:
    """Tell `health` when a shard is behind. The canary passes through only one of the shards.

    Call this before `publish`, so that a batch that keeps failing or timing out is reported too.
    """
    now = services.clock.now()
    written = (record["dynamodb"].get("ApproximateCreationDateTime", now) for record in records)
    if now - min(written, default=now) > LAG_LIMIT:
        PublisherStatus(services.store.table).note_lag(now)


def _acknowledge_canary(services: Services, records: list[Record]) -> None:
    images = (record["dynamodb"].get("NewImage") or {} for record in records)
    canaries = [image for image in images if image.get(schema.ANNOUNCE) == {"S": schema.CANARY}]
    if canaries:
        PublisherStatus(services.store.table).acknowledge(decode(canaries[-1]))


def _entries(services: Services, record: Record) -> Iterator[_Entry]:
    old, new = (_row(record["dynamodb"].get(image)) for image in ("OldImage", "NewImage"))
    event: Event | None = None
    changed = None
    kinds = {kind.record: kind for kind in services.kinds}
    results = {name: model for kind in services.kinds for name, model in kind.results.items()}
    match new.get(schema.ANNOUNCE):
        case name if name in kinds:
            after = services.store.records.decode(new)
            event = kinds[name].describe(services.store.records.decode(old) if old else None, after)
            changed = after.key, after.revision
        case name if name in results:
            event = results[name](**json.loads(services.store.bodies.unpack(new)))
        case "notification":
            entry = services.store.inbox.entry(new)
            notification = entry.notification
            event = NotificationReceived(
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
    if event:
        yield _Entry(record, event.detail_type, _detail(event), changed)


def _detail(event: Event) -> str:
    """The event's JSON. If it is too large, its bulky fields are left out and it says so."""
    fields = event.model_dump(exclude={"payload"})
    if isinstance(event, NotificationReceived):
        fields["payload"] = event.payload  # as it is: pydantic would round its long numbers
    detail = exact_json.dumps(fields)
    if len(detail.encode()) > MAX_DETAIL_BYTES:
        detail = exact_json.dumps(event.model_dump(exclude=set(event.bulky)) | {"truncated": True})
    return detail


def _row(image: dict[str, Any] | None) -> Row:
    row = decode(image or {})
    return row | {"body": base64.b64decode(row["body"])} if "body" in row else row


def _put(services: Services, entries: list[_Entry]) -> list[_Entry]:
    """Entries fail one by one inside a 200. Returns those that failed every attempt."""
    for wait in (0, *RETRY_AFTER):
        services.clock.sleep(wait)
        results = services.aws("events").put_events(
            Entries=[
                {
                    "EventBusName": services.environment.bus,
                    "Source": SOURCE,
                    "DetailType": entry.detail_type,
                    "Detail": entry.detail,
                }
                for entry in entries
            ]
        )["Entries"]
        codes = [result.get("ErrorCode") for result in results]
        entries = [entry for entry, code in zip(entries, codes, strict=True) if code]
        if not entries:
            break
        log.warning("Events refused", extra={"codes": sorted(set(filter(None, codes)))})
    return entries
