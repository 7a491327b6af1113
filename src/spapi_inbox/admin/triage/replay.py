"""Sending saved messages to the queue, as Amazon would."""

import re
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor
from dataclasses import dataclass
from typing import TYPE_CHECKING

from spapi_inbox.admin.api_record import ApiRecord
from spapi_inbox.notifications.files import SavedMessage
from spapi_inbox.runtime.batching import sized_chunks
from spapi_inbox.runtime.clock import Clock

if TYPE_CHECKING:
    from types_boto3_sqs import SQSClient

MAX_ENTRIES = 10
MAX_BYTES = 1024 * 1024  # SQS's limit for one message, and for a whole batch
RETRY_AFTER = (0.2, 1, 3)
_FORBIDDEN = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


@dataclass(frozen=True)
class Unsent(ApiRecord):
    file: str
    place: str  # where in the file, such as "line 3"
    reason: str


@dataclass(frozen=True)
class Replayed(ApiRecord):
    sent: int
    failed: int
    failures: tuple[Unsent, ...]


# Passes on one result for each message as it comes, and can show progress meanwhile.
Tracker = Callable[[Iterable[Unsent | None]], Iterable[Unsent | None]]


class Replayer:
    def __init__(self, sqs: "SQSClient", queue_url: str, clock: Clock, pool: Executor) -> None:
        self._sqs = sqs
        self._queue_url = queue_url
        self._clock = clock
        self._pool = pool

    def replay(self, messages: Iterable[SavedMessage], track: Tracker) -> Replayed:
        results = list(track(self._send_all(messages)))
        failures = tuple(filter(None, results))
        return Replayed(len(results) - len(failures), len(failures), failures)

    def _send_all(self, messages: Iterable[SavedMessage]) -> Iterator[Unsent | None]:
        """None for each message that was sent. Batches overlap, so they arrive in no order."""
        sendable = []
        for message in messages:
            if refusal := _refusal(message.body):
                yield Unsent(message.file, message.place, refusal)
            else:
                sendable.append(message)
        batches = sized_chunks(sendable, MAX_ENTRIES, MAX_BYTES, lambda message: message.body)
        for results in self._pool.map(self._send, batches):
            yield from results

    def _send(self, batch: list[SavedMessage]) -> list[Unsent | None]:
        """A call that succeeds can list failed entries. Retry those that SQS blames on itself."""
        results: list[Unsent | None] = [None] * len(batch)
        waiting = list(range(len(batch)))
        for wait in (0, *RETRY_AFTER):
            self._clock.sleep(wait)
            reply = self._sqs.send_message_batch(
                QueueUrl=self._queue_url,
                Entries=[{"Id": str(at), "MessageBody": batch[at].body} for at in waiting],
            )
            failed = {int(entry["Id"]): entry for entry in reply.get("Failed", [])}
            for at in waiting:
                results[at] = None
            for at, entry in failed.items():
                reason = f"SQS refused it ({entry['Code']}). {entry.get('Message', '')}".strip()
                results[at] = Unsent(batch[at].file, batch[at].place, reason)
            waiting = [at for at, entry in failed.items() if not entry["SenderFault"]]
            if not waiting:
                break
        return results


def _refusal(body: str) -> str | None:
    """Why SQS would refuse a body. Some of these would fail the rest of its batch too."""
    if not body:
        return "SQS takes no empty message."
    if forbidden := _FORBIDDEN.search(body):
        return f"SQS takes no message with the character U+{ord(forbidden[0]):04X}."
    if (size := len(body.encode())) > MAX_BYTES:
        return f"It has {size:,} bytes, and SQS takes at most {MAX_BYTES:,}."
    return None
