"""Orders: the controls that place and change them, and getOrder and searchOrders."""

import random
from collections import defaultdict
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from spapi_inbox.domain.marketplaces import find_marketplace
from spapi_inbox.local.simulator.order_documents import DATASETS, STATUSES, Order, version_of
from spapi_inbox.local.simulator.wire import (
    Call,
    Json,
    Response,
    answer,
    denied,
    invalid,
    new_uuid,
    not_found,
)
from spapi_inbox.runtime.clock import DAY, MINUTE, iso, parse_time

if TYPE_CHECKING:
    from spapi_inbox.local.simulator.gateway import Gateway

__all__ = ["ORDER_CHANGE", "Order", "Orders", "version_of"]

ORDER_CHANGE = "ORDER_CHANGE"
NEWEST_BOUND = 2 * MINUTE  # a search's upper bound must be at least this old
TOKEN_LIFETIME = DAY
_MAY_CHANGE_BETWEEN_PAGES = ("paginationToken", "maxResultsPerPage", "includedData")
_NEXT = {"PENDING": ("UNSHIPPED", "CANCELLED"), "UNSHIPPED": ("SHIPPED", "CANCELLED")}


@dataclass(frozen=True)
class _Rest:
    """What a pagination token stands for."""

    search: tuple[str, dict[str, str]]  # the seller and the parameters
    ids: list[str]
    issued_at: float


