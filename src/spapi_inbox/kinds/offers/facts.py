"""What Amazon's `summary` and `offers` say. Notifications and reads share them, in camelCase."""

from collections.abc import Iterable
from decimal import Decimal

from spapi_inbox.domain.lane import seller_of
from spapi_inbox.domain.record import Item, Record
from spapi_inbox.domain.work import WorkKey
from spapi_inbox.events import FlatOffers, OfferFacts
from spapi_inbox.events.model import record_fields
from spapi_inbox.kinds.offers.work import STALE_AFTER, condition_of, product_of
from spapi_inbox.runtime.clock import iso, parse_time
from spapi_inbox.runtime.shapes import at, objects, text

_TOO_DEAR = 10**15  # no price, and more than a float holds exactly


def flatten(record: Record) -> FlatOffers:
    asin, condition = product_of(record.key.name)
    as_of = record.item["asOf"]
    return FlatOffers(
        **record_fields(record),
        **dict(facts_of(record.key, record.item)),
        asin=asin,
        condition=condition,
        as_of=as_of,
        stale_after=iso((parse_time(as_of) or 0) + STALE_AFTER),
        source=record.item["source"],
    )


def facts_of(key: WorkKey, item: Item) -> OfferFacts:
    """The same whatever the order of the offers, because Amazon lists ties in random order."""
    us, (_, condition) = seller_of(key.lane), product_of(key.name)

    def summary(name: str) -> list[Item]:
        entries = objects(item["summary"].get(name))
        return [entry for entry in entries if condition_of(entry.get("condition")) == condition]

    offers = sorted(objects(item["offers"]), key=_rank)
    ours = [offer for offer in offers if offer.get("sellerId") == us or offer.get("myOffer")]
    winners = [offer for offer in offers if offer.get("isBuyBoxWinner") is True]
    counts = [entry.get("offerCount") for entry in summary("numberOfOffers")]
    count = sum(each for each in counts if type(each) is int) if counts else None
    count = count if offers or counts else 0
    lowest, buy_box = summary("lowestPrices"), summary("buyBoxPrices")
    buy_box_ours = _is_ours(offers, ours, winners, count, has_price=bool(buy_box))
    winner_id = text(winners[0].get("sellerId")) if winners else None
    our_offer = next((offer for offer in ours if offer in winners), ours[0] if ours else {})
    fba = our_offer.get("isFulfilledByAmazon")
    currencies = (at(e.get("listingPrice"), "currencyCode") for e in buy_box + lowest + offers)
    return OfferFacts(
        buy_box_ours=buy_box_ours,
        buy_box_seller_id=us if buy_box_ours else winner_id,
        buy_box_shared=len({text(offer.get("sellerId")) for offer in winners}) > 1,
        buy_box_price=_least(buy_box or winners),
        lowest_price=_least(lowest or offers),
        lowest_fba_price=_least(e for e in lowest if e.get("fulfillmentChannel") == "Amazon"),
        lowest_merchant_price=_least(
            e for e in lowest if e.get("fulfillmentChannel") == "Merchant"
        ),
        our_price=_least([our_offer]),
        our_listing_price=_money(_amount(our_offer.get("listingPrice"))),
        our_offer_is_fba=fba if isinstance(fba, bool) else None,
        currency=text(next(filter(None, currencies), None)),
        offer_count=count,
    )


def _is_ours(
    offers: list[Item], ours: list[Item], winners: list[Item], count: int | None, *, has_price: bool
) -> bool | None:
    """`isBuyBoxWinner` and `sellerId` are optional, and the list ends at 20 offers."""
    if any(offer in winners for offer in ours):
        return True
    if ours and all(offer.get("isBuyBoxWinner") is False for offer in ours):
        return False
    if winners:
        return (
            False if all("sellerId" in offer or "myOffer" in offer for offer in winners) else None
        )
    if not ours and count == len(offers) and all("sellerId" in offer for offer in offers):
        return False  # we have no offer at all
    nobody_wins = not has_price and any("isBuyBoxWinner" in offer for offer in offers)
    return False if nobody_wins else None


def _rank(offer: Item) -> tuple[Decimal, str, str, str]:
    rest = (str(offer.get(name)) for name in ("sellerId", "isFulfilledByAmazon", "listingPrice"))
    seller_id, channel, price = rest
    return _landed(offer) or Decimal(_TOO_DEAR), seller_id, channel, price


def _least(entries: Iterable[Item]) -> str | None:
    return _money(min((p for p in map(_landed, entries) if p is not None), default=None))


def _landed(entry: Item) -> Decimal | None:
    """Amazon's own figure, or else the price plus shipping."""
    if (landed := _amount(entry.get("landedPrice"))) is not None:
        return landed
    price = _amount(entry.get("listingPrice"))
    return None if price is None else price + (_amount(entry.get("shipping")) or 0)


def _amount(money: object) -> Decimal | None:
    try:
        amount = Decimal(str(at(money, "amount")))
        return amount if abs(amount) < _TOO_DEAR else None
    except ArithmeticError:
        return None


def _money(amount: Decimal | None) -> str | None:
    """One spelling for 10, 10.0 and 10.00, so that a change of spelling is no change of price."""
    return None if amount is None else f"{amount:.2f}"
