"""Once a minute: put every lane that has due work in line, as the backstop, then report health."""

from functools import cache, partial

from spapi_inbox.domain.lane import Lane
from spapi_inbox.domain.quota import Priority, Queue
from spapi_inbox.domain.work import Due
from spapi_inbox.health.heartbeat import beat
from spapi_inbox.health.survey import DueWork
from spapi_inbox.wiring.services import Services

# The entries that one tick may read of each queue, shared out among the lanes.
MOST_ENTRIES = 10_000
FEWEST_PER_LANE = 2  # one from each shard, so that the oldest is always seen


def tick(services: Services) -> None:
    """Both halves share one look at the due index, and neither's failure stops the other."""
    lanes = services.store.lanes.registered()
    most = max(MOST_ENTRIES // (len(lanes) or 1), FEWEST_PER_LANE)
    due = cache(partial(due_work, services, most))
    try:
        wake_due_lanes(services, lanes, due)
    finally:
        beat(services, lanes, due)


def wake_due_lanes(services: Services, lanes: list[Lane], due: DueWork) -> None:
    def wake_if_due(lane: Lane) -> None:
        for queue in services.store.work.queues:  # the urgent ones come first
            if due(lane.id, queue):
                services.turns.join(lane.id, urgent=queue.priority.urgent)
                return

    now = services.clock.now()
    try:
        list(services.pool.map(wake_if_due, [lane for lane in lanes if lane.may_run(now)]))
    finally:
        services.turns.dispatch()  # also replaces workers that died


def due_work(services: Services, most: int, lane: str, queue: Queue) -> list[Due]:
    wanted = 1 if queue.priority is Priority.TIMED else most  # rechecks are not counted as dirty
    return services.store.work.due(lane, queue, services.clock.now(), wanted)[0]
