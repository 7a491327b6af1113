"""Deleting our subscriptions by their stored ids. It works after a seller has revoked us."""

from collections.abc import Iterable
from math import inf

from spapi_inbox.admin.subscriptions.audits import record_audit
from spapi_inbox.amazon.notifications import NotificationsApi
from spapi_inbox.domain.lane import Lane
from spapi_inbox.notifications.types import ALIASES, TYPES
from spapi_inbox.runtime.errors import BadInput, Problem
from spapi_inbox.settings.subscriptions import suggest
from spapi_inbox.store.subscriptions import Subscription
from spapi_inbox.subscriptions.plan import compare, findings
from spapi_inbox.wiring.services import Services


def application_api(services: Services, region: str, deadline: float = inf) -> NotificationsApi:
    """Share it among a region's lanes: its quota is the application's."""
    client = services.client(region, services.login())
    return NotificationsApi(client, services.clock, deadline=deadline)


def unsubscribe_lane(services: Services, lane: Lane) -> list[str]:
    """Delete all of a lane's subscriptions. Returns the failures, whose ids stay stored."""
    stored = services.store.subscriptions.of_lane(lane.id)
    failures = _delete(services, application_api(services, lane.region), stored)
    services.store.commit(services.store.subscriptions.put_drift(lane.id, []))
    return failures


def find_type(name: str) -> str:
    type = ALIASES.get(name.upper(), name.upper())
    if type not in TYPES:
        raise BadInput(f"There is no notification type {name!r}. {suggest(name, TYPES)}")
    return type


def subscribed_to(
    services: Services, lanes: list[Lane], type: str
) -> dict[Lane, list[Subscription]]:
    """The lanes that have subscriptions of ours to a type."""

    def of_type(lane: Lane) -> list[Subscription]:
        return [each for each in services.store.subscriptions.of_lane(lane.id) if each.type == type]

    found = zip(lanes, services.pool.map(of_type, lanes), strict=True)
    return {lane: stored for lane, stored in found if stored}


def unsubscribe(
    services: Services, chosen: dict[Lane, list[Subscription]]
) -> dict[Lane, list[str]]:
    """Delete what `subscribed_to` found. Returns each lane's failures."""
    apis = {region: application_api(services, region) for region in {ln.region for ln in chosen}}

    def in_lane(lane: Lane) -> list[str]:
        if failures := _delete(services, apis[lane.region], chosen[lane]):
            return failures
        type = chosen[lane][0].type
        earlier = services.store.subscriptions.drift(lane.id).get(lane.id, [])
        others = [drift for drift in earlier if drift.type != type]
        now = compare(type, services.settings, [], [], None)
        record_audit(services, lane, others + findings([now]))
        return []

    return dict(zip(chosen, services.jobs.map(in_lane, chosen), strict=True))


def _delete(services: Services, api: NotificationsApi, stored: Iterable[Subscription]) -> list[str]:
    failures = []
    for subscription in stored:
        try:
            api.unsubscribe(subscription.type, subscription.id)
        except Problem as problem:
            failures.append(f"{subscription.type} ({subscription.id}): {problem}")
        else:
            services.store.subscriptions.delete(subscription.id)
    return failures
