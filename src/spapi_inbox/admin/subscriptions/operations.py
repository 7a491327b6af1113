"""`Inbox.subscriptions`: compare Amazon's subscriptions with the settings, and change them."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from spapi_inbox.admin.api_record import ApiRecord
from spapi_inbox.admin.filters import AnyOf
from spapi_inbox.admin.sellers.registry import lanes_of
from spapi_inbox.admin.subscriptions import removal
from spapi_inbox.admin.subscriptions.apply import Action, action, apply
from spapi_inbox.admin.subscriptions.live import LaneSubscriptions, read_subscriptions, undeployed
from spapi_inbox.domain.drift import SubscriptionState
from spapi_inbox.domain.lane import Lane
from spapi_inbox.settings import Settings
from spapi_inbox.store.subscriptions import Subscription
from spapi_inbox.wiring.services import Services


@dataclass(frozen=True)
class SubscriptionStatus(ApiRecord):
    """One seller, region and type. The version, destination and filter are the live ones."""

    seller_id: str
    region: str
    type: str
    state: SubscriptionState
    action: Action | None  # what reconciling does, or did, about it
    subscription_id: str | None
    payload_version: str | None
    destination: str | None
    filter: dict[str, Any] | None
    wanted_payload_version: str | None
    wanted_filter: dict[str, Any] | None
    detail: str | None


@dataclass(frozen=True)
class SubscriptionPlan:
    subscriptions: list[SubscriptionStatus]
    take_over: bool
    lanes: list[LaneSubscriptions] = field(repr=False)  # empty if no seller is registered

    @property
    def changes(self) -> int:
        return sum(each.action is not None for each in self.subscriptions)

    @property
    def unresolved(self) -> list[SubscriptionStatus]:
        """The drift that the plan has no action for."""
        return [each for each in self.subscriptions if each.state.drifted and not each.action]


@dataclass(frozen=True)
class Reconciled:
    subscriptions: list[SubscriptionStatus]  # as they ended up

    @property
    def changes_made(self) -> int:
        return sum(bool(each.action) and not each.state.drifted for each in self.subscriptions)

    @property
    def unresolved(self) -> list[SubscriptionStatus]:
        return [each for each in self.subscriptions if each.state.drifted]


@dataclass(frozen=True)
class UnsubscribePlan:
    type: str
    still_wanted: bool  # the settings ask for the type, so its absence will count as drift
    by_lane: dict[Lane, list[Subscription]] = field(repr=False)

    @property
    def matched(self) -> int:
        return sum(map(len, self.by_lane.values()))


@dataclass(frozen=True)
class Unsubscribed(ApiRecord):
    matched: int
    deleted: int = 0
    failures: tuple[str, ...] = ()


class Subscriptions:
    def __init__(self, services: Services, outputs: Mapping[str, str]) -> None:
        self._services = services
        self._outputs = outputs

    def undeployed(self, local: Settings | None) -> str | None:
        """A warning, if these settings ask for other subscriptions than the deployed ones."""
        return undeployed(local, self._services)

    def status(self, seller_id: AnyOf = None) -> list[SubscriptionStatus]:
        """What is live at Amazon, against the deployed settings. Changes nothing."""
        return self.plan(seller_id).subscriptions

    def plan(self, seller_id: AnyOf = None, *, take_over: bool = False) -> SubscriptionPlan:
        """What `reconcile` would do. `take_over` also moves conflicting subscriptions here."""
        lanes = lanes_of(self._services, seller_id)
        live = read_subscriptions(self._services, self._outputs["QueueArn"], lanes) if lanes else []
        return SubscriptionPlan(_statuses(live, take_over=take_over), take_over, live)

    def reconcile(self, plan: SubscriptionPlan) -> Reconciled:
        """Carry out a plan. A failure shows in its own record, and stops nothing else."""
        after = _statuses(apply(self._services, plan.lanes, take_over=plan.take_over))
        pairs = zip(plan.subscriptions, after, strict=True)
        return Reconciled([replace(new, action=old.action) for old, new in pairs])

    def plan_unsubscribe(self, type: str, seller_id: AnyOf = None) -> UnsubscribePlan:
        """Find our subscriptions to one type."""
        type = removal.find_type(type)
        found = removal.subscribed_to(self._services, lanes_of(self._services, seller_id), type)
        wanted = self._services.settings.desired_subscriptions()
        return UnsubscribePlan(type, any(each.type == type for each in wanted), found)

    def unsubscribe(self, plan: UnsubscribePlan) -> Unsubscribed:
        by_lane = removal.unsubscribe(self._services, plan.by_lane)
        failures = tuple(f"{lane.id} {each}" for lane in by_lane for each in by_lane[lane])
        return Unsubscribed(plan.matched, plan.matched - len(failures), failures)


def _statuses(
    lanes: list[LaneSubscriptions], *, take_over: bool = False
) -> list[SubscriptionStatus]:
    statuses = []
    for current in lanes:
        for each in current.comparisons:
            live = each.keep or each.conflict or next(iter(each.delete), None)
            known, wanted = current.destinations, each.wanted
            statuses.append(
                SubscriptionStatus(
                    seller_id=current.lane.seller_id,
                    region=current.lane.region,
                    type=each.type,
                    state=each.state,
                    action=action(each, take_over=take_over),
                    subscription_id=live.id if live else None,
                    payload_version=live.payload_version if live else None,
                    destination=known.describe(live.destination_id) if live and known else None,
                    filter=live.processing_directive if live else None,
                    wanted_payload_version=wanted.payload_version if wanted else None,
                    wanted_filter=wanted.processing_directive if wanted else None,
                    detail=each.detail or None,
                )
            )
    return statuses
