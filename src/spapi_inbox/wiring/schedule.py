"""The schedule, put together: each minute it wakes the lanes with due work and reports health."""

from spapi_inbox.domain.lane import Lane
from spapi_inbox.health.heartbeat import beat
from spapi_inbox.reconcile import wakeups
from spapi_inbox.wiring import health
from spapi_inbox.wiring.services import Services


def tick(services: Services) -> None:
    """Health is reported even if waking fails."""
    lanes = services.store.lanes.registered()
    due = wakeups.due_work(
        services.store.work, services.clock, wakeups.entries_per_lane(len(lanes))
    )
    try:
        wake_due_lanes(services, lanes, due)
    finally:
        beat(health.sources(services), lanes, due, services.meter)


def wake_due_lanes(services: Services, lanes: list[Lane], due: wakeups.DueWork) -> None:
    queues, now = services.store.work.queues, services.clock.now()
    wakeups.wake_due_lanes(lanes, due, queues, services.turns, now, services.pool)
