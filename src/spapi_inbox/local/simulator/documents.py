"""One version of a listing, and the document that Amazon shows for it."""

import functools
import itertools
import random
import re
import zlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from spapi_inbox.domain.marketplaces import MARKETPLACES
from spapi_inbox.local.simulator.accounts import STORES
from spapi_inbox.local.simulator.wire import Json
from spapi_inbox.runtime.clock import iso

DATASETS = (
    "summaries",
    "attributes",
    "issues",
    "offers",
    "fulfillmentAvailability",
    "procurement",
    "relationships",
    "productTypes",
)
_BARE_SIZE = 1400  # About what a document weighs before any prose is added.
_PARAGRAPH = 2000
_STAMP = re.compile(r"rev-(\d+)")


@dataclass(frozen=True)
class Issue:
    """A listing issue. `enforcement` is an action such as LISTING_SUPPRESSED."""

    code: str = "90220"
    severity: str = "ERROR"
    message: str = "A required attribute is missing."
    enforcement: str | None = None
    exempt: bool = False  # From the enforcement, for good.
    exempt_until: float | None = None  # The document stays the same when this time passes.


@dataclass(frozen=True, slots=True)
class Listing:
    """One version of a listing. The fields from `asin` on are those that callers set."""

    seller_id: str
    marketplace_id: str
    sku: str
    version: int
    stamped: bool
    changed_at: float
    created_at: float
    updated_at: float  # lastUpdatedDate, which not every change moves.
    asin: str
    title: str
    buyable: bool = True
    discoverable: bool = True
    issues: Sequence[Issue] = ()
    price: str | float = "19.99"
    quantity: int = 10
    channel: str = "DEFAULT"  # Seller-fulfilled. AMAZON_NA and the like are FBA.
    locations: Mapping[str, int] | None = None  # Stock by location id, in place of `quantity`.
    currency_key: str = "currencyCode"  # Amazon has also sent "currency".
    audiences: Sequence[str] = ()  # One purchasable_offer entry for each, in this order.
    new_field: str | None = None  # A field that Amazon has added to every object.
    product_type: str = "HOME"
    condition: str = "new_new"
    attributes: Mapping[str, str] | None = None  # Further attributes, by name.
    size: int = 0  # Bytes of JSON to fill with prose, all datasets together.
    has_summary: bool = True  # Without one it matched no ASIN, and search omits it.
    searchable: bool = True
    in_report: bool = True
    deleted: bool = False

    @property
    def status(self) -> list[str]:
        flags = {"BUYABLE": self.buyable, "DISCOVERABLE": self.discoverable}
        return [name for name, holds in flags.items() if holds]

    @property
    def stock(self) -> Mapping[str, int]:
        return self.locations or {self.channel: self.quantity}

    @property
    def amount(self) -> str:
        return self.price if isinstance(self.price, str) else f"{self.price:.2f}"

    def document(self, datasets: Iterable[str] = DATASETS) -> Json:
        """What getListingsItem shows of this version."""
        shown = {name: _RENDER[name](self) for name in datasets}
        if self.new_field:
            _add_field(shown, self.new_field)
        return {"sku": self.sku} | shown


def version_of(document: Mapping[str, Any]) -> int:
    """Which version of its listing a document shows: 1 when created, one more for each change.

    The stamp is in `summaries` and in `attributes`; the document needs one of them.
    """
    places = [summary["mainImage"]["link"] for summary in document.get("summaries", ())]
    places += [each["value"] for each in document.get("attributes", {}).get("model_number", ())]
    if not places or not (stamp := _STAMP.search(places[0])):
        raise ValueError(f"The document of {document.get('sku')!r} carries no version stamp.")
    return int(stamp[1])


def _add_field(value: object, name: str) -> None:
    if isinstance(value, list):
        for entry in value:
            _add_field(entry, name)
    elif isinstance(value, dict):
        for key, field in value.items():
            # A new key directly under `attributes` would be an attribute, not a field.
            _add_field(list(field.values()) if key == "attributes" else field, name)
        value[name] = "new"


def _stamp(listing: Listing) -> str:
    return f"rev-{listing.version}" if listing.stamped else "main"


