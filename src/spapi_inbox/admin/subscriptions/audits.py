"""Recording the drift that a command has left."""

from spapi_inbox.domain.drift import Drift
from spapi_inbox.domain.lane import Lane
from spapi_inbox.domain.work import Cause, Mark, WorkKey
from spapi_inbox.kinds.registry import AUDIT
from spapi_inbox.wiring.services import Services


def record_audit(services: Services, lane: Lane, findings: list[Drift]) -> None:
    """Record what a command has left, and start the lane's daily check."""
    # The mark goes first: it supersedes a check in flight, which may have seen the old state.
    services.store.work.mark(lane, [Mark(WorkKey(lane.id, AUDIT), Cause.OPERATOR)])
    services.store.commit(services.store.subscriptions.put_drift(lane.id, findings))
    services.turns.wake_runnable([lane])
