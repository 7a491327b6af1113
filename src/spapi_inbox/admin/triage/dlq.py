"""Dead letters: what ingest refused, what the partner rule could not deliver, and events that
could not be published.

A queue can only be read by receiving from it, which hides each message. Whatever is not deleted is
made visible again before a function here returns. A body is never handed out, only what parsing
makes of it: it is as Amazon sent it, and may hold a client secret.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from enum import StrEnum
from itertools import islice
from typing import Any

from spapi_inbox.notifications.normalise import normalise
from spapi_inbox.notifications.parse import Rejected, parse
from spapi_inbox.publish.stream import publish
from spapi_inbox.runtime.batching import chunks
from spapi_inbox.runtime.clock import MINUTE, iso
from spapi_inbox.store.unpublished import REFUSED_PREFIX
from spapi_inbox.wiring.services import Services

BATCH = 10
# Should the process be killed, this is how long messages stay hidden: about the time of the walk.
HIDDEN_AT_LEAST, HIDDEN_PER_MESSAGE, HIDDEN_AT_MOST = 30, 0.1, 15 * MINUTE

NOT_STORED = "It is readable, so ingest failed to store it. Redrive it once storage works."
NOT_ACCEPTED = "The bus refused an event, or none could be made. See the publish function's log."
NOT_PUBLISHED = "The publish function failed until Lambda gave up. See its log."

Message = dict[str, Any]  # as SQS returns it


class Source(StrEnum):
    DLQ = "dlq"
    RULE_DLQ = "rule-dlq"
    UNPUBLISHED = "unpublished"


@dataclass(frozen=True)
class Letter:
    source: Source
    id: str  # of the message, or the name of the object
    reason: str
    junk: bool = False  # ingest would refuse it again
    sent_at: str | None = None
    type: str | None = None
    notification_id: str | None = None
    seller_id: str | None = None


@dataclass(frozen=True)
class Handled:
    letter: Letter
    failure: str | None = None  # why it is still there


Wanted = Callable[[Letter], bool]
Action = Callable[[Letter, Message], bool]  # true if the message may now be deleted


def survey(services: Services, source: Source, most: int) -> list[Letter]:
    """Up to `most` letters, in no order. Nothing is changed."""
    if source is Source.UNPUBLISHED:
        return list(map(_unpublished, islice(services.store.unpublished.names(), most)))
    return _walk(services, source, most, lambda letter, message: False)


def redrive(services: Services, source: Source, wanted: Wanted, most: int) -> list[Handled]:
    """Send letters round again, less junk. Each is deleted only after it has been sent."""
    if source is Source.UNPUBLISHED:
        letters = filter(wanted, survey(services, source, most))
        return [_publish_again(services, letter) for letter in letters]

    def send(letter: Letter, message: Message) -> bool:
        if letter.junk or not wanted(letter):
            return False
        queue_url = services.environment.queue_url
        services.aws("sqs").send_message(QueueUrl=queue_url, MessageBody=message["Body"])
        return True

    letters = filter(wanted, _walk(services, source, most, send))
    return [Handled(letter) for letter in letters if not letter.junk]


def drop(services: Services, source: Source, wanted: Wanted, most: int) -> list[Handled]:
    if source is Source.UNPUBLISHED:
        letters = list(filter(wanted, survey(services, source, most)))
        for letter in letters:
            services.store.unpublished.delete(letter.id)
    else:
        letters = _walk(services, source, most, lambda letter, message: wanted(letter))
    return list(map(Handled, filter(wanted, letters)))


def _publish_again(services: Services, letter: Letter) -> Handled:
    records = services.store.unpublished.records(letter.id)
    if left := publish(services, records):
        return Handled(letter, f"{len(left)} of its {len(records)} events failed again.")
    services.store.unpublished.delete(letter.id)
    return Handled(letter)


def _walk(services: Services, source: Source, most: int, act: Action) -> list[Letter]:
    sqs, environment = services.aws("sqs"), services.environment
    url = environment.dlq_url if source is Source.DLQ else environment.rule_dlq_url
    letters: dict[str, Letter] = {}
    hidden: dict[str, str] = {}  # receipt handles by message id
    try:
        for batch in _receive(sqs, url, most):
            hidden |= {message["MessageId"]: message["ReceiptHandle"] for message in batch}
            for message in batch:
                letter = letters[message["MessageId"]] = _letter(source, message)
                if act(letter, message):
                    sqs.delete_message(QueueUrl=url, ReceiptHandle=message["ReceiptHandle"])
                    hidden.pop(letter.id, None)
    finally:
        for handles in chunks(hidden.values(), BATCH):
            entries = [
                {"Id": str(number), "ReceiptHandle": handle, "VisibilityTimeout": 0}
                for number, handle in enumerate(handles)
            ]
            sqs.change_message_visibility_batch(QueueUrl=url, Entries=entries)
    return list(letters.values())


def _receive(sqs: Any, url: str, most: int) -> Iterator[list[Message]]:
    """A message that comes round twice counts twice, so this ends on any queue."""
    seconds = int(min(HIDDEN_AT_LEAST + most * HIDDEN_PER_MESSAGE, HIDDEN_AT_MOST))
    while most > 0:
        batch = sqs.receive_message(
            QueueUrl=url,
            MaxNumberOfMessages=min(most, BATCH),
            VisibilityTimeout=seconds,
            WaitTimeSeconds=1,  # with no wait, SQS asks only some of its servers
            MessageSystemAttributeNames=["SentTimestamp"],
            MessageAttributeNames=["ERROR_CODE", "ERROR_MESSAGE"],
        ).get("Messages")
        if not batch:
            return
        most -= len(batch)
        yield batch


def _letter(source: Source, message: Message) -> Letter:
    sent_at = iso(int(message["Attributes"]["SentTimestamp"]) / 1000)
    parsed = parse(message["Body"])
    if isinstance(parsed, Rejected):
        return Letter(source, message["MessageId"], parsed.reason, junk=True, sent_at=sent_at)
    return Letter(
        source,
        message["MessageId"],
        NOT_STORED if source is Source.DLQ else _rule_error(message),
        sent_at=sent_at,
        type=parsed.type,
        notification_id=parsed.id,
        seller_id=parsed.seller_id,
    )


def _rule_error(message: Message) -> str:
    attributes = message.get("MessageAttributes", {})
    code, text = (
        normalise(attributes.get(name, {}).get("StringValue", "unknown"))
        for name in ("ERROR_CODE", "ERROR_MESSAGE")
    )
    return f"EventBridge could not send it to the queue ({code}): {text}"


def _unpublished(name: str) -> Letter:
    reason = NOT_ACCEPTED if name.startswith(REFUSED_PREFIX) else NOT_PUBLISHED
    return Letter(Source.UNPUBLISHED, name, reason)
