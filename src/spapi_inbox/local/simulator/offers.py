"""The offers on each product, as the pricing API and ANY_OFFER_CHANGED show them."""

import random
import re
from collections.abc import Callable
from dataclasses import dataclass
from decimal import Decimal
from urllib.parse import unquote

from spapi_inbox.domain.marketplaces import MARKETPLACES
from spapi_inbox.local.simulator.accounts import STORES
from spapi_inbox.local.simulator.catalogue import Catalogues
from spapi_inbox.local.simulator.wire import Call, Json, Response, answer, invalid
from spapi_inbox.runtime.clock import iso

CONDITIONS = ("New", "Used", "Collectible", "Refurbished", "Club")
MOST_OFFERS = 20  # that Amazon lists
MOST_REQUESTS = 20
_URI = re.compile(r"/products/pricing/v0/items/([^/]+)/offers")


@dataclass(frozen=True)
class Offer:
    seller_id: str
    price: str
    shipping: str = "0.00"
    fba: bool = False
    winner: bool = False

    @property
    def landed(self) -> Decimal:
        return Decimal(self.price) + Decimal(self.shipping)


@dataclass(frozen=True)
class OfferSet:
    """One version of the offers on a product in one condition, as one seller is shown them."""

    seller_id: str
    marketplace_id: str
    asin: str
    condition: str
    offers: tuple[Offer, ...] = ()
    version: int = 1
    changed_at: float = 0
    shown_at: float = 0  # by reads
    names_winners: bool = True  # whether IsBuyBoxWinner is sent

    @property
    def ours(self) -> Offer | None:
        return next((offer for offer in self.offers if offer.seller_id == self.seller_id), None)

    @property
    def buy_box(self) -> Offer | None:
        return min((o for o in self.offers if o.winner), key=lambda o: o.landed, default=None)


