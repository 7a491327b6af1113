"""getItemOffersBatch, for the first load and for records gone quiet."""

from dataclasses import replace
from typing import Any, cast

from spapi_inbox.amazon.client import Client, segment
from spapi_inbox.amazon.errors import CallFailed
from spapi_inbox.domain.record import Item, State
from spapi_inbox.kinds.offers.saving import Version, consider, leave, rested
from spapi_inbox.kinds.offers.work import GET_OFFERS, OffersWork, condition_of, name_of, product_of
from spapi_inbox.notifications.normalise import TooDeep, normalise
from spapi_inbox.reconcile.context import LaneContext
from spapi_inbox.reconcile.kind import Completion, retry
from spapi_inbox.runtime.shapes import objects

PATH = "/batches/products/pricing/v0/itemOffers"
PROBE = name_of("B000000000", "new")  # its entry is an error, inside an answer
_COMPLETE = ("Success", "NoBuyableOffers")


def read(context: LaneContext, tickets: list[OffersWork]) -> list[Completion]:
    sent_at = context.now()
    entries = _ask(context.client, tickets[0].key.marketplace_id, [t.key.name for t in tickets])
    return [_complete(context, t, entries.get(t.key.name), sent_at) for t in tickets]


def probe(context: LaneContext, marketplace_id: str) -> None:
    _ask(context.client, marketplace_id, [PROBE])


def _ask(client: Client, marketplace_id: str, names: list[str]) -> dict[str, Item]:
    """Each name's entry. They come in no promised order, and each has a status of its own."""
    requests = [
        {
            "uri": f"/products/pricing/v0/items/{segment(asin)}/offers",
            "method": "GET",
            "MarketplaceId": marketplace_id,
            "ItemCondition": condition.title(),
            "CustomerType": "Consumer",
        }
        for asin, condition in map(product_of, names)
    ]
    answer = client.call(GET_OFFERS, "POST", PATH, body={"requests": requests}, fault=_fault)
    return {_name(entry, marketplace_id): entry for entry in _entries(answer)}


def _entries(answer: Item) -> list[Item]:
    try:
        return objects(normalise(answer.get("responses")))
    except TooDeep:
        return []


def _fault(answer: Item) -> str | None:
    return None if _entries(answer) else "with no responses"


def _name(entry: Item, marketplace_id: str) -> str:
    """What an entry is about: by its payload, or by its request if it is an error."""
    match entry:
        case {"body": {"payload": {"identifier": dict(about)}}} | {"request": dict(about)}:
            if about.get("marketplaceId") == marketplace_id:
                return name_of(
                    str(about.get("asin")), str(condition_of(about.get("itemCondition")))
                )
    return ""


def _complete(context: LaneContext, ticket: OffersWork, entry: Any, sent_at: float) -> Completion:
    now = context.now()
    match entry:
        case {"body": {"payload": {"status": status, "summary": dict(summary), "offers": offers}}}:
            if status in _COMPLETE and isinstance(offers, list):
                version = Version(summary, objects(offers), sent_at, was_read=True)
                return consider(context, ticket, version) or leave(context, rested(ticket, now))
            why = f"the status {status}"
        case {"status": {"statusCode": 400 | 404}}:
            return _unknown_product(context, ticket, now)
        case {"status": {"statusCode": status}}:
            why = f"HTTP {status} and no offers"
        case _:
            why = "nothing"
    return retry(context, ticket, CallFailed(f"{GET_OFFERS.name} answered {why} for this ASIN"))


def _unknown_product(context: LaneContext, ticket: OffersWork, now: float) -> Completion:
    """The record keeps its last copy and that copy's `as_of`. This is no proof of a deletion."""
    kept = leave(context, rested(ticket, now))
    if ticket.state is not State.PRESENT:
        return kept
    outcome = replace(cast(OffersWork, kept.outcome), state=State.MISSING)
    return Completion(
        ticket, outcome, "missing", writes=(context.store.records.put_state(outcome),)
    )
