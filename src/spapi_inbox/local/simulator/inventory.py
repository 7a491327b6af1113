"""FBA stock: what is true, what getInventorySummaries shows of it, and its notification."""

import random
import zlib
from collections import defaultdict
from dataclasses import dataclass, replace

from spapi_inbox.local.simulator.wire import Call, Json, Response, answer, denied, invalid
from spapi_inbox.runtime.clock import DAY, iso, parse_time

SUMMARIES = "getInventorySummaries"
FIGURES = ("fulfillable", "inbound", "reserved", "unfulfillable")
LIES = ("stale", "not_found", "partial")
PAGE_SIZE = MAX_SKUS = 50
TOKEN_LASTS = 30
FURTHEST_BACK = 548 * DAY


@dataclass(frozen=True, slots=True)
class Stock:
    """One version of a SKU's stock in one marketplace."""

    seller_id: str
    marketplace_id: str
    sku: str
    asin: str
    title: str
    version: int = 0
    stamped: bool = False
    changed_at: float = 0
    shown_at: float = 0  # reads lag the truth
    updated_at: float = 0  # lastUpdatedTime, which a change of inbound units does not move
    fulfillable: int = 0
    inbound: int = 0
    reserved: int = 0
    unfulfillable: int = 0
    dated: bool = True  # Otherwise lastUpdatedTime is an empty string.
    listed: bool = True  # Otherwise only a call that names the SKU shows it.
    removed: bool = False

    @property
    def figures(self) -> dict[str, int]:
        return {name: getattr(self, name) for name in FIGURES}

    @property
    def fnsku(self) -> str:
        return f"X0{self.asin[2:]}"

    def summary(self, *, details: bool = True) -> Json:
        summary: Json = {
            "asin": self.asin,
            "fnSku": self.fnsku,
            "sellerSku": self.sku,
            "condition": "NewItem",
            "lastUpdatedTime": iso(self.updated_at) if self.dated else "",
            "productName": self.title,
            "totalQuantity": sum(self.figures.values()),
            "stores": [f"rev-{self.version}"] if self.stamped else [],
        }
        return summary | {"inventoryDetails": self._details()} if details else summary

    def announced(self) -> Json:
        """Its entry in a notification, whose names differ from the API's."""
        working, shipped, receiving = _thirds(self.inbound)
        processing, transfer, ordered = _thirds(self.reserved)
        inventory = {
            "InboundQuantityBreakdown": {
                "Working": working,
                "Shipped": shipped,
                "Receiving": receiving,
            },
            "Fulfillable": self.fulfillable,
            "Unfulfillable": self.unfulfillable,
            "Researching": 0,
            "ReservedQuantityBreakdown": {
                "WarehouseProcessing": processing,
                "WarehouseTransfer": transfer,
                "PendingCustomerOrder": ordered,
            },
            "FutureSupplyBuyable": 0,
            "PendingCustomerOrderInTransit": 0,
        }
        where = {"MarketplaceId": self.marketplace_id, "ItemName": self.title}
        return where | {"FulfillmentInventory": inventory}

    def _details(self) -> Json:
        working, shipped, receiving = _thirds(self.inbound)
        processing, transfer, ordered = _thirds(self.reserved)
        return {
            "fulfillableQuantity": self.fulfillable,
            "inboundWorkingQuantity": working,
            "inboundShippedQuantity": shipped,
            "inboundReceivingQuantity": receiving,
            "reservedQuantity": {
                "totalReservedQuantity": self.reserved,
                "pendingCustomerOrderQuantity": ordered,
                "pendingTransshipmentQuantity": transfer,
                "fcProcessingQuantity": processing,
            },
            "researchingQuantity": {"totalResearchingQuantity": 0},
            "unfulfillableQuantity": {
                "totalUnfulfillableQuantity": self.unfulfillable,
                "defectiveQuantity": self.unfulfillable,
            },
            "futureSupplyQuantity": {"futureSupplyBuyableQuantity": 0},  # Not in the model.
        }


def version_of(summary: Json) -> int:
    """Which version of its stock a summary shows, if the simulator stamps versions."""
    return int(summary["stores"][0].removeprefix("rev-"))


def payload(stocks: list[Stock]) -> Json:
    """A notification's snapshot of one SKU across marketplaces."""
    first = stocks[0]
    return {
        "SellerId": first.seller_id,
        "FNSKU": first.fnsku,
        "ASIN": first.asin,
        "SKU": first.sku,
        "FulfillmentInventoryByMarketplace": [stock.announced() for stock in stocks],
    }


