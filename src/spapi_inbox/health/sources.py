"""What health reads from."""

from collections.abc import Callable, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass
from typing import TYPE_CHECKING, Final

from spapi_inbox.reconcile.kind import AnyKind
from spapi_inbox.runtime.clock import Clock
from spapi_inbox.runtime.environment import Environment
from spapi_inbox.settings import Settings
from spapi_inbox.store.stores import Store

if TYPE_CHECKING:
    from types_boto3_sqs import SQSClient

VISIBLE: Final = "ApproximateNumberOfMessages"
HIDDEN: Final = "ApproximateNumberOfMessagesNotVisible"


@dataclass(frozen=True)
class Queues:
    """SQS's approximate counts of messages."""

    waiting: int
    in_flight: int  # being ingested, or put off after an error
    dlq: int
    rule_dlq: int
    consumer_dlqs: int = 0


@dataclass(frozen=True)
class Sources:
    store: Store
    kinds: Sequence[AnyKind]
    settings: Settings
    clock: Clock
    pool: Executor
    count_queues: Callable[[], Queues]


def count_queues(sqs: "SQSClient", environment: Environment, pool: Executor) -> Queues:
    def depth(url: str) -> tuple[int, int]:
        counts = sqs.get_queue_attributes(QueueUrl=url, AttributeNames=[VISIBLE, HIDDEN])
        return int(counts["Attributes"][VISIBLE]), int(counts["Attributes"][HIDDEN])

    urls = (environment.queue_url, environment.dlq_url, environment.rule_dlq_url)
    counts = pool.map(depth, [*urls, *environment.consumer_dlq_urls.split()])
    (waiting, in_flight), dlq, rule_dlq, *consumer_dlqs = counts
    # Listing a dead letter hides it for a while, so the hidden ones count too.
    return Queues(waiting, in_flight, sum(dlq), sum(rule_dlq), sum(map(sum, consumer_dlqs)))
