"""What tests, benchmarks and the demo do to the simulated FBA stock."""

import random
from collections.abc import Iterable
from typing import Any

from spapi_inbox.domain.marketplaces import MARKETPLACES, find_marketplace
from spapi_inbox.local.simulator.gateway import Gateway
from spapi_inbox.local.simulator.inventory import FIGURES, Stock, payload
from spapi_inbox.local.simulator.notifications import FBA_INVENTORY
from spapi_inbox.local.simulator.wire import Json
from spapi_inbox.runtime.clock import DAY


class InventoryControl(Gateway):
    """The part of `Simulator` that changes FBA stock."""

    def seed_stock(
        self, seller: str, marketplace: str, skus: int | Iterable[str], **fields: Any
    ) -> list[str]:
        """Add stock that has been there for a month. `skus` is the SKUs or their number."""
        names = [f"SKU-{n:06}" for n in range(skus)] if isinstance(skus, int) else list(skus)
        usual: Json = {"fulfillable": 10, "updated_at": self.clock.now() - 30 * DAY}
        for sku in names:
            self.set_stock(seller, marketplace, sku, lag=0, **usual | fields)
        return names

    def set_stock(
        self,
        seller: str,
        marketplace: str,
        sku: str,
        *,
        lag: float | None = None,
        notify: bool = False,
        **fields: Any,
    ) -> Stock:
        """Make a new version with these `Stock` fields. A new SKU takes its listing's ASIN."""
        where = seller, find_marketplace(marketplace).id
        with self._lock:
            if listings := self._catalogues[where].versions.get(sku):
                fields = {"asin": listings[-1].asin, "title": listings[-1].title} | fields
            fields["stamped"] = self.stamp_versions
            lag = self.lag if lag is None else lag
            stock = self.fba.change(*where, sku, self.clock.now(), lag, fields)
            messages = []
            if notify:
                messages = self._for_subscribers(FBA_INVENTORY, self._snapshot(stock), *where)
        self.send(messages)
        return stock

    def pool_stock(self, seller: str, marketplaces: Iterable[str]) -> None:
        """From now on these marketplaces show the same units, as under Pan-European FBA."""
        self.fba.pools[seller] = [find_marketplace(name).id for name in marketplaces]

    def stock_notification(self, stock: Stock) -> Json:
        """The notification about a version, not sent."""
        where = stock.seller_id, stock.marketplace_id
        snapshot = self._snapshot(stock)
        return self.message(FBA_INVENTORY, snapshot, *where, happened_at=stock.changed_at)

    def stock_truth(self, seller: str, marketplace: str) -> dict[str, dict[str, int]]:
        """The newest figures, by SKU."""
        with self._lock:
            versions = self.fba.versions[seller, find_marketplace(marketplace).id]
            return {sku: each[-1].figures for sku, each in versions.items() if not each[-1].removed}

    def shake_stock(self, seller: str, marketplace: str, chance: random.Random) -> list[Json]:
        """Change one figure of one of a few SKUs. Returns the notifications, not sent."""
        sku, figure = f"SKU-{chance.randrange(6):06}", chance.choice(("fulfillable", *FIGURES))
        fields: Json = {figure: chance.choice((0, chance.randint(1, 99)))}
        return [self.stock_notification(self.set_stock(seller, marketplace, sku, **fields))]

    def _snapshot(self, stock: Stock) -> Json:
        """The SKU in each of the region's marketplaces that had it when this version was made."""
        region, stocks = MARKETPLACES[stock.marketplace_id].region, [stock]
        with self._lock:
            for id_ in self.accounts.sellers[stock.seller_id].marketplace_ids:
                if id_ != stock.marketplace_id and MARKETPLACES[id_].region == region:
                    versions = self.fba.versions[stock.seller_id, id_].get(stock.sku, [])
                    last = [each for each in versions if each.changed_at <= stock.changed_at][-1:]
                    stocks += [each for each in last if not each.removed]
        return payload(stocks)
