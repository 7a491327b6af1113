"""From a message body to a notification: unwrapped, normalised, identified and scoped.

Only what routing needs is checked, because Amazon's schemas disagree with its messages.
Nothing here judges trust, and no reason quotes the body: reasons are logged.
"""

import json
from dataclasses import dataclass, field
from hashlib import sha256
from typing import Any

from spapi_inbox.notifications.normalise import MAX_DEPTH, TooDeep, normalise, redact_all_but_dates
from spapi_inbox.notifications.types import (
    ALIASES,
    TYPES,
    UNKNOWN,
    Action,
    Effect,
    NotificationType,
)
from spapi_inbox.runtime import exact_json

MAX_BODY_BYTES = 1024 * 1024
MAX_ID_BYTES = 128
MAX_SKU_BYTES = 256
PROBE_SKU = "spapi-inbox-probe"  # no seller has it: reading it only tests that Amazon answers
MAX_LISTINGS = 50  # SKUs times marketplaces: they are marked in one transaction

_MERCHANT_ACCOUNT = "amzn1.merchant.o."


@dataclass(frozen=True)
class Rejected:
    """Not a notification, or past a limit."""

    reason: str


@dataclass(frozen=True)
class Hold:
    cause: str  # a stable slug
    reason: str  # what happened and what to do


@dataclass(frozen=True, kw_only=True)
class Notification:
    """Every string but `text` is valid UTF-8 within MAX_ID_BYTES, or MAX_SKU_BYTES for a SKU."""

    type: str
    payload_version: str  # empty if the message has none
    notification_id: str | None
    subscription_id: str | None
    application_id: str | None
    channel: str
    event_time: str | None
    publish_time: str | None
    id: str
    content_digest: str
    seller_id: str | None
    skus: tuple[str, ...]
    asins: tuple[str, ...]
    marketplace_ids: tuple[str, ...]
    reference: str | None
    order_id: str | None
    effect: Effect
    problem: Hold | None  # why it must be held even if its sender is trusted
    # Floats lose precision, so `text` is the form to store, compare and publish.
    document: dict[str, Any] = field(repr=False, compare=False)
    text: str = field(repr=False)

    @property
    def identity(self) -> tuple[str, str, str]:
        return (self.application_id or "", self.subscription_id or "", self.id)

    @property
    def action(self) -> Action:
        return "hold" if self.problem else self.effect.action

    @property
    def is_published(self) -> bool:
        return self.action == "note" or TYPES.get(self.type, UNKNOWN).also_published


class _Unreadable(Exception):
    """Carries the reason for a rejection."""


def parse(body: str | bytes) -> Notification | Rejected:
    """Read a message from either channel. Never raises."""
    try:
        message = _decode(body)
        match message:
            case {"Type": "Notification", "TopicArn": str(), "Message": str(forwarded)}:
                message = _decode(forwarded)  # SNS wraps it, unless raw message delivery is on
        envelope = {key.lower(): value for key, value in message.items()}
        if "notificationtype" in envelope or not isinstance(envelope.get("detail"), dict):
            return _read(normalise(message), "sqs", None)
        return _read(normalise(envelope["detail"]), "eventbridge", _id(envelope, "id"))
    except _Unreadable as error:
        return Rejected(str(error))
    except (TooDeep, RecursionError):
        return Rejected(f"The message nests deeper than the limit of {MAX_DEPTH} levels.")


def restore(text: str, *, channel: str, id: str) -> Notification:
    """The notification whose `text`, `channel` and `id` were stored, routed by today's table."""
    return _read(normalise(exact_json.DECODER.decode(text)), channel, id)


def _decode(body: str | bytes) -> dict[str, Any]:
    try:
        raw = body.encode() if isinstance(body, str) else body
        if len(raw) > MAX_BODY_BYTES:
            raise _Unreadable(f"The message is {len(raw):,} bytes; the limit is 1 MiB.")
        message = exact_json.DECODER.decode(raw.decode("utf-8-sig"))
    except UnicodeError:
        raise _Unreadable("The message is not UTF-8 text.") from None
    except json.JSONDecodeError as error:
        place = f"line {error.lineno}, column {error.colno}"
        raise _Unreadable(f"The message is not JSON: {error.msg} ({place}).") from None
    except ValueError as error:
        raise _Unreadable(f"The message is not JSON: {error}.") from None
    if not isinstance(message, dict):
        raise _Unreadable("The message is not a notification: it is not a JSON object.")
    return message


def _read(document: dict[str, Any], channel: str, fallback_id: str | None) -> Notification:
    name = document.get("notificationType")
    if not isinstance(name, str) or not name:
        raise _Unreadable("The message is not a notification: it has no notificationType.")
    if not _is_valid_text(name):
        raise _Unreadable(_describe_invalid("notificationType"))
    if not isinstance(document.get("payload"), dict):
        raise _Unreadable("The message is not a notification: it has no payload object.")
    metadata = document.get("notificationMetadata") or {}
    if not isinstance(metadata, dict):
        raise _Unreadable("The notificationMetadata is not a JSON object.")

    name = ALIASES.get(name, name)
    kind = TYPES.get(name, UNKNOWN)
    if kind.effect is Effect.HOLD:
        document["payload"] = redact_all_but_dates(document["payload"])
    version = _id(document, "payloadVersion") or ""
    notification_id = _id(metadata, "notificationId")
    identifiers = _Identifiers.in_payload(document["payload"], kind)
    return Notification(
        type=name,
        payload_version=version,
        notification_id=notification_id,
        subscription_id=_id(metadata, "subscriptionId"),
        application_id=_id(metadata, "applicationId"),
        channel=channel,
        event_time=_first([document.get("eventTime")]),
        publish_time=_first([metadata.get("publishTime")]),
        id=notification_id or fallback_id or _digest(document),
        content_digest=_digest([name, version, document["payload"]]),
        seller_id=_first(identifiers.sellers),
        skus=_distinct(identifiers.skus, MAX_SKU_BYTES),
        asins=_distinct(identifiers.asins),
        marketplace_ids=_distinct(identifiers.marketplaces)[:MAX_LISTINGS],  # more cause a hold
        reference=_first(identifiers.references),
        order_id=_first(identifiers.orders),
        effect=kind.effect,
        problem=_hold_reason(kind, version, identifiers),
        document=document,
        text=exact_json.dumps(document),
    )


