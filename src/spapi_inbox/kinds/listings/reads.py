"""Reads of listings, in batches and one at a time."""

from dataclasses import replace

from spapi_inbox.amazon.errors import CallFailed
from spapi_inbox.domain.quota import Quota
from spapi_inbox.kinds.listings.answers import Answers
from spapi_inbox.kinds.listings.api import ListingsApi, batchable
from spapi_inbox.kinds.listings.work import SINGLE_READS, ListingWork
from spapi_inbox.notifications.parse import PROBE_SKU
from spapi_inbox.reconcile.context import LaneContext
from spapi_inbox.reconcile.kind import Completion, retry
from spapi_inbox.reconcile.reads import to_fallback


def read(context: LaneContext, quota: Quota, tickets: list[ListingWork]) -> list[Completion]:
    return _get(context, tickets[0]) if quota is SINGLE_READS else _search(context, tickets)


def probe(context: LaneContext, marketplace_id: str) -> None:
    ListingsApi.of(context).get(marketplace_id, PROBE_SKU)


def failed(context: LaneContext, ticket: ListingWork, failure: CallFailed) -> Completion:
    """Retry, unless an operator refreshes a failed SKU that Amazon calls invalid and never showed.

    That SKU has no copy to lose, and would otherwise stay failed for ever.
    """
    if ticket.failed and ticket.restart and ticket.state is None and failure.status == 400:
        return Completion(ticket, ticket.read(context.now()).without_marks(), "invalid")
    return retry(context, replace(ticket, restart=False), failure)


def _get(context: LaneContext, ticket: ListingWork) -> list[Completion]:
    answers = Answers(context, context.now(), single=True)
    item = ListingsApi.of(context).get(ticket.key.marketplace_id, ticket.key.name)
    return [answers.not_found(ticket)] if item is None else answers.found([(ticket, item)])


def _search(context: LaneContext, tickets: list[ListingWork]) -> list[Completion]:
    asked = {ticket.key.name: ticket for ticket in tickets if _searchable(ticket)}
    completions = [to_fallback(ticket) for ticket in tickets if ticket.key.name not in asked]
    if not asked:
        return completions
    answers = Answers(context, context.now(), single=False)
    page = ListingsApi.of(context).search_skus(tickets[0].key.marketplace_id, list(asked))
    hits = [(ticket, page.items[sku]) for sku, ticket in asked.items() if sku in page.items]
    missed = answers.search_miss if page.complete else to_fallback
    misses = [missed(ticket) for sku, ticket in asked.items() if sku not in page.items]
    return [*completions, *answers.found(hits), *misses]


def _searchable(ticket: ListingWork) -> bool:
    """Only a single read can settle a doubt, and a key that has failed would fail its batch."""
    return batchable(ticket.key.name) and not (ticket.doubted_at or ticket.attempts)
