"""The `[subscriptions]` table of the settings file, checked against the table of types."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import date
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, StrictBool, field_validator, model_validator

from spapi_inbox.domain.marketplaces import find_marketplace
from spapi_inbox.notifications.types import ALIASES, TYPES, Channel
from spapi_inbox.runtime.errors import Problem

FAMILIES = {
    family: tuple(name for name, kind in TYPES.items() if kind.family == family)
    for family in dict.fromkeys(kind.family for kind in TYPES.values())
    if family
}
_FILTERS = tuple(dict.fromkeys(key for kind in TYPES.values() for key in kind.filters))
_AGGREGATION_PERIODS = {5: "FiveMinutes", 10: "TenMinutes"}
_TRACKING_KEYS = ("id", "acsin", "aftn", "containerNumber", "houseBillOfLadingNumber")
_CEL_STRING = re.compile(r""""(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'""")

OrderChangeType = Literal[
    "OrderStatusChange", "BuyerRequestedChange", "DeliveryTipChange", "PreFulfillmentStatusChange"
]


@dataclass(frozen=True)
class DesiredSubscription:
    type: str
    channel: Channel
    payload_version: str
    processing_directive: dict[str, Any] | None  # in Amazon's shape


class SubscriptionSetting(BaseModel):
    """One entry of `[subscriptions]`. A bare `true` or `false` stands for `enabled`."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    enabled: StrictBool = True
    payload_version: str | None = None
    marketplaces: Annotated[tuple[str, ...], Field(min_length=1)] | None = None
    aggregation_minutes: int | None = None
    order_change_types: Annotated[tuple[OrderChangeType, ...], Field(min_length=1)] | None = None
    tracking_identifier: dict[str, Any] | None = None
    filter_expression: Annotated[str, Field(min_length=1, max_length=256)] | None = None

    @model_validator(mode="before")
    @classmethod
    def _expand_switch(cls, value: object) -> object:
        if not isinstance(value, bool | dict | cls):
            raise ValueError("must be true or false, without quotes, or a table of options")
        return {"enabled": value} if isinstance(value, bool) else value

    @field_validator("payload_version", mode="before")
    @classmethod
    def _allow_unquoted_version(cls, value: object) -> object:
        return str(value) if isinstance(value, float | date) else value

    @field_validator("marketplaces")
    @classmethod
    def _resolve_marketplaces(cls, names: tuple[str, ...] | None) -> tuple[str, ...] | None:
        try:
            return names and tuple(dict.fromkeys(find_marketplace(name).id for name in names))
        except Problem as problem:
            raise ValueError(str(problem)) from None

    @field_validator("aggregation_minutes")
    @classmethod
    def _check_aggregation(cls, minutes: int | None) -> int | None:
        if minutes is not None and minutes not in _AGGREGATION_PERIODS:
            raise ValueError(f"Amazon does not aggregate over {minutes} minutes. Use 5 or 10")
        return minutes

    @field_validator("tracking_identifier")
    @classmethod
    def _check_tracking(cls, identifier: dict[str, Any] | None) -> dict[str, Any] | None:
        match list(identifier.items()) if identifier is not None else None:
            case None:
                return None
            case [(key, str())] if key in _TRACKING_KEYS:
                return identifier
            case [("carrierTracking", {"trackingNumber": str()})]:
                return identifier
        keys = ", ".join(_TRACKING_KEYS)
        raise ValueError(f"must give exactly one of {keys} or carrierTracking.trackingNumber")

    @field_validator("filter_expression")
    @classmethod
    def _check_cel(cls, expression: str | None) -> str | None:
        code = _CEL_STRING.sub("S", expression or "")
        if stray := re.search(r"[^\x00-\x7f]", code):
            raise ValueError(f"has {stray[0]!r} outside quotes. Use plain spaces and quotes")
        if re.search("[\"']", code) or any(code.count(a) != code.count(b) for a, b in ("()", "[]")):
            raise ValueError("has a quote or a bracket that is not closed. Close it")
        if re.search(r"(?<![=!<>])=(?!=)", code):
            raise ValueError("has a single =. Compare with ==")
        operands = re.sub(r"\bin\b", "==", code)
        if re.search(r"[+*/%]|[\w)]\s*-", operands):
            raise ValueError("uses arithmetic, which Amazon refuses. Compare with a constant")
        if re.search(r"[\w)\]]\s*\[", operands):
            raise ValueError("uses [] indexing, which Amazon refuses. Use exists() or all()")
        return expression

    @model_validator(mode="after")
    def _one_kind_of_filter(self) -> Self:
        if self.filter_expression and len(self.filters()) > 1:
            given = " and ".join(self.filters())
            raise ValueError(f"Amazon takes an event filter or CEL, not both. Keep one of {given}")
        return self

    def filters(self) -> list[str]:
        return [key for key in _FILTERS if getattr(self, key) is not None]

    def processing_directive(self, type_name: str) -> dict[str, Any] | None:
        if self.filter_expression:
            return {"filterExpression": self.filter_expression}
        period = _AGGREGATION_PERIODS.get(self.aggregation_minutes or 0)
        fields = {
            "marketplaceIds": list(self.marketplaces or ()),
            "aggregationSettings": period and {"aggregationTimePeriod": period},
            "orderChangeTypes": list(self.order_change_types or ()),
            "trackingIdentifier": self.tracking_identifier,
        }
        given = {key: value for key, value in fields.items() if value}
        if given or TYPES[type_name].needs_event_filter:
            return {"eventFilter": {"eventFilterType": type_name, **given}}
        return None


def resolve(entries: Mapping[str, SubscriptionSetting]) -> tuple[DesiredSubscription, ...]:
    """A type's own entry wins over its family's, which wins over the default."""
    desired = []
    for name, kind in TYPES.items():
        setting = entries.get(name) or entries.get(kind.family or "")
        setting = setting or SubscriptionSetting(enabled=kind.default)
        if setting.enabled and kind.version:
            version = setting.payload_version or kind.version
            directive = setting.processing_directive(name)
            desired.append(DesiredSubscription(name, kind.channel, version, directive))
    return tuple(desired)


def check(entries: Mapping[str, SubscriptionSetting]) -> None:
    """Raise ValueError, naming the key, for the first entry that Amazon or ingest would refuse."""
    for key, setting in entries.items():
        if key not in FAMILIES and key not in TYPES:
            hint = suggest(ALIASES.get(key, key), [*FAMILIES, *TYPES])
            raise ValueError(f"subscriptions.{key}: unknown notification type or family. {hint}")
        for name in FAMILIES.get(key, (key,)):
            _check_against_type(f"subscriptions.{key}", setting, name)


def _check_against_type(key: str, setting: SubscriptionSetting, name: str) -> None:
    kind = TYPES[name]
    if kind.version is None:
        raise ValueError(f"{key}: this type is set up in Amazon's developer console. Remove it")
    if setting.payload_version not in (None, *kind.readable_versions):
        raise ValueError(
            f"{key}.payload_version: {name} is not supported at {setting.payload_version}."
            f' Use "{kind.version}", or leave the version out'
        )
    for given in setting.filters():
        if given not in kind.filters:
            fix = f"Use {' or '.join(kind.filters)}" if kind.filters else "Remove it"
            if kind.channel == "eventbridge":
                fix = "EventBridge types take no filter: narrow partner_rule_pattern instead"
            raise ValueError(f"{key}.{given}: {name} does not take this filter. {fix}")


def suggest(word: str, choices: Iterable[str]) -> str:
    """What to write in place of an unknown key."""
    from difflib import get_close_matches  # Imported here to keep cold starts fast.

    by_lower = {choice.lower(): choice for choice in choices}
    close = get_close_matches(word[:100].lower(), by_lower, n=1)
    return f"Did you mean {by_lower[close[0]]}?" if close else "See docs/settings.md for the list"
