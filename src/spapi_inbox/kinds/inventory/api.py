"""getInventorySummaries, for one marketplace a call. Answers about another are rejected."""

from typing import Any, NamedTuple

from spapi_inbox.amazon.client import Client
from spapi_inbox.domain.quota import Operation
from spapi_inbox.domain.record import Item
from spapi_inbox.kinds.listings.api import batchable
from spapi_inbox.kinds.listings.listing import is_sku
from spapi_inbox.runtime.shapes import objects

SUMMARIES = Operation("getInventorySummaries", 2, 2)
MAX_SKUS = 50
TOKEN_LASTS = 30  # seconds


class Page(NamedTuple):
    summaries: dict[str, Item]  # by SKU
    next_token: str | None


def of_skus(client: Client, marketplace_id: str, skus: list[str]) -> Page:
    """Several SKUs must each be `batchable`. One alone can be any."""
    if len(skus) == 1 and not batchable(skus[0]):
        return _get(client, marketplace_id, sellerSku=skus[0])
    return _get(client, marketplace_id, sellerSkus=",".join(skus))


def changed_since(
    client: Client, marketplace_id: str, since: str | None, token: str | None
) -> Page:
    """A page of all SKUs, or of those changed since a time. Inbound units don't count as that."""
    return _get(client, marketplace_id, startDateTime=since, nextToken=token)


def _get(client: Client, marketplace_id: str, **filters: str | None) -> Page:
    def fault(answer: dict[str, Any]) -> str | None:
        match answer.get("payload"):
            case {"granularity": {"granularityId": str(other)}} if other != marketplace_id:
                return "for another marketplace"
            case {"inventorySummaries": list()}:
                return None
        return "with no list of summaries"

    query = {
        "granularityType": "Marketplace",
        "granularityId": marketplace_id,
        "marketplaceIds": marketplace_id,
        "details": "true",
    } | {name: value for name, value in filters.items() if value is not None}
    answer = client.call(SUMMARIES, "GET", "/fba/inventory/v1/summaries", query, fault=fault)
    found = objects(answer["payload"]["inventorySummaries"])
    summaries = {each["sellerSku"]: each for each in found if is_sku(each.get("sellerSku"))}
    match answer:
        case {"pagination": {"nextToken": str(token)}} if token:
            return Page(summaries, token)
    return Page(summaries, None)
