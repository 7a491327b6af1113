"""What a listing's document says, and its digests."""

import hashlib
import json
import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Self

from spapi_inbox.domain.record import Item, Record, State
from spapi_inbox.kinds.listings import comparison
from spapi_inbox.notifications.parse import MAX_SKU_BYTES
from spapi_inbox.runtime.clock import DAY, parse_time
from spapi_inbox.runtime.shapes import objects, text, texts
from spapi_inbox.settings import Settings
from spapi_inbox.settings.model import DATASETS

SUPPRESSIONS = {"LISTING_SUPPRESSED", "SEARCH_SUPPRESSED", "CATALOG_ITEM_REMOVED"}
NEVER = 100 * 365 * DAY  # Amazon writes "never" as a date in 9999
AMAZON_FULFILLED = "AMAZON"  # how the code of an FBA channel starts, as in AMAZON_NA


@dataclass(frozen=True)
class View:
    """What we ask Amazon for. Digests taken under different views can't be compared."""

    datasets: tuple[str, ...]
    issue_locale: str

    @classmethod
    def of(cls, settings: Settings) -> Self:
        return cls(settings.datasets, settings.issue_locale)

    def digest(self, item: Item) -> str:
        """`<view>.<content>`. Order counts only where it has meaning, as in bullet points."""
        content = {
            name: comparison.canonical(name, value)
            for name, value in item.items()
            if value and name != "sku"
        }
        return f"{_hash([sorted(self.datasets), self.issue_locale])[:6]}.{_hash(content)}"


def same_view(digest: str, other: str) -> bool:
    return digest.partition(".")[0] == other.partition(".")[0]


def differs(old: Item, new: Item) -> bool:
    """Whether the listing changed between two documents of one view, not just Amazon's format."""
    return any(comparison.differs(name, old.get(name), new.get(name)) for name in DATASETS)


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


def created_at(item: Item) -> float | None:
    return parse_time(summary(item).get("createdDate"))


def statuses(item: Item) -> set[str]:
    return set(texts(summary(item).get("status")))


def buyable(item: Item) -> bool:
    return "BUYABLE" in statuses(item)


def issues(item: Item) -> list[dict[str, Any]]:
    return objects(item.get("issues"))


def severities(item: Item) -> list[str]:
    return sorted({str(issue["severity"]) for issue in issues(item) if issue.get("severity")})


def enforcements(issue: dict[str, Any], at: float) -> list[str]:
    """The actions in force at a time. Amazon also lists those that the listing is exempt from."""
    if at < _exempt_until(issue):
        return []
    actions = objects(_field(issue.get("enforcements"), "actions"))
    return sorted({str(action.get("action")) for action in actions})


def suppressed(item: Item, at: float) -> bool:
    return any(SUPPRESSIONS.intersection(enforcements(issue, at)) for issue in issues(item))


def is_suppressed(record: Record) -> bool:
    """Its exemptions are judged at the time when Amazon showed it."""
    return record.state is not State.DELETED and suppressed(record.item, record.as_of)


def exemption_ends_at(item: Item, after: float) -> float | None:
    """When the next exemption expires. Neither a notification nor the document need show it."""
    ends = map(_exempt_until, issues(item))
    return min((end for end in ends if after < end < after + NEVER), default=None)


def _exempt_until(issue: dict[str, Any]) -> float:
    match _field(issue.get("enforcements"), "exemption"):
        case {"status": "EXEMPT"}:
            return math.inf
        case {"status": "EXEMPT_UNTIL_EXPIRY_DATE", **exemption}:
            return parse_time(exemption.get("expiryDate")) or math.inf
    return 0


def price(item: Item) -> tuple[str | None, str | None]:
    """The amount and the currency of the offer to all consumers."""
    offers = [offer for offer in objects(item.get("offers")) if offer.get("offerType") == "B2C"]
    for offer in offers:
        if _field(offer.get("audience"), "value") in (None, "ALL"):
            money = offer.get("price")
            # Amazon has sent `currency` in place of the `currencyCode` of its model.
            currency = _field(money, "currencyCode") or _field(money, "currency")
            return text(_field(money, "amount")), text(currency)
    return None, None


def quantities(item: Item) -> dict[str, int]:
    """Seller-fulfilled stock by channel: DEFAULT, or the id of each of the seller's locations."""
    channels = objects(item.get("fulfillmentAvailability"))
    counts = {str(each.get("fulfillmentChannelCode")): each.get("quantity") for each in channels}
    return {
        code: count
        for code, count in counts.items()
        if isinstance(count, int) and not code.startswith(AMAZON_FULFILLED)
    }


def quantity(item: Item) -> int | None:
    """All seller-fulfilled stock. None for a listing that only Amazon fulfils."""
    counts = quantities(item)
    return sum(counts.values()) if counts else None


def is_sku(value: object) -> bool:
    """Whether a value from Amazon can be part of a key."""
    if not isinstance(value, str):
        return False
    encoded = value.encode(errors="replace")
    return 0 < len(encoded) <= MAX_SKU_BYTES and encoded.decode() == value


def _field(value: object, name: str) -> Any:
    return value.get(name) if isinstance(value, dict) else None


def _hash(value: Iterable[Any]) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:32]
