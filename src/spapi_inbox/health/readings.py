"""What the rules judge: the last survey, and everything that is cheap enough to read afresh."""

import zlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import islice

from spapi_inbox.domain.drift import Drift
from spapi_inbox.domain.lane import Lane, Status
from spapi_inbox.domain.quota import Priority
from spapi_inbox.domain.work import Work, WorkKey
from spapi_inbox.health.sources import Queues, Sources
from spapi_inbox.notifications.types import TYPES, Effect
from spapi_inbox.reconcile.kind import AnyKind, kind_of
from spapi_inbox.store.holds import FOREIGN, SAMPLED_CAUSES, HoldSummary
from spapi_inbox.store.notices import Notice
from spapi_inbox.store.removals import PendingRemoval
from spapi_inbox.store.status import PublisherProgress, Survey
from spapi_inbox.store.stores import Store
from spapi_inbox.store.work_rows import FAILED, RETRYING
from spapi_inbox.subscriptions.audits import drift

MOST_COUNTED = 500  # holds, failed work, retrying work and unpublished batches stop counting here
MOST_SKIPPED = 5000  # entries of closed marketplaces, in a list of failed or retrying work
SECRET_TYPES = {name for name, kind in TYPES.items() if kind.effect is Effect.HOLD}


@dataclass(frozen=True)
class Trouble:
    """Work that has failed, or is retrying."""

    count: int
    example: Work | None
    dirty: int  # records that are marked and wait for the retry, which the survey doesn't see


@dataclass(frozen=True)
class HoldCounts:
    kept: list[HoldSummary]  # newest first
    misdirected: int  # samples from another application that name a registered seller
    harmless: dict[str, int]  # the other samples, by cause

    @property
    def count(self) -> int:
        """The holds that need an operator."""
        return min(len(self.kept) + self.misdirected, MOST_COUNTED)

    @property
    def has_secret(self) -> bool:
        return any(entry.type in SECRET_TYPES for entry in self.kept)


@dataclass(frozen=True)
class Readings:
    now: float
    survey: Survey | None
    lanes: dict[str, Lane]  # the registered ones, by id
    queues: Queues
    notices: dict[str, Notice]
    drift: dict[str, list[Drift]]  # what is wrong with the subscriptions, by lane
    holds: HoldCounts
    failed: Trouble
    retrying: Trouble
    unpublished: int
    publisher: PublisherProgress
    removals: list[PendingRemoval]
    public_application: bool
    kinds: Sequence[AnyKind]  # those that are on


def gather(
    sources: Sources,
    now: float,
    survey: Survey | None,
    lanes: list[Lane],
    queues: Queues,
    unpublished: int,
) -> Readings:
    store = sources.store
    by_id = {lane.id: lane for lane in lanes}
    return Readings(
        now=now,
        survey=survey,
        lanes=by_id,
        queues=queues,
        notices=store.notices.latest(),
        drift=drift(store),
        holds=_holds(store, lanes),
        failed=_trouble(sources, FAILED, by_id),
        retrying=_trouble(sources, RETRYING, by_id),
        unpublished=unpublished,
        publisher=store.publisher.get(),
        removals=store.removals.all(),
        public_application=sources.settings.public_application,
        kinds=sources.kinds,
    )


def count_unpublished(store: Store) -> int:
    return sum(1 for _ in islice(store.unpublished.names(), MOST_COUNTED))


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


def is_suspended(kinds: Sequence[AnyKind], lane: Lane | None, key: WorkKey) -> bool:
    """Rules skip the work of a kind that is off, or that has a finding as paused or closed."""
    if (kind := kind_of(kinds, key.type)) is None:
        return True
    return lane is not None and (
        key.marketplace_id in kind.closed_in(lane) or kind.record in lane.paused_kinds
    )


def _trouble(sources: Sources, name: str, lanes: dict[str, Lane]) -> Trouble:
    store = sources.store
    listed = islice(store.work.keys_in_trouble(name, page=MOST_COUNTED), MOST_SKIPPED)
    still_open = (
        key for key in listed if not is_suspended(sources.kinds, lanes.get(key.lane), key)
    )
    keys = list(islice(still_open, MOST_COUNTED))
    works = store.work.tickets(keys)
    dirty = sum(
        work.dirty and work.priority is Priority.TIMED and work.key.type.is_record
        for work in works.values()
    )
    return Trouble(len(keys), next(filter(None, map(works.get, keys)), None), dirty)


def _holds(store: Store, lanes: list[Lane]) -> HoldCounts:
    samples = {cause: store.holds.samples(cause) for cause in SAMPLED_CAUSES}
    sellers = {lane.seller_id for lane in lanes}
    misdirected = sum(entry.seller_id in sellers for entry in samples[FOREIGN])
    harmless = {cause: len(entries) for cause, entries in samples.items()}
    harmless[FOREIGN] -= misdirected
    return HoldCounts(store.holds.kept(MOST_COUNTED), misdirected, harmless)
