"""What the last check of each lane's subscriptions found."""

from spapi_inbox.domain.lane import Lane
from spapi_inbox.domain.work import Cause, Mark, WorkKey
from spapi_inbox.kinds.registry import AUDIT
from spapi_inbox.wiring.services import Services


def drift(services: Services) -> dict[str, list[str]]:
    """What is wrong, by lane id, from the table alone. Lanes that are fine or unchecked are absent.

    It costs one query while nothing has drifted, and two otherwise.
    """
    found = services.store.subscriptions.drift()
    registered = {lane.id for lane in services.store.lanes.registered()} if found else set()
    return {lane: findings for lane, findings in found.items() if lane in registered}


def record_audit(services: Services, lane: Lane, findings: list[str]) -> None:
    """Record what a command has left, and start the lane's daily check."""
    # The mark goes first: it supersedes a check in flight, which may have seen the old state.
    services.store.work.mark(lane, [Mark(WorkKey(lane.id, AUDIT), Cause.OPERATOR)])
    services.store.table.write(services.store.subscriptions.put_drift(lane.id, findings))
    services.turns.wake(lane.id)
