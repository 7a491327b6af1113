"""The event bus: events go in batches, and those that it refuses are sent again."""

from collections.abc import Callable
from concurrent.futures import Executor
from dataclasses import dataclass
from typing import TYPE_CHECKING

from spapi_inbox.events import SOURCE
from spapi_inbox.runtime.batching import sized_chunks
from spapi_inbox.runtime.clock import Clock
from spapi_inbox.runtime.telemetry import log
from spapi_inbox.store.change import Change

if TYPE_CHECKING:
    from types_boto3_events import EventBridgeClient

MAX_ENTRIES = 10
MAX_REQUEST_BYTES = 900_000
RETRY_AFTER = (0.2, 1)


@dataclass(frozen=True)
class BusEntry:
    source: Change
    detail_type: str
    detail: str


class Bus:
    def __init__(
        self, client: Callable[[], "EventBridgeClient"], name: str, clock: Clock, pool: Executor
    ) -> None:
        self._client = client
        self._name = name
        self._clock = clock
        self._pool = pool

    def put(self, entries: list[BusEntry]) -> list[BusEntry]:
        """Returns the entries that failed every attempt."""
        batches = sized_chunks(entries, MAX_ENTRIES, MAX_REQUEST_BYTES, lambda entry: entry.detail)
        return [entry for refused in self._pool.map(self._put_batch, batches) for entry in refused]

    def _put_batch(self, entries: list[BusEntry]) -> list[BusEntry]:
        """EventBridge answers 200 and reports each entry's failure on its own."""
        for wait in (0, *RETRY_AFTER):
            self._clock.sleep(wait)
            results = self._client().put_events(
                Entries=[
                    {
                        "EventBusName": self._name,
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
