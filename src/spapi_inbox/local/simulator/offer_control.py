"""What tests, benchmarks and `local amazon` do to the offers on a product."""

import random
from collections.abc import Collection, Mapping
from dataclasses import replace
from types import EllipsisType

from spapi_inbox.domain.marketplaces import find_marketplace
from spapi_inbox.local.simulator.gateway import Gateway
from spapi_inbox.local.simulator.offers import Offer, OfferSet
from spapi_inbox.local.simulator.wire import Json

OFFER_CHANGED = "ANY_OFFER_CHANGED"


class OfferControl(Gateway):
    def change_offers(
        self,
        seller: str,
        marketplace: str,
        asin: str,
        condition: str = "New",
        *,
        our_price: str | EllipsisType | None = ...,
        rivals: Mapping[str, str | Offer] | None = None,
        winners: Collection[str] | None = None,
        names_winners: bool = True,
        lag: float | None = None,
        notify: bool = False,
    ) -> OfferSet:
        """Make a new version of the offers on a product that the seller has listed.

        `our_price=None` ends our offer, and Amazon then sends nothing. `rivals` replaces the other
        sellers' offers. `winners` is any number of sellers; by default the cheapest wins.
        """
        where = seller, find_marketplace(marketplace).id
        with self._lock:
            if not (versions := self.offers.versions(*where, asin, condition)):
                raise ValueError(f"{seller} has no listing of {asin} in {marketplace}.")
            before, now = versions[-1], self.clock.now()
            ours = before.ours
            if our_price is not ...:
                ours = replace(ours or Offer(seller, ""), price=our_price) if our_price else None
            others = [offer for offer in before.offers if offer.seller_id != seller]
            if rivals is not None:
                others = [Offer(id, it) if isinstance(it, str) else it for id, it in rivals.items()]
            offers = sorted([ours, *others] if ours else others, key=lambda offer: offer.landed)
            won = [offer.seller_id for offer in offers[:1]] if winners is None else winners
            after = replace(
                before,
                offers=tuple(replace(offer, winner=offer.seller_id in won) for offer in offers),
                version=before.version + 1,
                changed_at=now,
                shown_at=now + (self.lag if lag is None else lag),
                names_winners=names_winners,
            )
            versions.append(after)
            messages = []
            if notify and ours:
                messages = self._for_subscribers(OFFER_CHANGED, self.offers.payload(after), *where)
        self.send(messages)
        return after

    def offers_notification(self, shown: OfferSet) -> Json:
        """The notification about one version, not sent."""
        with self._lock:
            payload, where = self.offers.payload(shown), (shown.seller_id, shown.marketplace_id)
            return self.message(OFFER_CHANGED, payload, *where, happened_at=shown.changed_at)

    def shake_offers(self, seller: str, marketplace: str, chance: random.Random) -> list[Json]:
        """Make one random change. Returns what Amazon would send about it, not sent."""
        with self._lock:
            if not (products := self._products(seller, marketplace)):
                return []
            ours, *theirs = (f"{chance.randint(10, 14)}.99" for _ in range(chance.randint(1, 4)))
            rivals = {f"ARIVAL{number}": price for number, price in enumerate(theirs)}
            shown = self.change_offers(
                seller,
                marketplace,
                *chance.choice(products),
                our_price=ours if chance.random() < 0.9 else None,
                rivals=rivals,
                winners=[id for id in (seller, *rivals) if chance.random() < 0.4],
            )
            return [self.offers_notification(shown)] if shown.ours else []

    def offers_truth(self, seller: str, marketplace: str) -> dict[str, Json]:
        """Some fields of a right copy, by the name of each record that the listings call for."""
        with self._lock:
            where = seller, find_marketplace(marketplace).id
            newest = [self.offers.versions(*where, *each)[-1] for each in self._products(*where)]
        return {
            f"{shown.asin}:{shown.condition.lower()}": {
                "buy_box_ours": bool(shown.ours and shown.ours.winner),
                "buy_box_price": f"{shown.buy_box.landed:.2f}" if shown.buy_box else None,
                "our_price": f"{shown.ours.landed:.2f}" if shown.ours else None,
            }
            for shown in newest
        }

    def _products(self, seller: str, marketplace: str) -> list[tuple[str, str]]:
        listings = self._catalogues[seller, find_marketplace(marketplace).id].current()
        return sorted(
            {(it.asin, it.condition.split("_")[0].title()) for it in listings if it.has_summary}
        )