def _summaries(listing: Listing) -> list[Json]:
    if not listing.has_summary:
        return []
    link = f"https://images.example/{listing.asin}/{_stamp(listing)}.jpg"
    return [
        {
            "marketplaceId": listing.marketplace_id,
            "asin": listing.asin,
            "productType": listing.product_type,
            "conditionType": listing.condition,
            "status": listing.status,
            "itemName": listing.title,
            "createdDate": iso(listing.created_at),
            "lastUpdatedDate": iso(listing.updated_at),
            "mainImage": {"link": link, "height": 500, "width": 500},
        }
    ]


def _attributes(listing: Listing) -> Json:
    where = {"marketplace_id": listing.marketplace_id}
    spoken = {"language_tag": STORES[MARKETPLACES[listing.marketplace_id].country][1]} | where
    bullets, description = ["Easy to clean", "Two-year warranty"], []
    if (room := listing.size - _BARE_SIZE) > 0:
        key = f"{listing.seller_id} {listing.marketplace_id} {listing.sku}"
        bullet = min(room // 10, 400)
        bullets = [_prose(f"{key} bullet {number}", bullet) for number in range(5)]
        rest = range(room - 5 * bullet, 0, -_PARAGRAPH)
        description = ["".join(_prose(f"{key} {left}", min(left, _PARAGRAPH)) for left in rest)]
    texts = {"item_name": [listing.title], "bullet_point": bullets}
    texts |= {"product_description": description}
    texts |= {name: [value] for name, value in (listing.attributes or {}).items()}
    attributes: Json = {
        "condition_type": [{"value": listing.condition} | where],
        "model_number": [{"value": _stamp(listing)} | where],
    } | {name: [{"value": v} | spoken for v in values] for name, values in texts.items() if values}
    if listing.audiences:
        attributes["purchasable_offer"] = [{"audience": each} | where for each in listing.audiences]
    return attributes


def _issues(listing: Listing) -> list[Json]:
    issues = []
    for issue in listing.issues:
        shown: Json = {
            "code": issue.code,
            "message": issue.message,
            "severity": issue.severity,
            "categories": ["MISSING_ATTRIBUTE"],
            "marketplaceIds": [listing.marketplace_id],
        }
        if issue.enforcement:
            actions = [{"action": issue.enforcement}]
            shown["enforcements"] = {"actions": actions, "exemption": _exemption(issue)}
        issues.append(shown)
    return issues


def _exemption(issue: Issue) -> Json:
    if issue.exempt_until is not None:
        return {"status": "EXEMPT_UNTIL_EXPIRY_DATE", "expiryDate": iso(issue.exempt_until)}
    return {"status": "EXEMPT" if issue.exempt else "NOT_EXEMPT"}


def _offers(listing: Listing) -> list[Json]:
    currency = STORES[MARKETPLACES[listing.marketplace_id].country][0]
    prices = {"B2C": listing.amount, "B2B": f"{float(listing.amount) * 0.9:.2f}"}
    return [
        {
            "marketplaceId": listing.marketplace_id,
            "offerType": offer_type,
            "price": {listing.currency_key: currency, "amount": amount},
        }
        for offer_type, amount in prices.items()
        if listing.has_summary
    ]


_RENDER: dict[str, Any] = {
    "summaries": _summaries,
    "attributes": _attributes,
    "issues": _issues,
    "offers": _offers,
    "fulfillmentAvailability": lambda listing: [
        {"fulfillmentChannelCode": channel, "quantity": quantity}
        for channel, quantity in listing.stock.items()
    ],
    "procurement": lambda listing: [],
    "relationships": lambda listing: [
        {"marketplaceId": listing.marketplace_id, "relationships": []}
    ],
    "productTypes": lambda listing: [
        {"marketplaceId": listing.marketplace_id, "productType": listing.product_type}
    ],
}


def _prose(key: str, length: int) -> str:
    """Text that is always the same for a key. It is cut when asked for, so it costs no memory."""
    corpus = _corpus()
    start = zlib.crc32(key.encode()) % (len(corpus) - length)
    return corpus[start : start + length]


@functools.cache
def _corpus() -> str:
    """Made-up words with the frequencies of a real language, so it compresses like one."""
    chance = random.Random(0)
    syllables = [start + end for start in "bcdfghlmnprstvw" for end in [*"aeiou", "er", "an", "is"]]
    words = ["".join(chance.choices(syllables, k=1 + min(rank // 20, 2))) for rank in range(4000)]
    weights = list(itertools.accumulate(1 / rank for rank in range(1, len(words) + 1)))
    return " ".join(chance.choices(words, cum_weights=weights, k=100_000))
