"""The Orders API, version 2026-01-01. No buyer data gets past this module."""

import re
from collections.abc import Callable
from typing import Any, NamedTuple

from spapi_inbox.amazon.client import Client, segment
from spapi_inbox.amazon.errors import CallFailed
from spapi_inbox.domain.quota import Operation
from spapi_inbox.domain.record import Item
from spapi_inbox.kinds.orders import order
from spapi_inbox.kinds.orders.allowed import keep_allowed
from spapi_inbox.runtime import shapes
from spapi_inbox.runtime.clock import iso

GET = Operation("getOrder", rate=0.5, burst=30)
SEARCH = Operation("searchOrders", rate=0.0056, burst=20)
PATH = "/orders/2026-01-01/orders"
INCLUDED_DATA = "FULFILLMENT,PROCEEDS,CANCELLATION"
PAGE_SIZE = 100

_CODE = re.compile(r"[A-Za-z_]{1,40}")
_REQUEST_ID = re.compile(r" \(request [\w-]+\)$")


class Page(NamedTuple):
    orders: list[Item]
    next_token: str | None


def get(client: Client, order_id: str) -> Item | None:
    """None if Amazon says that there is no such order."""

    def fault(answer: dict[str, Any]) -> str | None:
        found = keep_allowed(answer.get("order"))
        if found.get("orderId") != order_id:
            return "without the order that was asked for"
        return "with an order that has no lastUpdatedTime" if not order.updated_at(found) else None

    try:
        return keep_allowed(_call(client, GET, f"{PATH}/{segment(order_id)}", {}, fault)["order"])
    except CallFailed as failure:
        if failure.not_found:
            return None
        raise


def search(client: Client, after: float, before: float, token: str | None) -> Page:
    """The orders whose last change is between two times, in all of the seller's marketplaces."""

    def fault(answer: dict[str, Any]) -> str | None:
        return None if isinstance(answer.get("orders"), list) else "without a list of orders"

    query = {"lastUpdatedAfter": iso(after), "lastUpdatedBefore": iso(before)}
    answer = _call(
        client, SEARCH, PATH, query | ({"paginationToken": token} if token else {}), fault
    )
    next_token = shapes.text(shapes.at(answer, "pagination", "nextToken"))
    return Page(list(map(keep_allowed, answer["orders"])), next_token or None)


def _call(
    client: Client,
    operation: Operation,
    path: str,
    query: dict[str, str],
    fault: Callable[[dict[str, Any]], str | None],
) -> dict[str, Any]:
    """Failures are logged and stored, so they lose Amazon's message, which could quote an order."""
    try:
        return client.call(
            operation, "GET", path, query | {"includedData": INCLUDED_DATA}, fault=fault
        )
    except CallFailed as failure:
        if failure.status is None:
            raise
        code = failure.code if _CODE.fullmatch(failure.code) else ""
        message = f"{operation.name} answered HTTP {failure.status} {code}".rstrip()
        message += "".join(_REQUEST_ID.findall(str(failure)))
        raise type(failure)(message, failure.status, code) from None
