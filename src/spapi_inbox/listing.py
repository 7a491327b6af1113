"""What a listing's document says, and when two documents say the same."""

import hashlib
import json
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from spapi_inbox.clock import parse_time
from spapi_inbox.notifications.parse import MAX_SKU_BYTES
from spapi_inbox.work import State, WorkKey

Item = dict[str, Any]  # Amazon's document for one SKU in one marketplace, as it came

SUPPRESSIONS = {"LISTING_SUPPRESSED", "SEARCH_SUPPRESSED", "CATALOG_ITEM_REMOVED"}
SELLER_FULFILLED = "DEFAULT"
PROBE_SKU = "spapi-inbox-probe"  # no seller has it, so asking for it shows only who answers


@dataclass(frozen=True)
class Document:
    """Our stored copy of one listing."""

    key: WorkKey
    state: State
    revision: int
    digest: str
    changed_at: float
    item: Item  # the last good copy, whatever the state


@dataclass(frozen=True)
class View:
    """What we ask Amazon for. Digests taken under different views can't be compared."""

    datasets: tuple[str, ...]
    issue_locale: str

    def digest(self, item: Item) -> str:
        """`<view>.<content>`. Order counts only within attributes, where bullet points are."""
        content = {
            name: item[name] if name == "attributes" else _unordered(item[name])
            for name in self.datasets
            if item.get(name)
        }
        return f"{_hash([sorted(self.datasets), self.issue_locale])[:6]}.{_hash(content)}"


def same_view(digest: str, other: str) -> bool:
    return digest.partition(".")[0] == other.partition(".")[0]


def notifiable_digest(item: Item) -> str:
    """A digest of the parts that Amazon has a notification for."""
    codes = sorted({str(issue.get("code")) for issue in issues(item)})
    return _hash([sorted(statuses(item)), codes, quantity(item)])[:8]


def summary(item: Item) -> dict[str, Any]:
    """Empty for a submission that matched no ASIN, which is a real state."""
    return next(iter(objects(item.get("summaries"))), {})


def asin(item: Item) -> str | None:
    return text(summary(item).get("asin"))


def updated_at(item: Item) -> float | None:
    return parse_time(summary(item).get("lastUpdatedDate"))


def statuses(item: Item) -> set[str]:
    return set(texts(summary(item).get("status")))


def buyable(item: Item) -> bool:
    return "BUYABLE" in statuses(item)


def issues(item: Item) -> list[dict[str, Any]]:
    return objects(item.get("issues"))


def severities(item: Item) -> list[str]:
    return sorted({str(issue["severity"]) for issue in issues(item) if issue.get("severity")})


def enforcements(issue: dict[str, Any]) -> list[str]:
    actions = objects(_field(issue.get("enforcements"), "actions"))
    return sorted({str(action.get("action")) for action in actions})


def suppressed(item: Item) -> bool:
    return any(SUPPRESSIONS.intersection(enforcements(issue)) for issue in issues(item))


def price(item: Item) -> tuple[str | None, str | None]:
    """The amount and the currency of the offer to all consumers."""
    offers = [offer for offer in objects(item.get("offers")) if offer.get("offerType") == "B2C"]
    for offer in offers:
        if _field(offer.get("audience"), "value") in (None, "ALL"):
            money = offer.get("price")
            return text(_field(money, "amount")), text(_field(money, "currencyCode"))
    return None, None


def quantity(item: Item) -> int | None:
    """The seller-fulfilled quantity. Amazon gives none for stock that it fulfils."""
    for channel in objects(item.get("fulfillmentAvailability")):
        if channel.get("fulfillmentChannelCode") == SELLER_FULFILLED:
            count = channel.get("quantity")
            return count if isinstance(count, int) else None
    return None


def text(value: object) -> str | None:
    return None if value is None else str(value)


def texts(value: object) -> list[str]:
    return list(map(str, value)) if isinstance(value, list) else []


def is_sku(value: object) -> bool:
    """Whether a value from Amazon can be part of a key."""
    if not isinstance(value, str):
        return False
    encoded = value.encode(errors="replace")
    return 0 < len(encoded) <= MAX_SKU_BYTES and encoded.decode() == value


def _field(value: object, name: str) -> Any:
    return value.get(name) if isinstance(value, dict) else None


def objects(value: object) -> list[dict[str, Any]]:
    """Amazon's answers break its own models, so nothing here trusts a shape."""
    return [entry for entry in value if isinstance(entry, dict)] if isinstance(value, list) else []


def _unordered(value: Any) -> Any:
    """Sort every array and drop empty fields, which one operation sends and the other may not."""
    if isinstance(value, dict):
        return {k: _unordered(v) for k, v in sorted(value.items()) if v not in (None, [], {})}
    if isinstance(value, list):
        return sorted(map(_unordered, value), key=repr)
    return value


def _hash(value: Iterable[Any]) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:32]
