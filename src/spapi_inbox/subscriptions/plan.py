"""One type's live subscriptions against the settings, and what would make them agree. No I/O.

A subscription is ours if we stored its id or it points at a destination that is ours alone. Any
other is deleted only to be taken over, and only if Amazon would refuse ours beside it.
"""

import json
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from enum import StrEnum
from typing import Any

from spapi_inbox.amazon.notifications import LiveSubscription
from spapi_inbox.settings import Settings
from spapi_inbox.settings.subscriptions import DesiredSubscription
from spapi_inbox.store.subscriptions import Subscription

NO_PARTNER_SOURCE = (
    "Amazon sends it only through EventBridge, and the stack has no partner_event_source. "
    "Run `spapi-inbox setup`, then `cdk deploy`."
)


class State(StrEnum):
    OK = "ok"
    UNRECORDED = "unrecorded"  # as wanted, but its id is not stored
    GONE = "gone"  # neither wanted nor live, but its id is stored
    MISSING = "missing"
    DIFFERENT = "different"
    UNWANTED = "unwanted"
    CONFLICT = "conflict"
    BLOCKED = "blocked"  # there is nowhere to send it
    FAILED = "failed"

    @property
    def drifted(self) -> bool:
        return self not in (State.OK, State.UNRECORDED, State.GONE)


@dataclass(frozen=True)
class Comparison:
    type: str
    state: State
    detail: str = ""
    wanted: DesiredSubscription | None = None
    keep: LiveSubscription | None = None  # the one that is as wanted
    delete: tuple[LiveSubscription, ...] = ()  # ours, and not as wanted
    conflict: LiveSubscription | None = None  # another's, in the place of the wanted one
    forget: tuple[str, ...] = ()  # stored ids that Amazon no longer has

    @property
    def finding(self) -> str:
        return f"{self.type} ({self.state}): {self.detail}"


def types_to_check(settings: Settings, stored: Iterable[Subscription]) -> list[str]:
    wanted = (each.type for each in settings.desired_subscriptions())
    return sorted({*wanted, *(each.type for each in stored)})


def findings(comparisons: Iterable[Comparison]) -> list[str]:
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
            return Comparison(type, State.UNWANTED, detail, delete=delete, forget=forget)
        return Comparison(type, State.GONE, "Only its stored id is left.", forget=forget)
    if wanted.channel == "eventbridge" and not settings.partner_event_source:
        return Comparison(type, State.BLOCKED, NO_PARTNER_SOURCE, wanted)

    here = [each for each in live if each.destination_id == destination_id]
    # On a bus that was there before us, other rules may rest on what we did not subscribe to.
    shared = wanted.channel == "eventbridge" and settings.existing_partner_bus
    ours = [each for each in live if each.id in ids or (each in here and not shared)]
    keep = next((each for each in here if not _differences(each, wanted, destination_id)), None)
    delete = tuple(each for each in ours if each is not keep)
    rivals = (each for each in live if each not in ours and excludes(each, wanted))
    conflict = None if keep else next(rivals, None)
    if conflict:
        state, detail = State.CONFLICT, "It is subscribed to a destination that is not ours."
    elif delete and keep:
        state, detail = State.DIFFERENT, "An earlier subscription is still live beside it."
    elif delete:
        state, detail = State.DIFFERENT, " ".join(_differences(delete[0], wanted, destination_id))
    elif keep is None:
        state, detail = State.MISSING, "Amazon has no such subscription to our destination."
    elif keep.id not in ids or forget:
        state, detail = State.UNRECORDED, "It is as wanted, but the stored ids don't match."
    else:
        state, detail = State.OK, ""
    return Comparison(type, state, detail, wanted, keep, delete, conflict, forget)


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
