"""Sending saved messages to the queue, as Amazon would."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import partial

from spapi_inbox.notifications.files import SavedMessage
from spapi_inbox.runtime.batching import sized_chunks
from spapi_inbox.wiring.services import Services

MAX_ENTRIES = 10
MAX_BYTES = 1024 * 1024  # SQS's limit for one message, and for a whole batch
RETRY_AFTER = (0.2, 1, 3)
_FORBIDDEN = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


@dataclass(frozen=True)
class Sending:
    message: SavedMessage
    failure: str | None = None


def replay(services: Services, messages: Iterable[SavedMessage]) -> Iterator[Sending]:
    """What became of each message. Batches overlap, so they arrive in no order."""
    sendable = []
    for message in messages:
        if refusal := _refusal(message.body):
            yield Sending(message, refusal)
        else:
            sendable.append(message)
    batches = sized_chunks(sendable, MAX_ENTRIES, MAX_BYTES, lambda message: message.body)
    for sendings in services.pool.map(partial(_send, services), batches):
        yield from sendings


def _refusal(body: str) -> str | None:
    """Why SQS would refuse a body. Some of these would fail the rest of its batch too."""
    if not body:
        return "SQS takes no empty message."
    if forbidden := _FORBIDDEN.search(body):
        return f"SQS takes no message with the character U+{ord(forbidden[0]):04X}."
    if (size := len(body.encode())) > MAX_BYTES:
        return f"It has {size:,} bytes, and SQS takes at most {MAX_BYTES:,}."
    return None


def _send(services: Services, batch: list[SavedMessage]) -> list[Sending]:
    """Entries fail one by one inside a 200. Those that are not our fault are tried again."""
    sendings = {str(number): Sending(message) for number, message in enumerate(batch)}
    waiting = list(sendings)
    for wait in (0, *RETRY_AFTER):
        services.clock.sleep(wait)
        reply = services.aws("sqs").send_message_batch(
            QueueUrl=services.environment.queue_url,
            Entries=[{"Id": id, "MessageBody": sendings[id].message.body} for id in waiting],
        )
        failed = {entry["Id"]: entry for entry in reply.get("Failed", [])}
        for id in waiting:
            entry = failed.get(id)
            failure = entry and f"SQS refused it ({entry['Code']}). {entry.get('Message', '')}"
            sendings[id] = Sending(sendings[id].message, failure and failure.strip())
        waiting = [id for id, entry in failed.items() if not entry["SenderFault"]]
        if not waiting:
            break
    return list(sendings.values())
