"""A finished feed, in three steps: look it up, store its result, mark the SKUs that it names.

The checkpoint is what the look-up found, so that waiting for the result's small quota repeats no
call. After that it is the number of SKUs marked so far.
"""

import json
from dataclasses import asdict, dataclass, field, replace
from typing import Any

from spapi_inbox import listing
from spapi_inbox.amazon.documents import GET_FEED, LISTINGS_FEED, UNFINISHED, Unreadable
from spapi_inbox.amazon.errors import CallFailed, Throttled
from spapi_inbox.reconcile.context import LaneContext, Step
from spapi_inbox.work import QUICK_RETRIES, RETRIES, Cause, Kind, Mark, Priority, Work, WorkKey

SKUS_PER_STEP = 200

Result = dict[str, Any]  # the fields of a Feed Finished event


@dataclass(frozen=True)
class Feed:
    type: str | None = None
    status: str | None = None
    marketplace_ids: list[str] = field(default_factory=list)
    document_id: str | None = None
    fetch_again: bool = False  # an operator asked, so a stored result will not do


def feed_step(context: LaneContext, ticket: Work) -> Step:
    stored = context.services.results.get(context.lane.id, "feed", ticket.key.name)
    result = stored if stored and not stored["error"] else None
    progress = None if ticket.restart else json.loads(ticket.checkpoint or "0")
    if result and isinstance(progress, int):
        return _mark_skus(context, ticket, result, progress)

    feed = Feed(**progress) if isinstance(progress, dict) else None
    try:
        if feed is None:
            return _look_up(context, ticket)
        if result is None or feed.fetch_again:
            document = context.documents.feed_result(feed.document_id) if feed.document_id else {}
            result = _store(context, ticket, feed, document)
    except CallFailed as failure:
        if failure.not_found and feed is None and not ticket.named:
            return Step(ticket.read(context.now()))  # it belongs to the seller's other region
        refused = failure.permanent and ticket.attempts >= len(QUICK_RETRIES)
        if not refused and not isinstance(failure, Unreadable):
            raise
        if stored is None:
            _store(context, ticket, feed or Feed(), {}, str(failure))
        # Trying again soon would waste the quota, so go straight to the daily retry.
        exhausted = replace(ticket, attempts=len(RETRIES), retry_at=0)
        return Step(exhausted.fail(context.now(), str(failure)))
    return _mark_skus(context, ticket, result, 0)


def _look_up(context: LaneContext, ticket: Work) -> Step:
    ready_at = context.client.pacer.ready_at(GET_FEED)
    if ticket.priority is Priority.NOTIFIED and ready_at > context.now():
        # Wait among the timed work, or a pile of feeds would hold up the listings behind it.
        raise Throttled(GET_FEED.name, ready_at)
    answer = context.documents.feed(ticket.key.name)
    if answer["processingStatus"] in UNFINISHED:
        raise CallFailed("Amazon does not show the feed as finished yet")
    # Results of other feeds name no listings and can hold buyers' data, so they stay at Amazon.
    wanted = answer.get("feedType") == LISTINGS_FEED
    feed = Feed(
        type=listing.text(answer.get("feedType")),
        status=answer["processingStatus"],
        marketplace_ids=listing.texts(answer.get("marketplaceIds")),
        document_id=listing.text(answer.get("resultFeedDocumentId")) if wanted else None,
        fetch_again=ticket.restart,
    )
    return Step(replace(ticket, checkpoint=json.dumps(asdict(feed)), restart=False))


def _store(
    context: LaneContext, ticket: Work, feed: Feed, document: Result, error: str | None = None
) -> Result:
    """Written apart from the ticket, so that a repeated notification can't waste the fetch."""
    issues = listing.issues(document)
    entries = issues + listing.objects(document.get("items"))
    result = {
        "seller_id": context.lane.seller_id,
        "feed_id": ticket.key.name,
        "feed_type": feed.type,
        "status": feed.status,
        "marketplace_ids": feed.marketplace_ids,
        "summary": document["summary"] if isinstance(document.get("summary"), dict) else None,
        "issues": issues,
        "skus": list(dict.fromkeys(filter(listing.is_sku, (e.get("sku") for e in entries)))),
        "error": error,
    }
    services, lane = context.services, context.lane
    services.table.write(
        services.results.put(lane.id, "feed", ticket.key.name, result, context.now())
    )
    return result


def _mark_skus(context: LaneContext, ticket: Work, result: Result, start: int) -> Step:
    lane, named = context.lane, result["marketplace_ids"]
    end = min(start + SKUS_PER_STEP, len(result["skus"]))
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
