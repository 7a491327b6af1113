"""One version of an order, as the Orders API and ORDER_CHANGE each spell it."""

from collections.abc import Collection
from dataclasses import dataclass
from decimal import Decimal

from spapi_inbox.domain.marketplaces import MARKETPLACES
from spapi_inbox.local.simulator.accounts import STORES
from spapi_inbox.local.simulator.wire import Json
from spapi_inbox.runtime.clock import DAY, iso

DATASETS = (
    *("BUYER", "RECIPIENT", "PROCEEDS", "EXPENSE", "PROMOTION", "CANCELLATION", "FULFILLMENT"),
    *("PACKAGES", "TAX", "PAYMENT", "FULFILLMENT_ORDERS"),
)
# The API's spelling, and the notification's.
STATUSES = {
    "PENDING_AVAILABILITY": "PendingAvailability",
    "PENDING": "Pending",
    "UNSHIPPED": "Unshipped",
    "PARTIALLY_SHIPPED": "PartiallyShipped",
    "SHIPPED": "Shipped",
    "CANCELLED": "Canceled",
    "UNFULFILLABLE": "Unfulfillable",
}
BUYER = "Pat Buyer"  # in every personal field, so that a leak is easy to find


@dataclass(frozen=True, kw_only=True)
class Order:
    seller_id: str
    marketplace_id: str
    id: str
    version: int = 1
    created_at: float
    updated_at: float
    shown_at: float  # when reads begin to show this version
    status: str = "UNSHIPPED"
    fulfilled_by: str = "MERCHANT"
    channel: str = "AMAZON"  # a NON_AMAZON order shows no marketplace
    skus: tuple[str, ...] = ("SKU-000000",)
    quantity: int = 1  # of each SKU
    price: str = "19.99"
    cancel_requested: bool = False

    @property
    def shipped(self) -> int:
        """Units of each SKU."""
        return {"SHIPPED": self.quantity, "PARTIALLY_SHIPPED": self.quantity // 2}.get(
            self.status, 0
        )

    def document(self, datasets: Collection[str] = DATASETS) -> Json:
        """The buyer comes whether it was asked for or not, as the application's roles allow."""
        channel = {"channelName": self.channel}
        if self.channel == "AMAZON":
            channel["marketplaceId"] = self.marketplace_id
        document: Json = {
            "orderId": self.id,
            "orderAliases": [{"aliasId": f"v{self.version}", "aliasType": "SELLER_ORDER_ID"}],
            "createdTime": _to_the_second(self.created_at),
            "lastUpdatedTime": _to_the_second(self.updated_at),
            "salesChannel": channel,
            "buyer": {"buyerName": BUYER, "buyerEmail": f"{BUYER}@example.com"},
            "recipient": {"deliveryAddress": {"name": BUYER, "addressLine1": f"1 {BUYER} Road"}},
            "orderItems": [self._item(n, sku, datasets) for n, sku in enumerate(self.skus)],
        }
        if "PROCEEDS" in datasets:
            document["proceeds"] = {"grandTotal": self._money(self.quantity * len(self.skus))}
        if "FULFILLMENT" in datasets:
            document["fulfillment"] = {
                "fulfillmentStatus": self.status,
                "fulfilledBy": self.fulfilled_by,
                "fulfillmentServiceLevel": "STANDARD",
                "shipByWindow": {"latestDateTime": _to_the_second(self.created_at + 2 * DAY)},
                "deliverByWindow": {"latestDateTime": _to_the_second(self.created_at + 6 * DAY)},
            }
        return document

    def payload(self, before: "Order | None", *, timed: bool) -> Json:
        """ORDER_CHANGE's. Unless `timed`, it does not say when the order changed."""
        requested = before is not None and before.cancel_requested != self.cancel_requested
        items = [
            {
                "OrderItemId": self._item_id(number),
                "SellerSKU": sku,
                "SupplySourceId": None,
                "Quantity": self.quantity,
                "QuantityShipped": self.shipped,
                "IsBuyerRequestedCancel": self.cancel_requested,
            }
            for number, sku in enumerate(self.skus)
        ]
        change = {
            "NotificationLevel": "OrderLevel",
            "SellerId": self.seller_id,
            "AmazonOrderId": self.id,
            "OrderChangeType": "BuyerRequestedChange" if requested else "OrderStatusChange",
            "OrderChangeTrigger": {
                "TimeOfOrderChange": iso(self.updated_at) if timed else None,
                "ChangeReason": "Buyer Requested Cancel" if requested else "Order Status Change",
            },
            "Summary": {
                "MarketplaceId": self.marketplace_id,
                "OrderStatus": STATUSES[self.status],
                "PurchaseDate": iso(self.created_at),
                "DestinationPostalCode": BUYER,
                "FulfillmentType": "AFN" if self.fulfilled_by == "AMAZON" else "MFN",
                "OrderType": "StandardOrder",
                "OrderItems": items,
            },
        }
        return {"OrderChangeNotification": change}

    def _item(self, number: int, sku: str, datasets: Collection[str]) -> Json:
        item: Json = {
            "orderItemId": self._item_id(number),
            "quantityOrdered": self.quantity,
            "product": {
                "asin": f"B0ORDER{number:03}",
                "title": f"Product {sku}",
                "sellerSku": sku,
                "price": {"unitPrice": self._money(1)},
                "customization": {"customizedUrl": f"https://example.com/{BUYER}"},
            },
        }
        if "PROCEEDS" in datasets:
            item["proceeds"] = {"proceedsTotal": self._money(self.quantity)}
        if "FULFILLMENT" in datasets:
            item["fulfillment"] = {
                "quantityFulfilled": self.shipped,
                "quantityUnfulfilled": self.quantity - self.shipped,
                "packing": {"giftOption": {"giftMessage": f"With love from {BUYER}"}},
            }
        if "CANCELLATION" in datasets and self.cancel_requested:
            request = {"requester": "BUYER", "cancelReason": f"{BUYER} has moved"}
            item["cancellation"] = {"cancellationRequest": request}
        return item

    def _item_id(self, number: int) -> str:
        return f"{self.id[-7:]}{number:07}"

    def _money(self, units: int) -> Json:
        currency = STORES[MARKETPLACES[self.marketplace_id].country][0]
        return {"amount": str(Decimal(self.price) * units), "currencyCode": currency}


def version_of(document: Json) -> int:
    """Which version of its order a document shows: 1, 2, 3..."""
    return int(document["orderAliases"][0]["aliasId"].removeprefix("v"))


def _to_the_second(moment: float) -> str:
    """So two versions can have the same time."""
    return iso(moment)[:19] + "Z"
