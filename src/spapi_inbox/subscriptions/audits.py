"""What the last check of each lane's subscriptions found."""

from spapi_inbox.domain.drift import Drift
from spapi_inbox.store.stores import Store


def drift(store: Store) -> dict[str, list[Drift]]:
    """What is wrong, by lane id, from the table alone. Lanes that are fine or unchecked are absent.

    It costs one query while nothing has drifted, and two otherwise.
    """
    found = store.subscriptions.drift()
    registered = {lane.id for lane in store.lanes.registered()} if found else set()
    return {lane: findings for lane, findings in found.items() if lane in registered}
