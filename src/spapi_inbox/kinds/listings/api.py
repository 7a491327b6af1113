"""The Listings Items API, for one seller. Answers about anything else are rejected."""

from dataclasses import dataclass
from typing import Any, Self

from spapi_inbox.amazon.client import Client, segment
from spapi_inbox.amazon.errors import CallFailed
from spapi_inbox.domain.quota import Operation
from spapi_inbox.domain.record import Item
from spapi_inbox.kinds.listings.listing import View, is_sku
from spapi_inbox.reconcile.context import LaneContext

SEARCH = Operation("searchListingsItems", 5, 5)
GET = Operation("getListingsItem", 5, 5)
PAGE_SIZE = 20  # Amazon's default is 10, whatever the number of identifiers
PAGING_CEILING = 1000


def batchable(sku: str) -> bool:
    """A comma splits `identifiers` however it is escaped, and spaces beside one may be trimmed."""
    return "," not in sku and sku == sku.strip()


def _no_items(answer: dict[str, Any]) -> str | None:
    return None if isinstance(answer.get("items"), list) else "with no list of items"


@dataclass(frozen=True)
class SearchPage:
    items: dict[str, Item]  # by SKU, in Amazon's order; only those that passed our checks
    unusable: int  # how many did not
    total: int  # every match, also those past the ceiling
    next_token: str | None

    @property
    def complete(self) -> bool:
        """Whether a SKU that isn't here was really not found."""
        return not self.unusable and not self.next_token


class ListingsApi:
    def __init__(self, client: Client, seller_id: str, view: View) -> None:
        self._client = client
        self._path = f"/listings/2021-08-01/items/{segment(seller_id)}"
        self.view = view

    @classmethod
    def of(cls, context: LaneContext) -> Self:
        return cls(context.client, context.lane.seller_id, View.of(context.settings))

    def get(self, marketplace_id: str, sku: str) -> Item | None:
        """The listing, or None if Amazon says that there is none."""

        def fault(item: Item) -> str | None:
            if wrong := self._fault(item, marketplace_id):
                return f"with {wrong}"
            return None if item["sku"] == sku else "for another SKU"

        path = f"{self._path}/{segment(sku)}"
        try:
            return self._client.call(GET, "GET", path, self._query(marketplace_id), fault=fault)
        except CallFailed as failure:
            if failure.not_found:
                return None
            raise

    def search(self, marketplace_id: str, **filters: str | int | None) -> SearchPage:
        query = self._query(marketplace_id) | {"pageSize": PAGE_SIZE}
        query |= {name: value for name, value in filters.items() if value is not None}
        answer = self._client.call(SEARCH, "GET", self._path, query, fault=_no_items)
        found, total = answer["items"], answer.get("numberOfResults")
        usable = [item for item in found if not self._fault(item, marketplace_id)]
        pagination = answer.get("pagination")
        return SearchPage(
            items={item["sku"]: item for item in usable},
            unusable=len(found) - len(usable),
            total=total if isinstance(total, int) else len(found),
            next_token=pagination.get("nextToken") if isinstance(pagination, dict) else None,
        )

    def search_skus(self, marketplace_id: str, skus: list[str]) -> SearchPage:
        return self.search(marketplace_id, identifiers=",".join(skus), identifiersType="SKU")

    def _query(self, marketplace_id: str) -> dict[str, str | int]:
        # One marketplace a request: some datasets don't say which one they are about.
        return {
            "marketplaceIds": marketplace_id,
            "includedData": ",".join(self.view.datasets),
            "issueLocale": self.view.issue_locale,
        }

    def _fault(self, item: Any, marketplace_id: str) -> str | None:
        if not isinstance(item, dict) or not is_sku(item.get("sku")):
            return "no SKU"
        datasets = {name: item[name] for name in self.view.datasets if item.get(name) is not None}
        if "summaries" not in datasets:  # always asked for; a listing that has none has `[]`
            return "no summaries"
        for name, entries in datasets.items():
            if not isinstance(entries, dict if name == "attributes" else list | dict):
                return f"malformed {name}"
            for entry in entries if isinstance(entries, list) else ():
                if not isinstance(entry, dict):
                    return f"malformed {name}"
                if entry.get("marketplaceId") not in (None, marketplace_id):
                    return "another marketplace's listing"
        return None
