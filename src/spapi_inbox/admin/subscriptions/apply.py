"""Making Amazon's subscriptions agree with the settings.

Amazon can't edit a subscription. The new one is created before the old one is deleted wherever
the two may coexist. Where they may not, the old one is put back if the new one is refused.
Every step can be repeated: a subscription whose id was not stored is adopted by the next run.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from enum import StrEnum

from spapi_inbox.admin.sellers.registry import start_sweeps
from spapi_inbox.admin.subscriptions.audits import record_audit
from spapi_inbox.admin.subscriptions.destinations import Destinations
from spapi_inbox.admin.subscriptions.live import LaneSubscriptions
from spapi_inbox.amazon.notifications import LiveSubscription
from spapi_inbox.domain.drift import SubscriptionState
from spapi_inbox.kinds.listings.work import FULL_SWEEP
from spapi_inbox.notifications.types import TYPES, Channel
from spapi_inbox.runtime.errors import Problem
from spapi_inbox.settings.subscriptions import DesiredSubscription
from spapi_inbox.store.subscriptions import Subscription
from spapi_inbox.subscriptions.plan import Comparison, excludes, findings, refused
from spapi_inbox.wiring.services import Services


class Action(StrEnum):
    ADOPT = "adopt"
    FORGET = "forget"
    CREATE = "create"
    REPLACE = "replace"
    DELETE = "delete"
    TAKE_OVER = "take over"


_ACTIONS = {
    SubscriptionState.UNRECORDED: Action.ADOPT,
    SubscriptionState.GONE: Action.FORGET,
    SubscriptionState.MISSING: Action.CREATE,
    SubscriptionState.DIFFERENT: Action.REPLACE,
    SubscriptionState.UNWANTED: Action.DELETE,
}
_ADDITIVE = (Action.CREATE, Action.ADOPT)


def action(comparison: Comparison, *, take_over: bool) -> Action | None:
    if comparison.state is SubscriptionState.CONFLICT and take_over:
        return Action.TAKE_OVER
    return _ACTIONS.get(comparison.state)


def apply(
    services: Services, lanes: list[LaneSubscriptions], *, take_over: bool
) -> list[LaneSubscriptions]:
    """Carry the plan out, lanes side by side. Returns their subscriptions as they then are."""
    return _apply(
        services, lanes, lambda each: action(each, take_over=take_over) is not None, sweep=True
    )


def create_missing(services: Services, lanes: list[LaneSubscriptions]) -> list[LaneSubscriptions]:
    """The part of the plan that replaces and deletes nothing. The caller starts the sweep."""
    return _apply(
        services, lanes, lambda each: action(each, take_over=False) in _ADDITIVE, sweep=False
    )


def _apply(
    services: Services,
    lanes: list[LaneSubscriptions],
    chosen: Callable[[Comparison], bool],
    *,
    sweep: bool,
) -> list[LaneSubscriptions]:
    unusable = _ensure_destinations(lanes)

    def in_lane(current: LaneSubscriptions) -> LaneSubscriptions:
        if current.destinations is None:
            return current
        changes = _Changes(services, current, current.destinations)
        after = []
        missed = False
        for comparison in current.comparisons:
            wanted = comparison.wanted
            if not chosen(comparison):
                after.append(comparison)
            elif wanted and (reason := unusable.get((current.lane.region, wanted.channel))):
                after.append(replace(comparison, state=SubscriptionState.BLOCKED, detail=reason))
            else:
                after.append(changes.make(comparison))
                missed |= _may_have_missed_listings(comparison, after[-1])
        if sweep and missed:
            start_sweeps(services, current.lane, FULL_SWEEP)
        record_audit(services, current.lane, findings(after))
        return replace(current, comparisons=after)

    return list(services.jobs.map(in_lane, lanes))


def _ensure_destinations(lanes: list[LaneSubscriptions]) -> dict[tuple[str, Channel], str]:
    """Lanes share destinations, so create these first. Returns the reason for each failure."""
    needed = {
        (current.lane.region, each.wanted.channel): current.destinations
        for current in lanes
        for each in current.comparisons
        if current.destinations and each.wanted and each.state is not SubscriptionState.BLOCKED
    }
    unusable = {}
    for (region, channel), destinations in needed.items():
        try:
            destinations.ensure(channel)
        except Problem as problem:
            unusable[region, channel] = f"There is no {channel} destination. {problem}"
    return unusable


def _may_have_missed_listings(before: Comparison, after: Comparison) -> bool:
    """Until now its notifications were absent, filtered otherwise, or sent elsewhere."""
    if before.wanted is None or before.keep or TYPES[before.type].effect.action != "read":
        return False
    return after.state is SubscriptionState.OK or bool(before.delete)


@dataclass(frozen=True)
class _Changes:
    services: Services
    current: LaneSubscriptions
    destinations: Destinations

    def make(self, plan: Comparison) -> Comparison:
        keep, leftovers = plan.keep, list(plan.delete)
        try:
            if keep:
                self._store(keep)
            elif plan.wanted:
                ours_in_the_way = next((s for s in leftovers if excludes(s, plan.wanted)), None)
                if ours_in_the_way:
                    leftovers.remove(ours_in_the_way)
                if old := plan.conflict or ours_in_the_way:
                    keep = self._swap(old, plan.wanted, was_ours=old is ours_in_the_way)
                else:
                    keep = self._create(plan.wanted)
            for leftover in leftovers:
                self._delete(leftover)
        except Problem as problem:
            return replace(refused(plan.type, problem), wanted=plan.wanted)
        for id in plan.forget:
            self.services.store.subscriptions.delete(id)
        return Comparison(plan.type, SubscriptionState.OK, wanted=plan.wanted, keep=keep)

    def _swap(
        self, old: LiveSubscription, wanted: DesiredSubscription, *, was_ours: bool
    ) -> LiveSubscription:
        self._delete(old)
        try:
            return self._create(wanted)
        except Problem as problem:
            try:
                restored = self.current.api.subscribe(
                    old.type, old.payload_version, old.destination_id, old.processing_directive
                )
            except Problem:
                where = self.destinations.describe(old.destination_id)
                raise Problem(
                    f"{problem}. The old subscription, to {where}, is deleted and could not be "
                    "put back. Run this again."
                ) from None
            if was_ours:
                self._store(restored)
            raise Problem(f"{problem}. The old subscription was put back.") from None

    def _create(self, wanted: DesiredSubscription) -> LiveSubscription:
        destination = self.destinations.ours(wanted.channel)
        assert destination is not None
        created = self.current.api.subscribe(
            wanted.type, wanted.payload_version, destination.id, wanted.processing_directive
        )
        self._store(created)
        return created

    def _store(self, live: LiveSubscription) -> None:
        lane = self.current.lane.id
        self.services.store.subscriptions.put(
            Subscription(live.id, lane, live.type, live.payload_version)
        )

    def _delete(self, live: LiveSubscription) -> None:
        self.destinations.api.unsubscribe(live.type, live.id)
        self.services.store.subscriptions.delete(live.id)
