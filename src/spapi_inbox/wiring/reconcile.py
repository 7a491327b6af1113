"""The reconciler, put together for one lane."""

from spapi_inbox.domain.lane import Status
from spapi_inbox.kinds.registry import AUDIT
from spapi_inbox.reconcile.context import LaneContext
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
    context = LaneContext(
        lane,
        services.amazon(lane),
        services.kinds,
        services.store,
        services.settings,
        services.clock,
        services.meter,
        services.pool,
    )
    steps = {type: step for kind in services.kinds for type, step in kind.tasks.items()}
    steps[AUDIT] = daily_audit(services)
    return Worker(context, steps, services.turns, turn, services.jobs).run(deadline)
