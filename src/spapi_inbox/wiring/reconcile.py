"""The reconciler, put together for one lane."""

from copy import copy

from spapi_inbox.domain.lane import Lane, Status
from spapi_inbox.kinds.registry import AUDIT
from spapi_inbox.reconcile.context import LaneContext
from spapi_inbox.reconcile.imports import import_step
from spapi_inbox.reconcile.worker import Next, Worker
from spapi_inbox.wiring.services import Services
from spapi_inbox.wiring.subscriptions import daily_audit


def reconcile(services: Services, lane_id: str, turn_id: str, seconds_left: float) -> Next:
    deadline = services.clock.now() + seconds_left
    turn = services.turns.renew(lane_id, turn_id)
    if turn is None:
        return Next()
    lane = services.store.lanes.get(lane_id)
    if lane is None or lane.status is not Status.ACTIVE:
        return Next(again=services.turns.release(turn) is not None)
    steps = {AUDIT: daily_audit(services)}
    for kind in services.kinds_on:
        steps |= {**kind.tasks, kind.import_task: import_step}
    worker = Worker(lane_contexts(services, lane), steps, services.turns, turn, services.jobs)
    return worker.run(deadline)


def lane_contexts(services: Services, lane: Lane) -> list[LaneContext]:
    """One for each kind that is on. Their clients share a pacer and a login."""
    client = services.amazon(lane)
    return [
        LaneContext(
            lane,
            copy(client),
            kind,
            services.store,
            services.settings,
            services.clock,
            services.meter,
            services.pool,
        )
        for kind in services.kinds_on
    ]
