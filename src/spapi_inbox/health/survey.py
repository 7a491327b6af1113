"""The survey: one bounded pass over the lanes, for the figures that `health` can't afford."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from itertools import islice

from spapi_inbox.batching import chunks
from spapi_inbox.clock import DAY, HOUR, MINUTE
from spapi_inbox.health.conditions import BACKLOG_LIMIT, MOST_NAMED, duration, just_confirmed
from spapi_inbox.health.facts import Queues, count_unpublished
from spapi_inbox.lane import Lane, Status
from spapi_inbox.notifications.types import TYPES
from spapi_inbox.store.listings import Group
from spapi_inbox.store.status import PublisherStatus, Survey
from spapi_inbox.sweep import Phase, Sweep, sweep_marks
from spapi_inbox.wiring import Services
from spapi_inbox.work import Due, Kind, Priority, WorkKey

DueWork = Callable[[str, Priority], list[Due]]  # a lane's oldest entries of one priority

MARKED = [priority for priority in Priority if priority is not Priority.TIMED]
ABOUT_LISTINGS = [name for name in TYPES if name.startswith("LISTINGS_ITEM_")]
LANES_AT_ONCE = 10  # their sweeps' rows come in one request
LONG_QUEUE = 1000
FULL_SWEEP_GRACE = 12 * HOUR  # a report alone can take six
RECENT_SWEEP_GRACE = HOUR
FORGET_MISSES_AFTER = DAY
STREAM_RETENTION = DAY
LIST_BUCKET_EVERY = 5  # minutes, while it is empty: a listing costs as much as forty table reads


@dataclass(frozen=True)
class _LaneFigures:
    id: str
    dirty: int
    oldest_dirty_age: float
    sweep_age: float
    missed_at: float  # when a sweep last finished that had found a missed change, or 0
    slow: str | None
    late_sweep: str | None
    deletion_wave: str | None


def take_survey(
    services: Services, lanes: list[Lane], due: DueWork, queues: Queues, previous: Survey | None
) -> Survey:
    now = services.clock.now()
    last = previous or Survey(now)
    parts = list(
        services.pool.map(lambda some: _Surveyor(services, some, due), chunks(lanes, LANES_AT_ONCE))
    )
    figures = [each for part in parts for each in part.figures]
    look_in_bucket = last.unpublished or now // MINUTE % LIST_BUCKET_EVERY == 0
    survey = Survey(
        at=now,
        dirty=sum(each.dirty for each in figures),
        oldest_dirty_age=round(max((each.oldest_dirty_age for each in figures), default=0), 1),
        sweep_age=round(max((each.sweep_age for each in figures), default=0)),
        swept_at=max((part.swept_at for part in parts), default=0) or None,
        unpublished=count_unpublished(services) if look_in_bucket else 0,
        slow_lanes=_a_few((each.id, each.slow) for each in figures),
        late_sweeps=_a_few((each.id, each.late_sweep) for each in figures),
        deletion_waves=_a_few((each.id, each.deletion_wave) for each in figures),
    )
    missed_at = max((each.missed_at for each in figures), default=0)
    survey = _with_canary(survey, last, PublisherStatus(services.table).get().acknowledged)
    return _with_flow(services, survey, last, queues, missed_at)


def _with_canary(survey: Survey, last: Survey, acknowledged: float) -> Survey:
    """For how long the publisher has left the surveys unacknowledged, and what that has cost."""
    waiting_since = survey.at
    if last.canary_waiting_since and acknowledged < last.at:
        waiting_since = max(last.canary_waiting_since, acknowledged)
    lost_at = survey.at if survey.at - waiting_since > STREAM_RETENTION else last.events_lost_at
    return replace(survey, canary_waiting_since=waiting_since, events_lost_at=lost_at)


def _with_flow(
    services: Services, survey: Survey, last: Survey, queues: Queues, missed_at: float
) -> Survey:
    """What has come in since the last survey, and for how long too little has."""
    now = survey.at
    days = services.counts.since(last.at)
    today = [day for day in days if day.last_received_at // DAY == now // DAY]
    received = sum(day.accepted() for day in days) - last.accepted_today
    heard = sum(day.accepted(ABOUT_LISTINGS) for day in days) > last.about_listings_today

    stuck = queues.waiting >= LONG_QUEUE or (queues.waiting + queues.in_flight and received <= 0)
    # A sweep often sees a change before its notification comes, so only a later silence counts.
    last_missed_at = missed_at if missed_at > last.at else last.last_missed_at
    if heard or now - (last_missed_at or 0) > FORGET_MISSES_AFTER:
        last_missed_at = None
    return replace(
        survey,
        received=max(received, 0),
        accepted_today=sum(day.accepted() for day in today),
        about_listings_today=sum(day.accepted(ABOUT_LISTINGS) for day in today),
        queue_stuck_since=(last.queue_stuck_since or now) if stuck else None,
        first_missed_at=last_missed_at and (last.first_missed_at or last_missed_at),
        last_missed_at=last_missed_at,
    )


class _Surveyor:
    """Measures a few lanes."""

    def __init__(self, services: Services, lanes: list[Lane], due: DueWork) -> None:
        self._services = services
        self._now = services.clock.now()
        kinds = (Kind.FULL_SWEEP, Kind.RECENT_SWEEP)
        works = services.work.tickets(
            mark.key for lane in lanes for mark in sweep_marks(lane, *kinds)
        )
        self._sweeps = {key: Sweep.of(work) for key, work in works.items()}
        self._marked_at = {key: work.dirty_since for key, work in works.items()}
        self.swept_at = max((work.read_at or 0 for work in works.values()), default=0)
        self.figures = [self._measure(lane, due) for lane in lanes]

    def _measure(self, lane: Lane, due: DueWork) -> _LaneFigures:
        marked = [entry for priority in MARKED for entry in due(lane.id, priority)]
        dirty = [entry.at for entry in marked if entry.key.kind is Kind.LISTING]
        full = [mark.key for mark in sweep_marks(lane, Kind.FULL_SWEEP)]
        recent = [mark.key for mark in sweep_marks(lane, Kind.RECENT_SWEEP)]
        sweeps = [self._sweeps.get(key, Sweep()) for key in full + recent]
        # A paused lane has a rule of its own, and its waiting work is no further news.
        running = lane.status is Status.ACTIVE and not lane.fault
        late = (self._late(lane, key) for key in full + recent if running)
        return _LaneFigures(
            id=lane.id,
            dirty=len(dirty),
            oldest_dirty_age=max(self._now - min(dirty, default=self._now), 0),
            sweep_age=max(self._age(lane, key) for key in full),
            missed_at=max(
                (s.finished_at or 0 for s in sweeps if s.missed and s.phase is Phase.IDLE),
                default=0,
            ),
            slow=self._slow(marked) if running else None,
            late_sweep=next(filter(None, late), None),
            deletion_wave=self._deletion_wave(lane),
        )

    def _slow(self, marked: list[Due]) -> str | None:
        """Only notified work counts. An import or a sweep may take as long as it needs."""
        urgent = [entry for entry in marked if entry.priority.urgent]
        oldest = min(urgent, key=lambda entry: entry.at, default=None)
        if oldest is None or self._now - oldest.at <= BACKLOG_LIMIT:
            return None
        # A key keeps the place of its first mark, which may have been the import's.
        work = self._services.work.tickets([oldest.key]).get(oldest.key)
        notified_at = work.notified_at if work and work.importing else None
        waited = self._now - (notified_at or oldest.at)
        return f"Notified work has waited {duration(waited)}." if waited > BACKLOG_LIMIT else None

    def _late(self, lane: Lane, key: WorkKey) -> str | None:
        settings, sweep = self._services.settings, self._sweeps.get(key, Sweep())
        if key.kind is Kind.FULL_SWEEP:
            limit = settings.full_sweep_hours * HOUR * 1.1 + FULL_SWEEP_GRACE
        elif self._sweeps.get(key._replace(kind=Kind.FULL_SWEEP), Sweep()).finished_at:
            limit = settings.recent_sweep_minutes * MINUTE * 1.1 + RECENT_SWEEP_GRACE
        else:
            return None  # it shares its turn with the import
        name = f"The {key.kind.replace('-', ' ')} of {key.marketplace_id}"
        if (age := self._age(lane, key)) > limit:
            return f"{name} has not finished for {duration(age)}."
        return f"{name} is incomplete. {sweep.error}" if sweep.error else None

    def _age(self, lane: Lane, key: WorkKey) -> float:
        sweep = self._sweeps.get(key, Sweep())
        since = sweep.finished_at or sweep.started_at or self._marked_at.get(key) or lane.added_at
        return max(self._now - since, 0)

    def _deletion_wave(self, lane: Lane) -> str | None:
        most = self._services.settings.max_missing_listings
        if just_confirmed(lane, self._now):
            return None
        if self._services.listings.count(lane.id, Group.MISSING, most + 1) <= most:
            return None
        return f"More than {most:,} listings are missing, and none is deleted until you confirm."


def _a_few(troubles: Iterable[tuple[str, str | None]]) -> dict[str, str]:
    return dict(islice(((lane, text) for lane, text in troubles if text), MOST_NAMED))
