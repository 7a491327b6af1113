"""The health report as a record: its times are `datetime`s, and it has `as_dict`."""

from dataclasses import dataclass
from typing import Self

from spapi_inbox.admin.api_record import ApiRecord, Time, optional_time, to_time
from spapi_inbox.health import Gauges, Health, Point, Reason, Verdict


@dataclass(frozen=True)
class DayCounts(ApiRecord):
    date: str  # in UTC
    counts: dict[str, int]  # accepted notifications by TYPE, other deliveries by outcome


@dataclass(frozen=True)
class HealthReport(ApiRecord):
    verdict: Verdict
    reasons: tuple[Reason, ...]
    hints: tuple[str, ...]  # worth knowing, though nothing is wrong
    checked_at: Time
    heartbeat_at: Time | None
    queue_depth: int
    dlq_depth: int
    rule_dlq_depth: int
    last_received_at: Time | None  # None if nothing came in the days shown
    last_read_at: Time | None
    days: tuple[DayCounts, ...]  # oldest first; a day with no deliveries is left out
    gauges: Gauges

    @classmethod
    def of(cls, health: Health) -> Self:
        return cls(
            verdict=health.verdict,
            reasons=health.reasons,
            hints=health.hints,
            checked_at=to_time(health.checked_at),
            heartbeat_at=optional_time(health.heartbeat_at),
            queue_depth=health.queue_depth,
            dlq_depth=health.dlq_depth,
            rule_dlq_depth=health.rule_dlq_depth,
            last_received_at=optional_time(health.last_received_at),
            last_read_at=optional_time(health.last_read_at),
            days=tuple(DayCounts(day.date, day.counts) for day in health.days),
            gauges=health.gauges,
        )


@dataclass(frozen=True)
class HealthPoint(ApiRecord):
    at: Time  # the start of the minute
    received: int
    dirty: int
    oldest_dirty_age: float

    @classmethod
    def of(cls, point: Point) -> Self:
        return cls(to_time(point.at), point.received, point.dirty, point.oldest_dirty_age)
