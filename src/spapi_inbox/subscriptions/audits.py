"""What the last check of each lane's subscriptions found."""

from spapi_inbox.lane import Lane
from spapi_inbox.wiring import Services
from spapi_inbox.work import Cause, Kind, Mark, WorkKey


def drift(services: Services) -> dict[str, list[str]]:
    """What is wrong, by lane id, from the table alone. Lanes that are fine or unchecked are absent.

    It costs one query while nothing has drifted, and two otherwise.
    """
    found = services.subscriptions.drift()
    registered = {lane.id for lane in services.lanes.registered()} if found else set()
    return {lane: findings for lane, findings in found.items() if lane in registered}


def record_audit(services: Services, lane: Lane, findings: list[str]) -> None:
    """Record what a command has left, and start the lane's daily check."""
    # The mark goes first: it supersedes a check in flight, which may have seen the old state.
    services.mark(lane, [Mark(WorkKey(lane.id, Kind.AUDIT), Cause.OPERATOR)])
    services.table.write(services.subscriptions.put_drift(lane.id, findings))
    services.turns.wake(lane.id)
