"""An order as plain fields, and a change to one as an event."""

import re

from spapi_inbox.domain.record import Item, Record
from spapi_inbox.events.model import record_fields
from spapi_inbox.events.orders import FlatOrder, OrderChange, OrderChanged, OrderItem
from spapi_inbox.kinds.orders import order
from spapi_inbox.runtime.clock import DAY, iso, parse_time
from spapi_inbox.runtime.shapes import at, text

# An order that we first see through a change this long after its purchase was not just placed:
# it is one that the first load did not reach.
PLACED_WITHIN = 30 * DAY


def flatten(record: Record) -> FlatOrder:
    document = record.item
    fulfillment, total = document.get("fulfillment"), at(document, "proceeds", "grandTotal")
    items = list(map(_item, order.items(document)))
    return FlatOrder(
        **record_fields(record),
        order_id=record.key.name,
        status=order.status(document),
        created_at=_time(document.get("createdTime")),
        updated_at=iso(order.updated_at(document)),
        channel=text(at(document, "salesChannel", "channelName")),
        fulfilled_by=text(at(fulfillment, "fulfilledBy")),
        service_level=text(at(fulfillment, "fulfillmentServiceLevel")),
        ship_by=_time(at(fulfillment, "shipByWindow", "latestDateTime")),
        deliver_by=_time(at(fulfillment, "deliverByWindow", "latestDateTime")),
        total=_amount(total),
        currency=text(at(total, "currencyCode")),
        cancel_requested=any(item.cancel_requested for item in items),
        items=items,
    )


def describe(old: Record | None, new: Record) -> OrderChanged:
    before, after = flatten(old) if old else None, flatten(new)
    previous = before.status if before else None
    moved = after.status != previous
    created_at = parse_time(after.created_at)
    age = order.updated_at(new.item) - created_at if created_at else 0
    happened = {
        OrderChange.PLACED: before is None and age < PLACED_WITHIN,
        OrderChange.SHIPPED: moved and after.status == order.SHIPPED,
        OrderChange.CANCELLED: moved and after.status == order.CANCELLED,
        OrderChange.CANCEL_REQUESTED: bool(_requests(after) - _requests(before)),
        OrderChange.STATUS_CHANGED: moved and before is not None,
    }
    return OrderChanged(
        seller_id=after.seller_id,
        marketplace_id=after.marketplace_id,
        order_id=after.order_id,
        revision=after.revision,
        changed_at=after.changed_at,
        changes=[change for change, so in happened.items() if so] or [OrderChange.OTHER],
        status=after.status,
        previous_status=previous,
        after=after,
    )


def _item(item: Item) -> OrderItem:
    product, total = item.get("product"), at(item, "proceeds", "proceedsTotal")
    price = at(product, "price", "unitPrice")
    return OrderItem(
        order_item_id=text(item.get("orderItemId")),
        sku=text(at(product, "sellerSku")),
        asin=text(at(product, "asin")),
        title=text(at(product, "title")),
        quantity=order.count(item.get("quantityOrdered")),
        quantity_shipped=order.count(at(item, "fulfillment", "quantityFulfilled")),
        unit_price=_amount(price),
        total=_amount(total),
        currency=text(at(price or total, "currencyCode")),
        cancel_requested=order.cancel_requested(item),
    )


def _requests(flat: FlatOrder | None) -> set[str | None]:
    return {item.order_item_id for item in flat.items if item.cancel_requested} if flat else set()


def _amount(money: object) -> str | None:
    amount = str(at(money, "amount"))
    return amount if re.fullmatch(r"-?\d+(\.\d+)?([eE][+-]?\d+)?", amount) else None


def _time(value: object) -> str | None:
    moment = parse_time(value)
    return None if moment is None else iso(moment)
