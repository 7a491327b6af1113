"""Once a minute: put every lane that has due work in line, as the backstop, then report health."""

from functools import cache, partial

from spapi_inbox.health.heartbeat import beat
from spapi_inbox.health.survey import DueWork
from spapi_inbox.lane import Lane
from spapi_inbox.wiring import Services
from spapi_inbox.work import Due, Priority

# The entries that one tick may read of each priority, shared out among the lanes.
MOST_ENTRIES = 10_000
FEWEST_PER_LANE = 2  # one from each shard, so that the oldest is always seen


def tick(services: Services) -> None:
    """Both halves share one look at the due index, and neither's failure stops the other."""
    lanes = services.lanes.registered()
    most = max(MOST_ENTRIES // (len(lanes) or 1), FEWEST_PER_LANE)
    due = cache(partial(due_work, services, most))
    try:
        wake_due_lanes(services, lanes, due)
    finally:
        beat(services, lanes, due)


def wake_due_lanes(services: Services, lanes: list[Lane], due: DueWork) -> None:
    def wake_if_due(lane: Lane) -> None:
        for priority in Priority:  # the urgent ones come first
            if due(lane.id, priority):
                services.turns.join(lane.id, urgent=priority.urgent)
                return

    now = services.clock.now()
    try:
        list(services.pool.map(wake_if_due, [lane for lane in lanes if lane.may_run(now)]))
    finally:
        services.turns.dispatch()  # also replaces workers that died


def due_work(services: Services, most: int, lane: str, priority: Priority) -> list[Due]:
    wanted = 1 if priority is Priority.TIMED else most  # rechecks are not counted as dirty
    return services.work.due(lane, priority, services.clock.now(), wanted)[0]
