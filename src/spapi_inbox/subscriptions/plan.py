"""One type's live subscriptions against the settings, and what would make them agree. No I/O.

A subscription is ours if we stored its id or it points at a destination that is ours alone. Any
other is deleted only to be taken over, and only if Amazon would refuse ours beside it.
"""

import json
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from typing import Any

from spapi_inbox.amazon.errors import CallFailed
from spapi_inbox.amazon.notifications import LiveSubscription
from spapi_inbox.domain.drift import Drift, SubscriptionState
from spapi_inbox.notifications.types import Channel
from spapi_inbox.runtime.errors import Problem
from spapi_inbox.settings import Settings
from spapi_inbox.settings.subscriptions import DesiredSubscription
from spapi_inbox.store.subscriptions import Subscription

NO_PARTNER_SOURCE = (
    "Amazon sends it only through EventBridge, and the stack has no partner_event_source. "
    "Run `spapi-inbox setup`, then `cdk deploy`."
)


@dataclass(frozen=True)
class Comparison:
    type: str
    state: SubscriptionState
    detail: str = ""
    wanted: DesiredSubscription | None = None
    keep: LiveSubscription | None = None  # the one that is as wanted
    delete: tuple[LiveSubscription, ...] = ()  # ours, and not as wanted
    conflict: LiveSubscription | None = None  # another's, in the place of the wanted one
    forget: tuple[str, ...] = ()  # stored ids that Amazon no longer has

    @property
    def finding(self) -> Drift:
        return Drift(self.type, self.state, self.detail)


def types_to_check(settings: Settings, stored: Iterable[Subscription]) -> list[str]:
    wanted = (each.type for each in settings.desired_subscriptions())
    return sorted({*wanted, *(each.type for each in stored)})


def findings(comparisons: Iterable[Comparison]) -> list[Drift]:
    return [each.finding for each in comparisons if each.state.drifted]


def compare(
    type: str,
    settings: Settings,
    live: Collection[LiveSubscription],
    stored: Iterable[Subscription],
    destination_id: str | None,
) -> Comparison:
    """`destination_id` is ours for the type's channel, if it exists yet."""
    wanted = next((each for each in settings.desired_subscriptions() if each.type == type), None)
    ids = {each.id for each in stored if each.type == type}
    forget = tuple(sorted(ids - {each.id for each in live}))
    if wanted is None:
        if delete := tuple(each for each in live if each.id in ids):
            detail = "The settings no longer ask for it."
            return Comparison(
                type, SubscriptionState.UNWANTED, detail, delete=delete, forget=forget
            )
        return Comparison(
            type, SubscriptionState.GONE, "Only its stored id is left.", forget=forget
        )
    if wanted.channel == "eventbridge" and not settings.partner_event_source:
        return Comparison(type, SubscriptionState.BLOCKED, NO_PARTNER_SOURCE, wanted)

    here = [each for each in live if each.destination_id == destination_id]
    # On an existing bus, a subscription that we did not create may feed someone else's rules.
    shared = wanted.channel == "eventbridge" and settings.existing_partner_bus
    ours = [each for each in live if each.id in ids or (each in here and not shared)]
    keep = next((each for each in here if not _differences(each, wanted, destination_id)), None)
    delete = tuple(each for each in ours if each is not keep)
    rivals = (each for each in live if each not in ours and excludes(each, wanted))
    conflict = None if keep else next(rivals, None)
    if conflict:
        state, detail = (
            SubscriptionState.CONFLICT,
            "It is subscribed to a destination that is not ours.",
        )
    elif delete and keep:
        state, detail = (
            SubscriptionState.DIFFERENT,
            "An earlier subscription is still live beside it.",
        )
    elif delete:
        state, detail = (
            SubscriptionState.DIFFERENT,
            " ".join(_differences(delete[0], wanted, destination_id)),
        )
    elif keep is None:
        state, detail = (
            SubscriptionState.MISSING,
            "Amazon has no such subscription to our destination.",
        )
    elif keep.id not in ids or forget:
        state, detail = (
            SubscriptionState.UNRECORDED,
            "It is as wanted, but the stored ids don't match.",
        )
    else:
        state, detail = SubscriptionState.OK, ""
    return Comparison(type, state, detail, wanted, keep, delete, conflict, forget)


def refused(type: str, problem: Problem) -> Comparison:
    detail = str(problem)
    if isinstance(problem, CallFailed) and problem.status == 403:
        detail += ". Check that the application and the seller's authorisation have its role."
    return Comparison(type, SubscriptionState.FAILED, detail)


def destination_target(channel: Channel, settings: Settings, queue_url: str) -> str:
    """The key of a channel's stored destination id. It changes if a deploy moves the channel."""
    return queue_url if channel == "sqs" else settings.partner_event_source or ""


def excludes(live: LiveSubscription, wanted: DesiredSubscription) -> bool:
    """Amazon keeps one subscription for each type, payload version and CEL expression."""
    theirs, ours = (
        (each.payload_version, (each.processing_directive or {}).get("filterExpression") or None)
        for each in (live, wanted)
    )
    return theirs == ours


def _differences(
    live: LiveSubscription, wanted: DesiredSubscription, destination_id: str | None
) -> list[str]:
    found = []
    if live.destination_id != destination_id:
        found.append("It goes to a destination that the stack no longer reads.")
    if live.payload_version != wanted.payload_version:
        found.append(f"Its version is {live.payload_version}, not {wanted.payload_version}.")
    has, wants = (_canonical(each.processing_directive) for each in (live, wanted))
    if has != wants:
        has, wants = (json.dumps(each) if each else "none" for each in (has, wants))
        found.append(f"Its filter is {has}, not {wants}.")
    return found


def _canonical(value: Any) -> Any:
    """A filter without its unset fields, which Amazon may show as null, and with lists as sets.

    An event filter that names only its type lets everything through, so it equals no filter.
    """
    if isinstance(value, dict):
        fields = {key: _canonical(each) for key, each in value.items()}
        given = {key: each for key, each in fields.items() if each}
        return given if given.keys() - {"eventFilterType"} else None
    return sorted(value, key=str) if isinstance(value, list) else value
