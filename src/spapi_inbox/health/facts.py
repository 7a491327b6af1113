"""What the rules judge: the last survey, and everything that is cheap enough to read afresh."""

from dataclasses import dataclass
from itertools import islice

from spapi_inbox.lane import Lane
from spapi_inbox.notifications.types import TYPES, Effect
from spapi_inbox.store.holds import KEPT
from spapi_inbox.store.notices import Notice
from spapi_inbox.store.status import Progress, PublisherStatus, Survey
from spapi_inbox.store.work import FAILED, RETRYING, work_key
from spapi_inbox.subscriptions import drift
from spapi_inbox.wiring import Services
from spapi_inbox.work import Work

MOST_COUNTED = 500  # holds, failed work, retrying work and unpublished batches stop counting here
SECRET_TYPES = {name for name, kind in TYPES.items() if kind.effect is Effect.HOLD}


@dataclass(frozen=True)
class Queues:
    """SQS's approximate counts of messages."""

    waiting: int
    in_flight: int  # being ingested, or put off after an error
    dlq: int
    rule_dlq: int


@dataclass(frozen=True)
class Trouble:
    """Work that has failed, or is retrying."""

    count: int
    example: Work | None


@dataclass(frozen=True)
class Facts:
    now: float
    survey: Survey | None
    lanes: dict[str, Lane]  # the registered ones, by id
    queues: Queues
    notices: dict[str, Notice]
    drift: dict[str, list[str]]  # what is wrong with the subscriptions, by lane
    holds: int
    secret_held: bool
    failed: Trouble
    retrying: Trouble
    unpublished: int
    publisher: Progress


def gather(
    services: Services, survey: Survey | None, lanes: list[Lane], queues: Queues, unpublished: int
) -> Facts:
    holds = services.holds.count(MOST_COUNTED)
    return Facts(
        now=services.clock.now(),
        survey=survey,
        lanes={lane.id: lane for lane in lanes},
        queues=queues,
        notices=services.notices.latest(),
        drift=drift(services),
        holds=holds,
        secret_held=holds > 0 and _secret_is_held(services),
        failed=_trouble(services, FAILED),
        retrying=_trouble(services, RETRYING),
        unpublished=unpublished,
        publisher=PublisherStatus(services.table).get(),
    )


def count_queues(services: Services) -> Queues:
    names = ["ApproximateNumberOfMessages", "ApproximateNumberOfMessagesNotVisible"]

    def depth(url: str) -> list[int]:
        reply = services.aws("sqs").get_queue_attributes(QueueUrl=url, AttributeNames=names)
        return [int(reply["Attributes"][name]) for name in names]

    environment = services.environment
    urls = (environment.queue_url, environment.dlq_url, environment.rule_dlq_url)
    (waiting, in_flight), dlq, rule_dlq = services.pool.map(depth, urls)
    # A dead letter that someone is looking at is hidden for a while, and is still dead.
    return Queues(waiting, in_flight, sum(dlq), sum(rule_dlq))


def count_unpublished(services: Services) -> int:
    return sum(1 for _ in islice(services.unpublished.names(), MOST_COUNTED))


def _trouble(services: Services, name: str) -> Trouble:
    entries = list(islice(services.table.listed(name, page=MOST_COUNTED), MOST_COUNTED))
    first = services.work.tickets(map(work_key, entries[:1]))
    return Trouble(len(entries), next(iter(first.values()), None))


def _secret_is_held(services: Services) -> bool:
    """Newest first, so that a pile of old holds can't hide it."""
    entries = services.table.listed(KEPT, descending=True, page=MOST_COUNTED)
    return any(entry["type"] in SECRET_TYPES for entry in islice(entries, MOST_COUNTED))
