"""What an operator is shown. Its reads grow with the number of lanes, and with nothing else."""

from dataclasses import dataclass
from itertools import groupby

from spapi_inbox.domain.lane import Status
from spapi_inbox.health.conditions import hints
from spapi_inbox.health.readings import Readings, count_unpublished, gather
from spapi_inbox.health.rules import Reason, Verdict, judge, verdict_of
from spapi_inbox.health.sources import Sources
from spapi_inbox.runtime.clock import DAY, MINUTE
from spapi_inbox.store.counts import Day
from spapi_inbox.store.status import Survey, Surveys

DAYS_SHOWN = 7


@dataclass(frozen=True)
class Gauges:
    """Counts stop at a cap. Ages are in seconds. Those from the survey are up to a minute old."""

    dirty: int
    oldest_dirty_age: float
    sweep_age: float
    holds: int
    failed_work: int
    retrying_work: int
    unpublished: int
    lanes: int
    paused_lanes: int

    @classmethod
    def of(cls, readings: Readings) -> "Gauges":
        survey, lanes = readings.survey or Survey(readings.now), readings.lanes.values()
        return cls(
            dirty=survey.dirty + readings.retrying.dirty + readings.failed.dirty,
            oldest_dirty_age=survey.oldest_dirty_age,
            sweep_age=survey.sweep_age,
            holds=readings.holds.count,
            failed_work=readings.failed.count,
            retrying_work=readings.retrying.count,
            unpublished=readings.unpublished,
            lanes=len(lanes),
            paused_lanes=sum(lane.status is Status.PAUSED or bool(lane.fault) for lane in lanes),
        )


@dataclass(frozen=True)
class Health:
    verdict: Verdict
    reasons: tuple[Reason, ...]
    hints: tuple[str, ...]  # worth knowing, though nothing is wrong
    checked_at: float
    heartbeat_at: float | None
    queue_depth: int
    dlq_depth: int
    rule_dlq_depth: int
    last_received_at: float | None  # None if nothing came in the days shown
    last_read_at: float | None  # for a notification or a sweep, to within a minute
    days: tuple[Day, ...]  # oldest first; a day with no deliveries is left out
    gauges: Gauges


@dataclass(frozen=True)
class Point:
    at: float  # the start of the minute
    received: int
    dirty: int
    oldest_dirty_age: float


def check(sources: Sources) -> Health:
    survey = sources.store.surveys.latest()
    lanes, queues = sources.store.lanes.registered(), sources.count_queues()
    unpublished = count_unpublished(sources.store)
    readings = gather(sources, sources.clock.now(), survey, lanes, queues, unpublished)
    reasons = judge(readings)
    days = sources.store.counts.since(readings.now - (DAYS_SHOWN - 1) * DAY)
    reads = (sources.store.last_read.get(), survey.swept_at if survey else None)
    return Health(
        verdict=verdict_of(reasons),
        reasons=reasons,
        hints=tuple(hints(readings)),
        checked_at=readings.now,
        heartbeat_at=survey.at if survey else None,
        queue_depth=queues.waiting + queues.in_flight,
        dlq_depth=queues.dlq,
        rule_dlq_depth=queues.rule_dlq,
        last_received_at=days[-1].last_received_at if days else None,
        last_read_at=max(filter(None, reads), default=None),
        days=tuple(days),
        gauges=Gauges.of(readings),
    )


def series(surveys: Surveys, now: float, minutes: int) -> list[Point]:
    """Oldest first, for up to two days. A minute in which the schedule did not run has no point."""
    recent = surveys.since(now - minutes * MINUTE)
    points = []
    for minute, group in groupby(recent, key=lambda survey: survey.at // MINUTE * MINUTE):
        *_, last = taken = list(group)
        received = sum(survey.received for survey in taken)
        dirty = last.dirty + last.dirty_retrying
        points.append(Point(minute, received, dirty, last.oldest_dirty_age))
    return points
