"""What is live at Amazon for each lane, against the deployed settings. It changes nothing."""

from dataclasses import dataclass, replace
from math import inf

from spapi_inbox.admin.subscriptions.destinations import Destinations
from spapi_inbox.amazon.errors import CallFailed
from spapi_inbox.amazon.notifications import NotificationsApi
from spapi_inbox.domain.drift import SubscriptionState
from spapi_inbox.domain.lane import Lane
from spapi_inbox.notifications.types import TYPES, UNKNOWN
from spapi_inbox.runtime.errors import Problem
from spapi_inbox.settings import Settings
from spapi_inbox.subscriptions.plan import Comparison, compare, refused, types_to_check
from spapi_inbox.wiring.services import Services

EVERY_TYPE = "*"
# No real account. A source in it stands in for one that the settings file does not name.
PLACEHOLDER_ACCOUNT = "000000000000"


@dataclass(frozen=True)
class LaneSubscriptions:
    lane: Lane
    api: NotificationsApi  # with the seller's token
    destinations: Destinations | None  # None if the lane could not be read at all
    comparisons: list[Comparison]


def read_subscriptions(
    services: Services, queue_arn: str, lanes: list[Lane], deadline: float = inf
) -> list[LaneSubscriptions]:
    """Lanes are read side by side. A failure is reported in its own lane and stops no other."""
    regions: dict[str, Destinations | Problem] = {}
    for region in {lane.region for lane in lanes}:
        try:
            regions[region] = Destinations.read(services, region, queue_arn, deadline)
        except Problem as problem:
            regions[region] = problem
    return list(
        services.jobs.map(lambda ln: _read_lane(services, ln, regions[ln.region], deadline), lanes)
    )


def undeployed(local: Settings | None, services: Services) -> str | None:
    """What to say if this stack's settings file asks for other subscriptions than are deployed."""
    deployed = services.settings
    if local is None or local.stack_name != deployed.stack_name:
        return None
    here, there = ({d.type: d for d in each.desired_subscriptions()} for each in (local, deployed))
    keys = [type for type in TYPES if here.get(type) != there.get(type)]
    source = deployed.partner_event_source
    placeholder = source is not None and f"/{PLACEHOLDER_ACCOUNT}/" in source
    if local.partner_event_source != source and (local.partner_event_source or not placeholder):
        keys.append("partner_event_source")
    if not keys:
        return None
    return (
        f"The settings file and the deployed stack differ in {', '.join(keys)}. Subscriptions "
        "follow the deployed settings: run `cdk deploy` first, or update the file if it is stale."
    )


def _read_lane(
    services: Services, lane: Lane, destinations: Destinations | Problem, deadline: float
) -> LaneSubscriptions:
    api = NotificationsApi(services.amazon(lane), services.clock, deadline=deadline)

    def unreadable(problem: Problem) -> LaneSubscriptions:
        return LaneSubscriptions(
            lane, api, None, [Comparison(EVERY_TYPE, SubscriptionState.FAILED, str(problem))]
        )

    if isinstance(destinations, Problem):
        return unreadable(destinations)
    stored = services.store.subscriptions.of_lane(lane.id)
    comparisons = []
    for type in types_to_check(services.settings, stored):
        try:
            live = api.subscriptions(type)
        except Problem as problem:
            if not (isinstance(problem, CallFailed) and problem.permanent):
                return unreadable(problem)
            comparisons.append(refused(type, problem))
            continue
        ours = destinations.ours(TYPES.get(type, UNKNOWN).channel)
        comparison = compare(type, services.settings, live, stored, ours.id if ours else None)
        if comparison.conflict:
            theirs = destinations.describe(comparison.conflict.destination_id)
            detail = f"It is subscribed to {theirs}, which is not ours."
            comparison = replace(comparison, detail=detail)
        comparisons.append(comparison)
    return LaneSubscriptions(lane, api, destinations, comparisons)
