"""A finished feed: store its result, then mark the SKUs that it names."""

from typing import Any

from spapi_inbox import listing
from spapi_inbox.amazon.documents import LISTINGS_FEED, UNFINISHED, Unreadable
from spapi_inbox.amazon.errors import CallFailed
from spapi_inbox.reconcile.context import LaneContext, Step
from spapi_inbox.work import QUICK_RETRIES, Cause, Kind, Mark, Priority, Work, WorkKey

SKUS_PER_STEP = 200


def feed_step(context: LaneContext, ticket: Work) -> Step:
    services, lane, feed_id = context.services, context.lane, ticket.key.name
    result = services.results.get(lane.id, "feed", feed_id)
    if result is None:
        result = _fetch(context, ticket)
        if result is None:
            return Step(ticket.read(context.now()))
        # Apart from the ticket: a result never changes, and the quota for fetching it is tiny.
        services.table.write(services.results.put(lane.id, "feed", feed_id, result, context.now()))

    start = int(ticket.checkpoint or 0)
    end = min(start + SKUS_PER_STEP, len(result["skus"]))
    named = result["marketplace_ids"]
    marks = [
        Mark(WorkKey(lane.id, Kind.LISTING, marketplace_id, sku), Cause.NOTIFICATION, bool(named))
        for marketplace_id in lane.marketplace_ids
        if marketplace_id in named or not named
        for sku in result["skus"][start:end]
    ]
    outcome = ticket.read(context.now(), checkpoint=str(end))
    if end < len(result["skus"]):
        outcome = outcome.again(context.now(), Priority.NOTIFIED)
    return Step(outcome, marks)


def _fetch(context: LaneContext, ticket: Work) -> dict[str, Any] | None:
    """The feed's outcome. None if it belongs to the seller's other region."""
    feed: dict[str, Any] = {}
    document: dict[str, Any] = {}
    error = None
    try:
        feed = context.documents.feed(ticket.key.name)
        if feed["processingStatus"] in UNFINISHED:
            raise CallFailed("Amazon does not show the feed as finished yet")
        # Results of other feeds name no listings and can hold buyers' data, so they stay at Amazon.
        if feed.get("feedType") == LISTINGS_FEED and feed.get("resultFeedDocumentId"):
            document = context.documents.feed_result(str(feed["resultFeedDocumentId"]))
    except CallFailed as failure:
        if failure.not_found and not feed and not ticket.named:
            return None
        gone = failure.permanent and ticket.attempts >= len(QUICK_RETRIES)
        if not gone and not isinstance(failure, Unreadable):
            raise
        error = str(failure)

    issues = listing.issues(document)
    entries = issues + listing.objects(document.get("items"))
    return {
        "seller_id": context.lane.seller_id,
        "feed_id": ticket.key.name,
        "feed_type": listing.text(feed.get("feedType")),
        "status": feed.get("processingStatus"),
        "marketplace_ids": listing.texts(feed.get("marketplaceIds")),
        "summary": document["summary"] if isinstance(document.get("summary"), dict) else None,
        "issues": issues,
        "skus": list(dict.fromkeys(filter(listing.is_sku, (e.get("sku") for e in entries)))),
        "error": error,
    }