class Warehouses:
    def __init__(self, chance: random.Random) -> None:
        self.denied: set[str] = set()  # Sellers whose tokens lack the role.
        self.pools: dict[str, list[str]] = {}  # By seller: marketplaces that share their stock.
        # Every version of each SKU, by seller and marketplace.
        self.versions: defaultdict[tuple[str, str], dict[str, list[Stock]]] = defaultdict(dict)
        self._pages: dict[str, tuple[float, object, list[str]]] = {}  # By token.
        self._chance = chance

    def latest(self, seller: str, marketplace_id: str, sku: str) -> Stock | None:
        versions = self.versions[seller, marketplace_id].get(sku)
        return versions[-1] if versions else None

    def change(
        self, seller: str, marketplace_id: str, sku: str, now: float, lag: float, fields: Json
    ) -> Stock:
        """Add a version, also in each marketplace of the same pool."""
        asin = f"B0{zlib.crc32(sku.encode()):08X}"
        before = self.latest(seller, marketplace_id, sku)
        base = before or Stock(seller, marketplace_id, sku, asin, f"Product {asin[-4:]}")
        stock = replace(replace(base, removed=False), **fields)
        if before is None or replace(stock, inbound=before.inbound) != before:
            stock = replace(stock, updated_at=fields.get("updated_at", round(now, 3)))
        stock = replace(stock, version=base.version + 1, changed_at=now, shown_at=now + lag)
        pool = self.pools.get(seller, [])
        for id_ in pool if marketplace_id in pool else [marketplace_id]:
            versions = self.versions[seller, id_].setdefault(sku, [])
            versions.append(replace(stock, marketplace_id=id_, version=len(versions) + 1))
        return self.versions[seller, marketplace_id][sku][-1]

    def summaries(self, call: Call) -> Response:
        if call.seller_id in self.denied:
            raise denied()
        ids = call.values("marketplaceIds")
        call.check_marketplaces(ids)
        call.choice("granularityType", ["Marketplace"], "")
        if ids != [call.query.get("granularityId")]:
            raise invalid("Give one of 'marketplaceIds', and the same 'granularityId'.")
        scope = call.seller_id, ids[0], call.query.get("startDateTime")
        if token := call.query.get("nextToken"):
            expires_at, issued_for, skus = self._pages.get(token, (0, None, []))
            if call.now >= expires_at or issued_for != scope:
                raise invalid("The nextToken is invalid or has expired.")
        else:
            skus = self._matches(call)
        details = call.choice("details", ["true", "false"], "false") == "true"
        shown = (self._shown(call, sku) for sku in skus[:PAGE_SIZE])
        result = {
            "granularity": {"granularityType": "Marketplace", "granularityId": ids[0]},
            "inventorySummaries": [stock.summary(details=details) for stock in shown if stock],
        }
        if len(skus) <= PAGE_SIZE:
            return answer({"payload": result})
        token = f"seed{self._chance.getrandbits(128):032x}+/="
        self._pages = {t: page for t, page in self._pages.items() if page[0] > call.now}
        self._pages[token] = call.now + TOKEN_LASTS, scope, skus[PAGE_SIZE:]
        return answer({"payload": result, "pagination": {"nextToken": token}})

    def falsify(self, lie: str, only_sku: str | None, call: Call, response: Response) -> Response:
        """Spoil an honest answer with one of `LIES`."""
        body = response.json()
        summaries = []
        for summary in body["payload"]["inventorySummaries"]:
            sku = summary["sellerSku"]
            if only_sku not in (None, sku):
                summaries.append(summary)
            elif lie == "partial":
                summaries.append({k: v for k, v in summary.items() if k != "inventoryDetails"})
            elif lie == "stale":
                earlier = self._shown(call, sku, back=1)
                summaries.append(earlier.summary() if earlier else summary)
        body["payload"]["inventorySummaries"] = summaries
        return response._replace(body=answer(body).body)

    def _matches(self, call: Call) -> list[str]:
        """`startDateTime` overrides the SKU parameters."""
        since = 0.0
        if "startDateTime" in call.query:
            since = parse_time(call.query["startDateTime"]) or 0
            if since < call.now - FURTHEST_BACK:
                raise invalid("Invalid 'startDateTime' provided.")
        elif call.skus:
            if len(call.skus) > MAX_SKUS:
                raise invalid(f"'sellerSkus' takes at most {MAX_SKUS} values.")
            return list(dict.fromkeys(call.skus))
        skus = self.versions[call.seller_id, call.query["granularityId"]]
        shown = (self._shown(call, sku) for sku in skus)
        return [each.sku for each in shown if each and each.listed and each.updated_at >= since]

    def _shown(self, call: Call, sku: str, back: int = 0) -> Stock | None:
        """The newest version that reads show, or the one `back` versions before it."""
        versions = self.versions[call.seller_id, call.query["granularityId"]].get(sku, [])
        newest = next((each.version for each in reversed(versions) if each.shown_at <= call.now), 0)
        stock = versions[newest - back - 1] if newest > back else None
        return None if stock is None or stock.removed else stock


def _thirds(units: int) -> tuple[int, int, int]:
    return units // 3, (units + 1) // 3, (units + 2) // 3
