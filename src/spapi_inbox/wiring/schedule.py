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
        start_first_loads(services, lanes)
    finally:
        beat(health.sources(services), lanes, due, services.meter)


def wake_due_lanes(services: Services, lanes: list[Lane], due: wakeups.DueWork) -> None:
    queues = services.store.work.queues
    wakeups.wake_due_lanes(lanes, due, queues, services.turns, services.clock, services.pool)


def start_first_loads(services: Services, lanes: list[Lane]) -> None:
    wakeups.start_first_loads(lanes, services.kinds_on, services.store.work, services.turns)
