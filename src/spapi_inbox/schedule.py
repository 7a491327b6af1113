"""The backstop, once a minute: put every lane that has due work in line."""

from spapi_inbox.lane import Lane
from spapi_inbox.wiring import Services
from spapi_inbox.work import Priority


def wake_due_lanes(services: Services) -> None:
    now = services.clock.now()

    def wake_if_due(lane: Lane) -> None:
        for priority in Priority:  # the urgent ones come first
            if services.work.due(lane.id, priority, now, most=1)[0]:
                services.turns.join(lane.id, urgent=priority.urgent)
                return

    lanes = [lane for lane in services.lanes.all() if lane.may_run(now)]
    try:
        list(services.pool.map(wake_if_due, lanes))
    finally:
        services.turns.dispatch()  # also replaces workers that died
