"""What an order's document says. No field is certain to be there."""

from typing import Any

from spapi_inbox.domain.record import Item
from spapi_inbox.reconcile.saving import digest_of
from spapi_inbox.runtime import shapes
from spapi_inbox.runtime.clock import parse_time
from spapi_inbox.runtime.shapes import at

SHIPPED, CANCELLED = "SHIPPED", "CANCELLED"
# How far along its life an order is in each status.
STAGES = {
    "PENDING_AVAILABILITY": 1,
    "PENDING": 2,
    "UNSHIPPED": 3,
    "PARTIALLY_SHIPPED": 4,
    "UNFULFILLABLE": 5,
    SHIPPED: 5,
    CANCELLED: 6,
}


def updated_at(order: Item) -> float:
    """0 if the order doesn't say."""
    return parse_time(order.get("lastUpdatedTime")) or 0


def status(order: Item) -> str | None:
    return shapes.text(at(order, "fulfillment", "fulfillmentStatus"))


def stage(status: str | None) -> int:
    return STAGES.get(status or "", 0)


def marketplace_id(order: Item) -> str:
    """Empty for some orders from other sales channels."""
    return shapes.text(at(order, "salesChannel", "marketplaceId")) or ""


def items(order: Item) -> list[Item]:
    """By id: Amazon promises no order."""
    return sorted(order.get("orderItems", ()), key=lambda item: str(item.get("orderItemId")))


def cancel_requested(item: Item) -> bool:
    """Every item can have an empty request, so a real one is told by its requester."""
    return bool(at(item, "cancellation", "cancellationRequest", "requester"))


def count(value: object) -> int | None:
    return int(text) if (text := str(value)).isdecimal() and len(text) < 10 else None


def steps(order: Item) -> int:
    """Units shipped and cancellations asked for. Like the stage, it rises with time."""
    return sum(
        (count(at(item, "fulfillment", "quantityFulfilled")) or 0) + cancel_requested(item)
        for item in items(order)
    )


def has_total(order: Item) -> bool:
    return at(order, "proceeds", "grandTotal", "amount") is not None


def digest(order: Item) -> str:
    return digest_of(_sorted(order))


def _sorted(value: Any) -> Any:
    """The same however its lists are ordered. `keep_allowed` has fixed the order of the keys."""
    if isinstance(value, list):
        return sorted(map(_sorted, value), key=repr)
    if isinstance(value, dict):
        return {name: _sorted(inner) for name, inner in value.items()}
    return value
