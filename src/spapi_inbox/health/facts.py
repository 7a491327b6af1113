"""What the rules judge: the last survey, and everything that is cheap enough to read afresh."""

import zlib
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import islice

from spapi_inbox.domain.drift import Drift
from spapi_inbox.domain.lane import Lane, Status
from spapi_inbox.domain.quota import Priority
from spapi_inbox.domain.work import Work, WorkKey
from spapi_inbox.kinds.listings.work import LISTING
from spapi_inbox.notifications.types import TYPES, Effect
from spapi_inbox.store.holds import FOREIGN, SAMPLED_CAUSES
from spapi_inbox.store.notices import Notice
from spapi_inbox.store.status import Progress, PublisherStatus, Survey
from spapi_inbox.store.table import Row
from spapi_inbox.store.work_rows import FAILED, RETRYING
from spapi_inbox.subscriptions.audits import drift
from spapi_inbox.wiring.services import Services

MOST_COUNTED = 500  # holds, failed work, retrying work and unpublished batches stop counting here
MOST_SKIPPED = 5000  # entries of closed marketplaces, in a list of failed or retrying work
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
    dirty: int  # listings that are marked and wait for the retry, which the survey doesn't see


@dataclass(frozen=True)
class HoldFacts:
    kept: list[Row]  # index entries, newest first
    misdirected: int  # samples from another application that name a registered seller
    harmless: dict[str, int]  # the other samples, by cause

    @property
    def count(self) -> int:
        """The holds that need an operator."""
        return min(len(self.kept) + self.misdirected, MOST_COUNTED)

    @property
    def has_secret(self) -> bool:
        return any(entry["type"] in SECRET_TYPES for entry in self.kept)


@dataclass(frozen=True)
class Facts:
    now: float
    survey: Survey | None
    lanes: dict[str, Lane]  # the registered ones, by id
    queues: Queues
    notices: dict[str, Notice]
    drift: dict[str, list[Drift]]  # what is wrong with the subscriptions, by lane
    holds: HoldFacts
    failed: Trouble
    retrying: Trouble
    unpublished: int
    publisher: Progress


def gather(
    services: Services, survey: Survey | None, lanes: list[Lane], queues: Queues, unpublished: int
) -> Facts:
    by_id = {lane.id: lane for lane in lanes}
    return Facts(
        now=services.clock.now(),
        survey=survey,
        lanes=by_id,
        queues=queues,
        notices=services.store.notices.latest(),
        drift=drift(services),
        holds=_holds(services, lanes),
        failed=_trouble(services, FAILED, by_id),
        retrying=_trouble(services, RETRYING, by_id),
        unpublished=unpublished,
        publisher=PublisherStatus(services.store.table).get(),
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
    return sum(1 for _ in islice(services.store.unpublished.names(), MOST_COUNTED))


def scope_digest(lanes: Iterable[Lane]) -> int:
    """It changes when a seller or a marketplace is added or removed, and when one reopens."""
    scope = sorted(
        (
            lane.id,
            lane.first_revision,
            sorted({*lane.marketplace_ids} - {*lane.closed_marketplace_ids}),
        )
        for lane in lanes
    )
    return zlib.crc32(repr(scope).encode())


def is_running(lane: Lane) -> bool:
    return lane.status is Status.ACTIVE and not lane.fault


def is_closed(lane: Lane | None, key: WorkKey) -> bool:
    """A closed marketplace is reported once, and its waiting work is no further news."""
    return lane is not None and key.marketplace_id in lane.closed_marketplace_ids


def _trouble(services: Services, name: str, lanes: dict[str, Lane]) -> Trouble:
    listed = islice(services.store.work.keys_in_trouble(name, page=MOST_COUNTED), MOST_SKIPPED)
    still_open = (key for key in listed if not is_closed(lanes.get(key.lane), key))
    keys = list(islice(still_open, MOST_COUNTED))
    works = services.store.work.tickets(keys)
    dirty = sum(
        work.dirty and work.priority is Priority.TIMED and work.key.type is LISTING
        for work in works.values()
    )
    return Trouble(len(keys), next(filter(None, map(works.get, keys)), None), dirty)


def _holds(services: Services, lanes: list[Lane]) -> HoldFacts:
    samples = {cause: services.store.holds.samples(cause) for cause in SAMPLED_CAUSES}
    sellers = {lane.seller_id for lane in lanes}
    misdirected = sum(entry.get("seller_id") in sellers for entry in samples[FOREIGN])
    harmless = {cause: len(entries) for cause, entries in samples.items()}
    harmless[FOREIGN] -= misdirected
    return HoldFacts(services.store.holds.kept(MOST_COUNTED), misdirected, harmless)