@dataclass(frozen=True)
class _Identifiers:
    """What a payload has at its type's paths, not yet checked."""

    sellers: list[Any]
    skus: list[Any]
    asins: list[Any]
    marketplaces: list[Any]
    references: list[Any]
    orders: list[Any]

    @classmethod
    def in_payload(cls, payload: dict[str, Any], kind: NotificationType) -> "_Identifiers":
        roots = _find([payload], kind.wrapper) or [payload]
        accounts = [account for path in kind.seller for account in _find(roots, path)]
        return cls(
            sellers=[seller for seller in map(_seller_of, accounts) if seller is not None],
            skus=_find(roots, kind.sku),
            asins=_find(roots, kind.asin),
            marketplaces=_find(roots, kind.marketplace),
            references=[_number_as_text(value) for value in _find(roots, kind.reference)],
            orders=_find(roots, kind.order),
        )


def _hold_reason(kind: NotificationType, version: str, identifiers: _Identifiers) -> Hold | None:
    if kind.effect is Effect.HOLD:
        return Hold(
            "client-secret",
            "It carried a new client secret, which was redacted. Give this type a queue of its own"
            " in the developer console, run `spapi-inbox credentials set`, then drop this hold.",
        )
    if kind.effect.action == "read" and version not in kind.readable_versions:
        return Hold(
            "unsupported-version",
            f"Payload version {version or '(none)'} is not supported; this type is read at"
            f" {kind.version}. Run `spapi-inbox subscriptions reconcile`, then drop this hold.",
        )
    advice = "Drop this hold; the next full sweep reads every listing."
    checks = [("seller", "seller id", identifiers.sellers, MAX_ID_BYTES)]
    checks.append(("marketplace", "marketplace id", identifiers.marketplaces, MAX_ID_BYTES))
    if subject := _required_identifiers(kind.effect, identifiers):
        slug, noun, values, _ = subject
        if not values:
            return Hold(f"no-{slug}", f"It names no {noun}, so there is nothing to read. {advice}")
        checks.append(subject)
    for slug, noun, values, limit in checks:
        if not all(_is_valid_text(value, limit) for value in values):
            return Hold(f"bad-{slug}", f"{_describe_invalid(noun, limit)} {advice}")
    items = len(set(subject[2])) if subject else 1
    if items * max(len(set(identifiers.marketplaces)), 1) > MAX_LISTINGS:
        return Hold("too-many", f"It names over {MAX_LISTINGS} listings or marketplaces. {advice}")
    return None


def _required_identifiers(
    effect: Effect, identifiers: _Identifiers
) -> tuple[str, str, list[Any], int] | None:
    """The identifiers that this effect needs: a slug, a noun, the values and a byte limit."""
    match effect:
        case Effect.READ_LISTING | Effect.READ_INVENTORY:
            return "sku", "SKU", identifiers.skus, MAX_SKU_BYTES
        case Effect.READ_ASIN:
            return "asin", "ASIN", identifiers.asins, MAX_ID_BYTES
        case Effect.READ_FEED:
            return "feed-id", "feed id", identifiers.references, MAX_ID_BYTES
    return None


def _find(values: list[Any], path: str | None) -> list[Any]:
    """The values at a path, through any arrays on the way. Null and "" are skipped."""
    if path is None:
        return []
    for key in path.split("."):
        values = [
            parent[key]
            for value in values
            for parent in (value if isinstance(value, list) else (value,))
            if isinstance(parent, dict) and key in parent
        ]
    return [value for value in values if value is not None and value != ""]


def _seller_of(account: Any) -> Any:
    """A merchant account id ends in the seller id. A vendor group's names no seller."""
    if isinstance(account, str) and account.startswith("amzn1."):
        is_merchant = account.startswith(_MERCHANT_ACCOUNT)
        return account.removeprefix(_MERCHANT_ACCOUNT) if is_merchant else None
    return account


def _id(parent: dict[str, Any], key: str) -> str | None:
    value = _number_as_text(parent.get(key))
    if value is None or value == "":
        return None
    if not _is_valid_text(value):
        raise _Unreadable(_describe_invalid(key))
    return str(value)


def _number_as_text(value: Any) -> Any:
    """Amazon has sent a version as the number 1.0. Not for SKUs, which lose zeros as numbers."""
    return exact_json.dumps(value) if type(value) in (int, exact_json.Number) else value


def _is_valid_text(value: Any, limit: int = MAX_ID_BYTES) -> bool:
    try:
        return isinstance(value, str) and 0 < len(value.encode()) <= limit
    except UnicodeEncodeError:
        return False


def _describe_invalid(noun: str, limit: int = MAX_ID_BYTES) -> str:
    return f"The {noun} is not valid text of at most {limit} bytes."


def _distinct(values: list[Any], limit: int = MAX_ID_BYTES) -> tuple[str, ...]:
    return tuple(dict.fromkeys([value for value in values if _is_valid_text(value, limit)]))


def _first(values: list[Any]) -> str | None:
    return next(filter(_is_valid_text, values), None)


def _digest(value: Any) -> str:
    return sha256(exact_json.canonical(value)).hexdigest()[:32]
