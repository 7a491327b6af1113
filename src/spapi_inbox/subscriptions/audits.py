"""What the last check of each lane's subscriptions found."""

from spapi_inbox.domain.drift import Drift
from spapi_inbox.wiring.services import Services


def drift(services: Services) -> dict[str, list[Drift]]:
    """What is wrong, by lane id, from the table alone. Lanes that are fine or unchecked are absent.

    It costs one query while nothing has drifted, and two otherwise.
    """
    found = services.store.subscriptions.drift()
    registered = {lane.id for lane in services.store.lanes.registered()} if found else set()
    return {lane: findings for lane, findings in found.items() if lane in registered}
