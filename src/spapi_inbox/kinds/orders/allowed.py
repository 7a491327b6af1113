"""The fields of an order that may be kept. Everything else is dropped as the answer arrives.

Amazon decides what to send by the application's roles, not by the request, and can add fields.
So this lists what is safe. No text that a buyer can write is here.
"""

from typing import Any

from spapi_inbox.domain.record import Item

# A shape is VALUE (text or a number), a dict of shapes, or a list of one shape.
VALUE = None


def _values(*names: str) -> dict[str, Any]:
    return dict.fromkeys(names, VALUE)


_MONEY = _values("amount", "currencyCode")
_WINDOW = _values("earliestDateTime", "latestDateTime")
_BREAKDOWN = {
    **_values("type", "status"),
    "subtotal": _MONEY,
    "detailedBreakdowns": [{"subtype": VALUE, "value": _MONEY}],
}
_ITEM = {
    **_values("orderItemId", "quantityOrdered"),
    "measurement": _values("unit", "value"),
    "programs": [VALUE],
    "product": {
        **_values("asin", "title", "sellerSku"),
        "condition": _values("conditionType", "conditionSubtype"),
        "price": {"unitPrice": _MONEY, "priceDesignation": VALUE},
    },
    "proceeds": {"proceedsTotal": _MONEY, "breakdowns": [_BREAKDOWN]},
    "cancellation": {
        "cancellationRequest": _values("requester"),
        "cancellationExecution": _values("cancelledBy"),
    },
    "fulfillment": _values("quantityFulfilled", "quantityUnfulfilled"),
}
ORDER = {
    **_values("orderId", "createdTime", "lastUpdatedTime"),
    "orderAliases": [_values("aliasId", "aliasType")],  # the seller's own ids for it
    "programs": [VALUE],
    "associatedOrders": [_values("orderId", "associationType")],
    "salesChannel": _values("channelName", "marketplaceId", "marketplaceName"),
    "proceeds": {"grandTotal": _MONEY, "breakdowns": [_BREAKDOWN]},
    "fulfillment": {
        **_values("fulfillmentStatus", "fulfilledBy", "fulfillmentServiceLevel"),
        "shipByWindow": _WINDOW,
        "deliverByWindow": _WINDOW,
    },
    "orderItems": [_ITEM],
}


def keep_allowed(order: object) -> Item:
    """A copy with only the allowed fields. A field of an unexpected shape is dropped too."""
    return _keep(order, ORDER) or {}


def _keep(value: object, shape: object) -> Any:
    if isinstance(shape, dict) and isinstance(value, dict):
        fields = ((name, _keep(value.get(name), inner)) for name, inner in shape.items())
        return {name: kept for name, kept in fields if kept is not None}
    if isinstance(shape, list) and isinstance(value, list):
        return [kept for entry in value if (kept := _keep(entry, shape[0])) is not None]
    return value if shape is VALUE and isinstance(value, str | int | float) else None
