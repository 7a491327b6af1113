"""Orders as queries see them: their filters and their columns."""

from collections.abc import Mapping
from typing import Any

from spapi_inbox.admin.queries.spec import Filter, Form, QuerySpec, iso_time
from spapi_inbox.domain.search import fold
from spapi_inbox.kinds.orders.kind import ORDERS
from spapi_inbox.kinds.orders.order import STAGES
from spapi_inbox.runtime.clock import iso


def _change_words(change: Mapping[str, Any]) -> str | None:
    before, after = change["previous_status"], change["status"]
    return f"{before} -> {after}" if before and before != after else after


ORDER_QUERIES = QuerySpec(
    kind=ORDERS,
    label="order id",
    example="111-0000000-0000001",
    if_absent="The first load reaches back `order_first_load_days`.",
    searched=("order_id", "skus"),
    own_filters=(
        Filter(
            "status",
            "Only this status.",
            test=lambda order, wanted: order.status in wanted,
            hint=lambda work, wanted: work.status in wanted,
            choices=tuple(STAGES),
        ),
        Filter(
            "sku",
            "With an item of this SKU.",
            test=lambda order, skus: any(item.sku in skus for item in order.items),
            searched=fold,
            metavar="SKU",
        ),
        Filter(
            "fulfilled_by",
            "Who ships it.",
            test=lambda order, wanted: order.fulfilled_by in wanted,
            choices=("MERCHANT", "AMAZON"),
        ),
        Filter(
            "cancel_requested",
            "The buyer has asked to cancel it.",
            Form.FLAG,
            test=lambda order, _: order.cancel_requested,
            hint=lambda work, _: work.cancel_requested,
        ),
        Filter(
            "updated_after",
            "Last changed at or after this time, in ISO 8601.",
            test=lambda order, times: order.updated_at >= min(times),
            hint=lambda work, times: iso(work.updated_at) >= min(times),
            clean=iso_time,
            metavar="TIME",
        ),
    ),
    table_columns=(
        *("seller_id", "marketplace", "order_id", "status", "created_at", "fulfilled_by"),
        *("total", "currency", "cancel_requested", "last_error"),
    ),
    entry_words={"items": "{quantity} x {sku}".format_map},
    change_words=_change_words,
)
