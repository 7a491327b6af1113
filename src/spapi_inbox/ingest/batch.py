"""Ingest for a batch from the queue: records in threads, each failure reported on its own."""

import threading
from collections import Counter
from collections.abc import Callable
from concurrent.futures import Executor
from functools import partial
from typing import Any

from aws_lambda_powertools.utilities.batch import (
    BatchProcessor,
    EventType,
    process_partial_response,
)
from aws_lambda_powertools.utilities.batch.types import PartialItemFailureResponse
from aws_lambda_powertools.utilities.data_classes.sqs_event import SQSRecord

from spapi_inbox.ingest.accept import Ingest, Outcome, Receipt
from spapi_inbox.notifications.parse import PROBE_SKU, Notification, Rejected, parse
from spapi_inbox.notifications.types import TYPES
from spapi_inbox.runtime.clock import HOUR, MINUTE, parse_time
from spapi_inbox.runtime.errors import Problem
from spapi_inbox.runtime.telemetry import Metric, log
from spapi_inbox.wiring.services import Services

# How long a message stays away after each failed receive. The DLQ takes it after the fifth, so
# these decide how long an outage can last: over eight hours. Junk gains nothing by waiting.
RETRY_AFTER = (30, 15 * MINUTE, 2 * HOUR, 6 * HOUR, 30)
RETRY_JUNK_AFTER = 1
WAIT_FOR_KEY = 10  # seconds; longer means that storage is hanging
METRICS = {
    Outcome.ACCEPTED: Metric.ACCEPTED,
    Outcome.DUPLICATE: Metric.DUPLICATE,
    Outcome.HELD: Metric.HELD,
    Outcome.REJECTED: Metric.REJECTED,
}


class ThreadedBatchProcessor(BatchProcessor):
    def __init__(self, executor: Executor) -> None:
        super().__init__(EventType.SQS, raise_on_entire_batch_failure=False)
        self._executor = executor

    def process(self) -> list[Any]:
        return list(self._executor.map(self._process_record, self.records))


class IngestBatch:
    """One invocation."""

    def __init__(self, services: Services, ingest: Ingest) -> None:
        self._services = services
        self._ingest = ingest
        self._key_locks: dict[tuple[Any, ...], threading.Lock] = {}
        self._counted: list[str] = []
        self._lanes_to_wake: set[str] = set()

    def run(self, event: dict[str, Any]) -> PartialItemFailureResponse:
        services = self._services
        processor = ThreadedBatchProcessor(services.pool)
        response = process_partial_response(event, self._record, processor)

        # Everything is committed. What follows only adds speed and figures, so it fails nothing.
        extras = [partial(services.turns.wake, lane) for lane in sorted(self._lanes_to_wake)]
        if self._counted:
            extras.append(
                partial(services.store.counts.add, Counter(self._counted), services.clock.now())
            )
        list(services.pool.map(_best_effort, extras))
        return response

    def _record(self, record: SQSRecord) -> None:
        receives = int(record.raw_event.get("attributes", {}).get("ApproximateReceiveCount", 1))
        notification = parse(record.body)
        if isinstance(notification, Rejected):
            log.warning(
                "Rejected", extra={"message_id": record.message_id, "reason": notification.reason}
            )
            if receives == 1:
                self._count(Outcome.REJECTED, Outcome.REJECTED)
            self._put_off(record, RETRY_JUNK_AFTER)
            raise Problem(notification.reason)
        try:
            receipt = self._accept_in_turn(notification)
        except Exception:
            log.exception("Not recorded", extra={"notification_id": notification.id})
            self._put_off(record, RETRY_AFTER[min(receives, len(RETRY_AFTER)) - 1])
            raise
        self._lanes_to_wake.update(receipt.lanes_to_wake)
        if notification.skus != (PROBE_SKU,):  # the doctor's probe is no sign of life from Amazon
            self._observe(notification, receipt)

    def _accept_in_turn(self, notification: Notification) -> Receipt:
        """Transactions on one work key would only cancel each other, so they take turns."""
        subject = (notification.skus, notification.asins, notification.reference)
        key = (
            notification.seller_id,
            subject if notification.action == "read" else notification.id,
        )
        lock = self._key_locks.setdefault(key, threading.Lock())
        if not lock.acquire(timeout=WAIT_FOR_KEY):
            raise TimeoutError("An earlier record for the same key is still being written")
        try:
            return self._ingest.accept(notification)
        finally:
            lock.release()

    def _put_off(self, record: SQSRecord, seconds: int) -> None:
        _best_effort(
            lambda: self._services.aws("sqs").change_message_visibility(
                QueueUrl=self._services.environment.queue_url,
                ReceiptHandle=record.receipt_handle,
                VisibilityTimeout=seconds,
            )
        )

    def _observe(self, notification: Notification, receipt: Receipt) -> None:
        name: str = receipt.outcome
        if receipt.outcome is Outcome.ACCEPTED:
            name = notification.type if notification.type in TYPES else "OTHER"
            if sent_at := parse_time(notification.event_time):
                delay = self._services.clock.now() - sent_at
                self._services.meter.time(Metric.DELIVERY_DELAY, delay)
        self._count(receipt.outcome, name)
        fields = {
            "notification_id": notification.id,
            "type": notification.type,
            "seller_id": receipt.seller_id,
            "skus": notification.skus or None,
            "cause": receipt.hold and receipt.hold.cause,
        }
        log.info(receipt.outcome.capitalize(), extra=fields)

    def _count(self, outcome: Outcome, name: str) -> None:
        self._services.meter.count(METRICS[outcome])
        self._counted.append(name)


def _best_effort(action: Callable[[], object]) -> None:
    try:
        action()
    except Exception:
        log.warning("Skipped a step that only adds speed or figures", exc_info=True)
