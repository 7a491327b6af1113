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

from spapi_inbox.domain.lane import Lane
from spapi_inbox.ingest.accept import Ingest, Outcome, Receipt
from spapi_inbox.notifications.parse import PROBE_SKU, Notification, Rejected, parse
from spapi_inbox.notifications.types import TYPES
from spapi_inbox.reconcile.turns import Turns
from spapi_inbox.runtime.clock import HOUR, MINUTE, Clock, parse_time
from spapi_inbox.runtime.errors import Problem
from spapi_inbox.runtime.telemetry import Meter, Metric, log
from spapi_inbox.store.counts import Counts

# How long a message is hidden after each failed receive. The DLQ takes it after the fifth, so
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

    def __init__(
        self,
        ingest: Ingest,
        turns: Turns,
        counts: Counts,
        delay_message: Callable[[str, int], None],
        *,
        clock: Clock,
        meter: Meter,
        pool: Executor,
    ) -> None:
        self._ingest = ingest
        self._turns = turns
        self._counts = counts
        self._delay_message = delay_message  # by its receipt handle, for that many seconds
        self._clock = clock
        self._meter = meter
        self._pool = pool
        self._key_locks: dict[tuple[Any, ...], threading.Lock] = {}
        self._counted: list[str] = []
        self._marked_lanes: dict[str, Lane] = {}

    def run(self, event: dict[str, Any]) -> PartialItemFailureResponse:
        processor = ThreadedBatchProcessor(self._pool)
        response = process_partial_response(event, self._record, processor)

        # Everything is committed. What follows only adds speed and figures, so it fails nothing.
        lanes = [lane for _, lane in sorted(self._marked_lanes.items())]
        extras = [partial(self._turns.wake_runnable, [lane]) for lane in lanes]
        if self._counted:
            extras.append(partial(self._counts.add, Counter(self._counted), self._clock.now()))
        list(self._pool.map(_best_effort, extras))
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
            self._delay(record, RETRY_JUNK_AFTER)
            raise Problem(notification.reason)
        try:
            receipt = self._accept_under_key_lock(notification)
        except Exception:
            log.exception("Not recorded", extra={"notification_id": notification.id})
            self._delay(record, RETRY_AFTER[min(receives, len(RETRY_AFTER)) - 1])
            raise
        self._marked_lanes.update({lane.id: lane for lane in receipt.marked_lanes})
        if notification.skus != (PROBE_SKU,):  # the doctor's probe is not counted as traffic
            self._observe(notification, receipt)

    def _accept_under_key_lock(self, notification: Notification) -> Receipt:
        """Transactions on one work key would cancel each other, so they run in series."""
        subject = (
            (notification.order_id,)
            if notification.order_id
            else (*notification.skus, *notification.asins, notification.reference)
        )
        marks = notification.effect.marks_work
        key = (notification.seller_id, subject if marks else notification.id)
        lock = self._key_locks.setdefault(key, threading.Lock())
        if not lock.acquire(timeout=WAIT_FOR_KEY):
            raise TimeoutError("An earlier record for the same key is still being written")
        try:
            return self._ingest.accept(notification)
        finally:
            lock.release()

    def _delay(self, record: SQSRecord, seconds: int) -> None:
        _best_effort(partial(self._delay_message, record.receipt_handle, seconds))

    def _observe(self, notification: Notification, receipt: Receipt) -> None:
        name: str = receipt.outcome
        if receipt.outcome is Outcome.ACCEPTED:
            name = notification.type if notification.type in TYPES else "OTHER"
            if sent_at := parse_time(notification.event_time):
                delay = self._clock.now() - sent_at
                self._meter.time(Metric.DELIVERY_DELAY, delay)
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
        self._meter.count(METRICS[outcome])
        self._counted.append(name)


def _best_effort(action: Callable[[], object]) -> None:
    try:
        action()
    except Exception:
        log.warning("Skipped a step that only adds speed or figures", exc_info=True)