class Orders:
    """Amazon's traps are attributes, to change at any time.

    `search_lag`: seconds by which search is behind getOrder. `unsearchable`: ids that only getOrder
    finds. `null_change_times`: notifications have no TimeOfOrderChange. `stale`, `partial`: the
    chance that an order is shown one version back, or with none of the data that was asked for.
    `without_role`: sellers who get 403. `extra`: fields to add to every order.
    """

    def __init__(self, amazon: "Gateway", chance: random.Random) -> None:
        self.search_lag = 0.0
        self.unsearchable: set[str] = set()
        self.null_change_times = False
        self.stale = 0.0
        self.partial = 0.0
        self.without_role: set[str] = set()
        self.extra: Json = {}
        self._amazon = amazon
        self._chance = chance
        self._versions: dict[str, dict[str, list[Order]]] = defaultdict(dict)
        self._tokens: dict[str, _Rest] = {}

    def place(
        self,
        seller: str,
        marketplace: str,
        *,
        notify: bool = False,
        lag: float | None = None,
        **fields: Any,
    ) -> Order:
        """A new order with these `Order` fields. `notify` and `lag` are as for a listing."""
        with self._amazon._lock:
            number = sum(map(len, self._versions.values())) + 1
            times = self._times(lag) | fields
            usual: Json = {"id": f"111-0000000-{number:07}", "created_at": times["updated_at"]}
            where: Json = {"seller_id": seller, "marketplace_id": find_marketplace(marketplace).id}
            order = Order(**(usual | where | times))
            if order.id in self._versions[seller]:
                raise ValueError(f"{seller} already has an order {order.id}.")
            self._versions[seller][order.id] = [order]
        return self._announce(order) if notify else order

    def change(
        self, seller: str, id: str, *, notify: bool = False, lag: float | None = None, **fields: Any
    ) -> Order:
        with self._amazon._lock:
            versions = self._versions[seller][id]
            order = replace(versions[-1], version=len(versions) + 1, **(self._times(lag) | fields))
            versions.append(order)
        return self._announce(order) if notify else order

    def advance(self, seller: str, id: str, chance: random.Random, **options: Any) -> Order:
        """A random next step in the order's life. A finished order gets another price."""
        order = self.history(seller, id)[-1]
        steps: list[Json] = [{"status": status} for status in _NEXT.get(order.status, ())]
        if steps and not order.cancel_requested:
            steps.append({"cancel_requested": True})
        step = chance.choice(steps or [{"price": f"{order.version}.50"}])
        return self.change(seller, id, **step, **options)

    def seed(self, seller: str, marketplace: str, count: int, days: float = 29) -> list[Order]:
        """Shipped orders, spread evenly over the last days. No lag, no notification."""
        now = self._amazon.clock.now()
        times = (now - days * DAY * (count - number) / count for number in range(count))
        return [
            self.place(seller, marketplace, status="SHIPPED", updated_at=at, shown_at=at)
            for at in times
        ]

    def history(self, seller: str, id: str) -> list[Order]:
        """Every version, oldest first. Empty if there is no such order."""
        with self._amazon._lock:
            return list(self._versions[seller].get(id, ()))

    def truth(self, seller: str) -> dict[str, Order]:
        """The newest version of each order, whether or not reads show it yet."""
        with self._amazon._lock:
            return {id: versions[-1] for id, versions in self._versions[seller].items()}

    def notification(self, order: Order) -> Json:
        """The ORDER_CHANGE about a version, not sent."""
        where = order.seller_id, order.marketplace_id
        return self._amazon.message(ORDER_CHANGE, self._payload(order), *where)

    def get(self, call: Call) -> Response:
        self._check_role(call)
        order = self._shown(call, call.path["orderId"], call.now)
        if order is None:
            raise not_found("The order")
        return answer({"order": self._document(call, order)})

    def search(self, call: Call) -> Response:
        self._check_role(call)
        size = call.number("maxResultsPerPage", range(1, 101), 100)
        fixed = {k: v for k, v in call.query.items() if k not in _MAY_CHANGE_BETWEEN_PAGES}
        search = call.seller_id, fixed
        field, after, before = _bounds(call)
        if token := call.query.get("paginationToken"):
            rest = self._tokens.get(token)
            if not rest or rest.search != search or call.now - rest.issued_at > TOKEN_LIFETIME:
                raise invalid("Invalid 'paginationToken' provided.")
            ids = rest.ids
        else:
            ids = self._matching(call, field, after, before)
        orders = (self._shown(call, id, call.now - self.search_lag) for id in ids[:size])
        body: Json = {"orders": [self._document(call, order) for order in orders if order]}
        body[f"{field}Before"] = iso(before)
        if ids[size:]:
            self._tokens[token := new_uuid(self._chance)] = _Rest(search, ids[size:], call.now)
            body["pagination"] = {"nextToken": token}
        return answer(body)

    def expire_tokens(self) -> None:
        self._tokens.clear()

    def _matching(self, call: Call, field: str, after: float, before: float) -> list[str]:
        """In no order: Amazon promises none."""
        if marketplaces := call.values("marketplaceIds"):
            call.check_marketplaces(marketplaces)
        statuses = call.values("fulfillmentStatuses", STATUSES)
        fulfillers = call.values("fulfilledBy", ("MERCHANT", "AMAZON"))
        ids = [
            id
            for id, versions in self._versions[call.seller_id].items()
            if versions[-1].updated_at >= after
            and id not in self.unsearchable
            and (order := self._shown(call, id, call.now - self.search_lag))
            and after <= int(order.created_at if field == "created" else order.updated_at) <= before
            and order.marketplace_id in (marketplaces or call.marketplace_ids)
            and order.status in (statuses or STATUSES)
            and (not fulfillers or order.fulfilled_by in fulfillers)
        ]
        self._chance.shuffle(ids)
        return ids

    def _shown(self, call: Call, id: str, at: float) -> Order | None:
        versions = reversed(self._versions[call.seller_id].get(id, ()))
        order = next((each for each in versions if each.shown_at <= at), None)
        return order if order and order.marketplace_id in call.marketplace_ids else None

    def _document(self, call: Call, order: Order) -> Json:
        datasets = call.values("includedData", DATASETS)
        if self.stale and self._chance.random() < self.stale:
            order = self._before(order) or order
        if self.partial and self._chance.random() < self.partial:
            datasets = []
        return order.document(datasets) | self.extra

    def _check_role(self, call: Call) -> None:
        if call.seller_id in self.without_role:
            raise denied()

    def _times(self, lag: float | None) -> Json:
        now = self._amazon.clock.now()
        return {"updated_at": now, "shown_at": now + (self._amazon.lag if lag is None else lag)}

    def _before(self, order: Order) -> Order | None:
        versions = self._versions[order.seller_id][order.id]
        return versions[order.version - 2] if order.version > 1 else None

    def _payload(self, order: Order) -> Json:
        return order.payload(self._before(order), timed=not self.null_change_times)

    def _announce(self, order: Order) -> Order:
        where = order.seller_id, order.marketplace_id
        with self._amazon._lock:
            messages = self._amazon._for_subscribers(ORDER_CHANGE, self._payload(order), *where)
        self._amazon.send(messages)
        return order


def _bounds(call: Call) -> tuple[str, float, float]:
    """Which time a search is by, and its bounds."""
    fields = [field for field in ("created", "lastUpdated") if f"{field}After" in call.query]
    if len(fields) != 1:
        raise invalid("Provide exactly one of 'createdAfter' and 'lastUpdatedAfter'.")
    field, newest = fields[0], call.now - NEWEST_BOUND
    if ("lastUpdatedBefore" if field == "created" else "createdBefore") in call.query:
        raise invalid("The 'Before' parameter must match the 'After' parameter.")
    after = parse_time(call.query[f"{field}After"])
    given = call.query.get(f"{field}Before")
    before = newest if given is None else parse_time(given)
    if after is None or before is None or before < after:
        raise invalid(f"Invalid '{field}After' or '{field}Before' provided.")
    if before > newest:
        raise invalid(f"'{field}Before' must be at least two minutes before the request.")
    return field, after, before
