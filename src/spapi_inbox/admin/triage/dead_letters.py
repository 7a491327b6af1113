"""Dead letters: what ingest refused, what the partner rule could not deliver, and events that
could not be published.

A message's body is never returned, only the fields parsed from it: it may hold a client secret.
"""

from collections.abc import Callable
from dataclasses import dataclass
from enum import StrEnum
from itertools import islice
from typing import TYPE_CHECKING, Any

from spapi_inbox.admin.api_record import ApiRecord, Time, to_time
from spapi_inbox.admin.filters import AnyOf, matches, several
from spapi_inbox.admin.triage.queue_reader import visit_messages
from spapi_inbox.health.sources import Queues
from spapi_inbox.notifications.normalise import normalise
from spapi_inbox.notifications.parse import Rejected, parse
from spapi_inbox.runtime.environment import Environment
from spapi_inbox.runtime.errors import BadInput, NotFound
from spapi_inbox.store.unpublished import REFUSED_PREFIX, Unpublished

if TYPE_CHECKING:
    from types_boto3_sqs import SQSClient
    from types_boto3_sqs.type_defs import MessageTypeDef

MAX_EXAMINED = 1000  # in each source
NOT_STORED = "It is readable, so ingest failed to store it. Redrive it once storage works."
NOT_ACCEPTED = "The bus refused an event, or none could be made. See the publish function's log."
NOT_PUBLISHED = "The publish function failed until Lambda gave up. See its log."


class Source(StrEnum):
    DLQ = "dlq"
    RULE_DLQ = "rule-dlq"
    UNPUBLISHED = "unpublished"


@dataclass(frozen=True)
class DeadLetter(ApiRecord):
    source: Source
    id: str  # of the message, or the name of the object
    reason: str
    junk: bool = False  # ingest would refuse it again
    sent_at: Time | None = None
    type: str | None = None
    notification_id: str | None = None
    seller_id: str | None = None


@dataclass(frozen=True)
class Handled(ApiRecord):
    source: Source
    id: str
    reason: str | None = None  # why it is still there


@dataclass(frozen=True)
class LetterSearch:
    """A search and what it saw. An action repeats it, since SQS can't fetch a message by id."""

    ids: AnyOf
    seller_id: AnyOf
    look: int
    examined: tuple[DeadLetter, ...]

    @property
    def letters(self) -> list[DeadLetter]:
        return list(filter(self._matches, self.examined))

    @property
    def redrivable(self) -> list[DeadLetter]:
        return list(filter(self.may_redrive, self.examined))

    @property
    def droppable(self) -> list[DeadLetter]:
        return list(filter(self.may_drop, self.examined))

    def may_redrive(self, letter: DeadLetter) -> bool:
        return self._matches(letter) and not letter.junk

    def may_drop(self, letter: DeadLetter) -> bool:
        """A letter that could be redriven is dropped only if it was named by its id."""
        return self._matches(letter) and (letter.junk or self.ids is not None)

    def _matches(self, letter: DeadLetter) -> bool:
        return matches(self.ids, letter.id) and matches(self.seller_id, letter.seller_id)


Wanted = Callable[[DeadLetter], bool]


