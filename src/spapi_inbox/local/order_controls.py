"""The controls that place and change orders."""

from decimal import Decimal
from typing import Literal

from pydantic import Field

from spapi_inbox.local.control import Change, Sku, Text
from spapi_inbox.local.simulator import Simulator
from spapi_inbox.local.simulator.orders import Order
from spapi_inbox.local.simulator.wire import Json
from spapi_inbox.runtime.errors import BadInput, NotFound


class PlaceOrder(Change):
    """Place an order. The answer has its id."""

    sku: Sku
    """What is bought."""
    quantity: int = Field(default=1, ge=1, le=10_000)
    """How many."""
    price: Decimal = Field(default=Decimal("19.99"), ge=0, max_digits=12, decimal_places=2)
    """The price of one, in the marketplace's currency."""
    status: Literal["PENDING", "UNSHIPPED"] = "UNSHIPPED"
    """PENDING is not yet paid for."""
    fulfilled_by: Literal["MERCHANT", "AMAZON"] = "MERCHANT"
    """Who ships it."""

    def apply(self, amazon: Simulator) -> Json:
        fields = self.model_dump(include={"quantity", "status", "fulfilled_by"})
        fields |= {"skus": (self.sku,), "price": f"{self.price:.2f}"}
        return _describe(amazon.orders.place(*self.where(amazon), notify=True, **fields))


class OrderChange(Change):
    order_id: Text
    """The order."""

    def change(self, amazon: Simulator, fields: Json) -> Json:
        seller_id, marketplace_id = self.where(amazon)
        versions = amazon.orders.history(seller_id, self.order_id)
        if not versions or (self.marketplace and versions[-1].marketplace_id != marketplace_id):
            raise NotFound(f"{seller_id} has no order {self.order_id!r}. See place-order.")
        if versions[-1].status in ("SHIPPED", "CANCELLED"):
            raise BadInput(f"Order {self.order_id} is already {versions[-1].status.lower()}.")
        return _describe(amazon.orders.change(seller_id, self.order_id, notify=True, **fields))


class ShipOrder(OrderChange):
    """Ship all of an order."""

    def apply(self, amazon: Simulator) -> Json:
        return self.change(amazon, {"status": "SHIPPED"})


class CancelOrder(OrderChange):
    """Cancel an order."""

    def apply(self, amazon: Simulator) -> Json:
        return self.change(amazon, {"status": "CANCELLED"})


class RequestCancel(OrderChange):
    """Have the buyer ask to cancel an order."""

    def apply(self, amazon: Simulator) -> Json:
        return self.change(amazon, {"cancel_requested": True})


def _describe(order: Order) -> Json:
    where = {"seller_id": order.seller_id, "marketplace_id": order.marketplace_id}
    return where | {"order_id": order.id, "status": order.status}