class Offers:
    """`statuses` gives an ASIN's entry another status inside the 200. Reads of an ASIN in
    `too_soon` say that its offers are not yet processed.
    """

    def __init__(self, catalogues: Catalogues, chance: random.Random) -> None:
        self.statuses: dict[str, int] = {}
        self.too_soon: set[str] = set()
        self._catalogues = catalogues
        self._chance = chance
        self._versions: dict[tuple[str, str, str, str], list[OfferSet]] = {}

    def versions(self, seller: str, marketplace: str, asin: str, condition: str) -> list[OfferSet]:
        """Oldest first, or none for an unknown ASIN. In the first, our listing has the Buy Box."""
        key = seller, marketplace, asin, condition
        if key not in self._versions:
            catalogue = self._catalogues[seller, marketplace]
            listings = catalogue.with_asin(asin) or [
                each for each in catalogue.current() if each.asin == asin
            ]
            if not listings:
                return []
            ours = tuple(
                Offer(seller, each.amount, fba=each.channel != "DEFAULT", winner=True)
                for each in listings
                if each.buyable and each.condition.startswith(condition.lower())
            )
            self._versions[key] = [OfferSet(*key, ours[:1])]
        return self._versions[key]

    def batch(self, call: Call) -> Response:
        requests = call.json(requests=list)["requests"]
        if len(requests) > MOST_REQUESTS or not all(isinstance(r, dict) for r in requests):
            raise invalid(f"'requests' takes 1 to {MOST_REQUESTS} objects.")
        call.check_marketplaces([request.get("MarketplaceId") for request in requests])
        responses = [self._entry(call, request) for request in requests]
        self._chance.shuffle(responses)
        return answer({"responses": responses})

    def payload(self, shown: OfferSet) -> Json:
        """Of ANY_OFFER_CHANGED. Its ItemCondition comes in either case."""
        trigger = {
            "MarketplaceId": shown.marketplace_id,
            "ASIN": shown.asin,
            "ItemCondition": self._chance.choice([shown.condition, shown.condition.lower()]),
            "TimeOfOfferChange": iso(shown.changed_at),
            "OfferChangeType": "Featured Offer",
        }
        summary = _summary(shown, lambda name: name[0].upper() + name[1:])
        notification: Json = {"SellerId": shown.seller_id, "OfferChangeTrigger": trigger}
        notification |= {"Summary": summary, "Offers": self._listed(shown)}
        return {"AnyOfferChangedNotification": notification}

    def _entry(self, call: Call, request: Json) -> Json:
        marketplace, condition = request["MarketplaceId"], request.get("ItemCondition")
        uri = _URI.fullmatch(str(request.get("uri")))
        if uri is None or request.get("method") != "GET" or condition not in CONDITIONS:
            raise invalid("Invalid 'requests' provided.")
        asin = unquote(uri[1])
        named = {"MarketplaceId": marketplace, "ItemCondition": condition}
        self._catalogues[call.seller_id, marketplace].catch_up(call.now)
        versions = self.versions(call.seller_id, marketplace, asin, str(condition))
        status = self.statuses.get(asin, 200 if versions else 400)
        entry = {"status": {"statusCode": status}, "request": named | {"Asin": asin}}
        if status != 200:
            refused = "InvalidInput", f"{asin} is an invalid ASIN for marketplace {marketplace}"
            code, message = refused if status == 400 else ("InternalFailure", "Try again.")
            return entry | {"body": {"errors": [{"code": code, "message": message}]}}
        shown = next(each for each in reversed(versions) if each.shown_at <= call.now)
        payload: Json = {
            "ASIN": asin,
            "marketplaceId": marketplace,
            "ItemCondition": condition,
            "Identifier": named | {"ASIN": asin},
            "status": "Success" if shown.offers else "NoBuyableOffers",
            "Summary": _summary(shown, str) | {"TotalOfferCount": len(shown.offers)},
            "Offers": self._listed(shown),
        }
        if asin in self.too_soon:
            payload |= {"status": "ActiveButTooSoonForProcessing", "Offers": []}
            payload["Summary"] = {"TotalOfferCount": 0, "OffersAvailableTime": iso(call.now + 60)}
        return entry | {"body": {"payload": payload}}

    def _listed(self, shown: OfferSet) -> list[Json]:
        """The cheapest first, with ties in random order."""
        offers = sorted(shown.offers, key=lambda offer: (offer.landed, self._chance.random()))
        return [
            {
                "SellerId": offer.seller_id,
                "SubCondition": "new" if shown.condition == "New" else "good",
                "ShippingTime": {},
                "ListingPrice": _money(shown, offer.price),
                "Shipping": _money(shown, offer.shipping),
                "IsFulfilledByAmazon": offer.fba,
                "IsFeaturedMerchant": True,
            }
            | ({"IsBuyBoxWinner": offer.winner} if shown.names_winners else {})
            for offer in offers[:MOST_OFFERS]
        ]


def _summary(shown: OfferSet, spell: Callable[[str], str]) -> Json:
    """Reads begin two of its keys in lower case, and notifications do not."""

    def prices(offer: Offer) -> Json:
        return {
            "LandedPrice": _money(shown, offer.landed),
            "ListingPrice": _money(shown, offer.price),
            "Shipping": _money(shown, offer.shipping),
        }

    condition = {spell("condition"): shown.condition.lower()}
    summary: Json = {"NumberOfOffers": [], "LowestPrices": []}
    for channel, fba in (("Amazon", True), ("Merchant", False)):
        if offers := [offer for offer in shown.offers if offer.fba is fba]:
            group = condition | {spell("fulfillmentChannel"): channel}
            summary["NumberOfOffers"].append(group | {"OfferCount": len(offers)})
            summary["LowestPrices"].append(group | prices(min(offers, key=lambda o: o.landed)))
    if shown.buy_box:
        summary["BuyBoxPrices"] = [condition | prices(shown.buy_box)]
    return summary


def _money(shown: OfferSet, amount: str | Decimal) -> Json:
    currency = STORES[MARKETPLACES[shown.marketplace_id].country][0]
    return {"Amount": float(amount), "CurrencyCode": currency}