class DeadLetters:
    def __init__(
        self,
        sqs: "SQSClient",
        environment: Environment,
        unpublished: Unpublished,
        publish: Callable[[list[Any]], list[Any]],
        log_changes: Callable[[list[Any]], None],
        count_queues: Callable[[], Queues],
    ) -> None:
        self._sqs = sqs
        self._queue_url = environment.queue_url
        self._urls = {Source.DLQ: environment.dlq_url, Source.RULE_DLQ: environment.rule_dlq_url}
        self._unpublished = unpublished
        self._publish = publish  # takes stream records, and returns those that failed
        self._log_changes = log_changes
        self._count_queues = count_queues

    def search(
        self,
        ids: AnyOf = None,
        *,
        seller_id: AnyOf = None,
        source: AnyOf = None,
        look: int = MAX_EXAMINED,
        on_truncated: Callable[[Source], object] | None = None,
    ) -> LetterSearch:
        """Examine up to `look` letters in each source. An unknown id raises `NotFound`.

        `on_truncated` is called with each source that may hold more.
        """
        examined: list[DeadLetter] = []
        for each in list(Source) if source is None else map(_source, several(source)):
            found = self._read(each, look)
            if len(found) == look and on_truncated:
                on_truncated(each)
            examined += found
        if unknown := set(several(ids)).difference(letter.id for letter in examined):
            raise NotFound(f"There is no dead letter {min(unknown)}. See `spapi-inbox dlq list`.")
        return LetterSearch(ids, seller_id, look, tuple(examined))

    def sample(self, size: int) -> list[DeadLetter]:
        """Up to `size` from each source, without the second that a search waits on each queue."""
        queues = self._count_queues()
        depths = {Source.DLQ: queues.dlq, Source.RULE_DLQ: queues.rule_dlq}
        sizes = {source: min(depths.get(source, size), size) for source in Source}
        return [letter for source, most in sizes.items() for letter in self._read(source, most)]

    def redrive(self, search: LetterSearch) -> list[Handled]:
        """Send the `redrivable` letters again. Each is deleted only after it has been sent."""
        handled: list[Handled] = []
        for source in _sources(search.redrivable):
            if source is Source.UNPUBLISHED:
                batches = filter(search.may_redrive, self._read(source, search.look))
                handled += map(self._republish, batches)
            else:
                handled += self._take(source, search.look, search.may_redrive, resend=True)
        return handled

    def drop(self, search: LetterSearch) -> list[Handled]:
        """Delete the `droppable` letters for good."""
        handled: list[Handled] = []
        for source in _sources(search.droppable):
            if source is Source.UNPUBLISHED:
                batches = filter(search.may_drop, self._read(source, search.look))
                handled += map(self._drop_batch, batches)
            else:
                handled += self._take(source, search.look, search.may_drop, resend=False)
        return handled

    def _read(self, source: Source, most: int) -> list[DeadLetter]:
        """Up to `most` letters, in no order. Nothing is changed."""
        if source is Source.UNPUBLISHED:
            return list(map(_batch_letter, islice(self._unpublished.names(), most)))
        letters: dict[str, DeadLetter] = {}

        def keep(message: "MessageTypeDef") -> bool:
            letters[message["MessageId"]] = _message_letter(source, message)
            return False

        visit_messages(self._sqs, self._urls[source], most, keep)
        return list(letters.values())

    def _take(self, source: Source, most: int, wanted: Wanted, *, resend: bool) -> list[Handled]:
        """Delete the wanted messages from a queue, after sending each to ingest if `resend`."""
        taken: dict[str, Handled] = {}

        def take(message: "MessageTypeDef") -> bool:
            letter = _message_letter(source, message)
            if not wanted(letter):
                return False
            if resend:
                self._sqs.send_message(QueueUrl=self._queue_url, MessageBody=message["Body"])
            taken[letter.id] = Handled(source, letter.id)
            return True

        visit_messages(self._sqs, self._urls[source], most, take)
        return list(taken.values())

    def _republish(self, letter: DeadLetter) -> Handled:
        records = self._unpublished.records(letter.id)
        if failed := self._publish(records):
            reason = f"{len(failed)} of its {len(records)} events failed again."
            return Handled(letter.source, letter.id, reason)
        return self._delete_batch(letter)

    def _drop_batch(self, letter: DeadLetter) -> Handled:
        """Its events are given up, but followers of the change log must not miss its changes."""
        self._log_changes(self._unpublished.records(letter.id))
        return self._delete_batch(letter)

    def _delete_batch(self, letter: DeadLetter) -> Handled:
        self._unpublished.delete(letter.id)
        return Handled(letter.source, letter.id)


def _source(name: str) -> Source:
    try:
        return Source(name)
    except ValueError:
        raise BadInput(f"Unknown source {name!r}. Use one of {', '.join(Source)}.") from None


def _sources(letters: list[DeadLetter]) -> list[Source]:
    return list(dict.fromkeys(letter.source for letter in letters))


def _message_letter(source: Source, message: "MessageTypeDef") -> DeadLetter:
    sent_at = to_time(int(message["Attributes"]["SentTimestamp"]) / 1000)
    parsed = parse(message["Body"])
    if isinstance(parsed, Rejected):
        return DeadLetter(source, message["MessageId"], parsed.reason, junk=True, sent_at=sent_at)
    return DeadLetter(
        source,
        message["MessageId"],
        NOT_STORED if source is Source.DLQ else _rule_error(message),
        sent_at=sent_at,
        type=parsed.type,
        notification_id=parsed.id,
        seller_id=parsed.seller_id,
    )


def _rule_error(message: "MessageTypeDef") -> str:
    attributes = message.get("MessageAttributes", {})
    texts = {name: value.get("StringValue", "unknown") for name, value in attributes.items()}
    code, text = (normalise(texts.get(name, "unknown")) for name in ("ERROR_CODE", "ERROR_MESSAGE"))
    return f"EventBridge could not send it to the queue ({code}): {text}"


def _batch_letter(name: str) -> DeadLetter:
    reason = NOT_ACCEPTED if name.startswith(REFUSED_PREFIX) else NOT_PUBLISHED
    return DeadLetter(Source.UNPUBLISHED, name, reason)
