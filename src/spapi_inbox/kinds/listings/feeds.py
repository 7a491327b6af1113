"""A finished feed, in three steps: get its status, store its result, mark the SKUs that it names.

The checkpoint is what `getFeed` said, so that waiting for the result's small quota repeats no
call. After that it says how far the marking has got.
"""

from dataclasses import asdict, dataclass, field, replace
from typing import Any

from spapi_inbox.amazon.documents import (
    GET_FEED,
    LISTINGS_FEED,
    UNFINISHED,
    DocumentsApi,
    Unreadable,
)
from spapi_inbox.amazon.errors import CallFailed, Throttled
from spapi_inbox.domain.quota import Priority
from spapi_inbox.domain.record import Item
from spapi_inbox.domain.work import QUICK_RETRIES, RETRIES, Cause, Mark, Work, WorkKey
from spapi_inbox.events import FeedFinished
from spapi_inbox.kinds.listings import listing
from spapi_inbox.kinds.listings.feed_outcome import FeedOutcome
from spapi_inbox.kinds.listings.work import LISTING
from spapi_inbox.reconcile.closures import PARKED
from spapi_inbox.reconcile.context import LaneContext
from spapi_inbox.reconcile.diagnosis import Blame, MarketplaceClosed, diagnose
from spapi_inbox.reconcile.kind import Completion
from spapi_inbox.runtime import shapes
from spapi_inbox.runtime.clock import HOUR, MINUTE

SKUS_PER_STEP = 200


@dataclass(frozen=True)
class Feed:
    type: str | None = None
    status: str | None = None
    marketplace_ids: list[str] = field(default_factory=list)
    document_id: str | None = None
    fetch_again: bool = False  # an operator asked, so a stored result will not do


@dataclass(frozen=True)
class Marking:
    marked: int
    total: int
    marketplace_ids: list[str]


# A number is how many SKUs have been marked, once all have or in a row of format 1.
_PROGRESS: Any = Marking | Feed | int


def feed_step(context: LaneContext, ticket: Work) -> Completion:
    progress = None if ticket.restart else ticket.progress(_PROGRESS) or 0
    if isinstance(progress, Marking):
        return _mark_skus(context, ticket, progress)
    stored = context.store.results.get(context.lane.id, "feed", ticket.key.name)
    result = FeedFinished(**stored) if stored and not stored["error"] else None
    if result and isinstance(progress, int):
        return _begin_marking(context, ticket, result, progress)

    feed = progress if isinstance(progress, Feed) else None
    try:
        if feed is None:
            return _get_feed(context, ticket)
        if result is None or feed.fetch_again:
            document = _download(context, ticket, feed.document_id) if feed.document_id else {}
            result = _store(context, ticket, feed, document)
    except CallFailed as failure:
        return _failed(context, ticket, feed, failure, announced=stored is not None)
    return _begin_marking(context, ticket, result, 0)


def _failed(
    context: LaneContext, ticket: Work, feed: Feed | None, failure: CallFailed, *, announced: bool
) -> Completion:
    """Raises `failure` if the usual retries should deal with it."""
    now = context.now()
    refused = failure.permanent and ticket.attempts >= len(QUICK_RETRIES)
    if failure.permanent and _may_be_closed(context, ticket, feed, probe=refused):
        wait = min(max(now - (ticket.dirty_since or now), MINUTE), HOUR)
        return Completion(ticket, replace(ticket, error=PARKED).again(now + wait))
    if failure.not_found and feed is None and not ticket.named:
        return Completion(ticket, ticket.read(now))  # it belongs to the seller's other region
    if not refused and not isinstance(failure, Unreadable):
        raise failure
    if not announced:
        _store(context, ticket, feed or Feed(), {}, str(failure))
    # Trying again soon would waste the quota, so go straight to the daily retry.
    exhausted = replace(ticket, attempts=len(RETRIES), retry_at=0)
    return Completion(ticket, exhausted.fail(now, str(failure)))


def _may_be_closed(context: LaneContext, ticket: Work, feed: Feed | None, *, probe: bool) -> bool:
    """Amazon denies the feeds of a closed marketplace. Until `getFeed` answers, it may be any."""
    lane = context.lane
    ids = [id for id in lane.marketplace_ids if not feed or id in feed.marketplace_ids]
    if not probe:
        return any(id in lane.closed_marketplace_ids for id in ids)
    try:
        return any(
            diagnose(context, ticket.key._replace(marketplace_id=id)) is Blame.OUTAGE for id in ids
        )
    except MarketplaceClosed:
        return True


def _download(context: LaneContext, ticket: Work, document_id: str) -> Item:
    document = DocumentsApi(context.client).feed_result(document_id)
    if document.keys().isdisjoint(("summary", "issues", "items")):
        error = CallFailed if ticket.attempts < len(QUICK_RETRIES) else Unreadable
        raise error("The feed result has no summary and no issues")
    return document


def _get_feed(context: LaneContext, ticket: Work) -> Completion:
    ready_at = context.client.pacer.ready_at(GET_FEED)
    if ticket.priority is Priority.NOTIFIED and ready_at > context.now():
        # Wait among the timed work, or a pile of feeds would hold up the listings behind it.
        raise Throttled(GET_FEED.name, ready_at)
    answer = DocumentsApi(context.client).feed(ticket.key.name)
    if answer["processingStatus"] in UNFINISHED:
        raise CallFailed("Amazon does not show the feed as finished yet")
    # Results of other feeds name no listings and can hold buyers' data, so they stay at Amazon.
    wanted = answer.get("feedType") == LISTINGS_FEED
    feed = Feed(
        type=shapes.text(answer.get("feedType")),
        status=answer["processingStatus"],
        marketplace_ids=shapes.texts(answer.get("marketplaceIds")),
        document_id=shapes.text(answer.get("resultFeedDocumentId")) if wanted else None,
        fetch_again=ticket.restart,
    )
    return Completion(ticket, replace(ticket.with_progress(feed), restart=False))


def _store(
    context: LaneContext, ticket: Work, feed: Feed, document: Item, error: str | None = None
) -> FeedFinished:
    """Written apart from the ticket, so that a repeated notification can't waste the fetch."""
    issues = listing.issues(document)
    entries = issues + shapes.objects(document.get("items"))
    result = FeedFinished(
        seller_id=context.lane.seller_id,
        feed_id=ticket.key.name,
        feed_type=feed.type,
        status=feed.status,
        marketplace_ids=feed.marketplace_ids,
        summary=document["summary"] if isinstance(document.get("summary"), dict) else None,
        issues=issues,
        skus=list(dict.fromkeys(e["sku"] for e in entries if listing.is_sku(e.get("sku")))),
        error=error,
    )
    store, lane, outline = context.store, context.lane.id, asdict(FeedOutcome.of(result))
    store.commit(
        store.results.announce(lane, "feed", result.feed_id, result, context.now(), outline)
    )
    return result


def _begin_marking(
    context: LaneContext, ticket: Work, result: FeedFinished, marked: int
) -> Completion:
    """The SKUs of a large feed are stored in parts, so that no later step loads its result."""
    if len(result.skus) > marked + SKUS_PER_STEP:
        results = context.store.results
        results.save_skus(context.lane.id, "feed", ticket.key.name, result.skus, context.now())
    marking = Marking(marked, len(result.skus), result.marketplace_ids)
    return _mark_skus(context, ticket, marking, result.skus[marked:])


def _mark_skus(
    context: LaneContext, ticket: Work, marking: Marking, skus: list[str] | None = None
) -> Completion:
    lane, marketplace_ids, now = context.lane, marking.marketplace_ids, context.now()
    if skus is None:
        skus = context.store.results.skus_from(lane.id, "feed", ticket.key.name, marking.marked)
    skus = skus[:SKUS_PER_STEP]
    marks = tuple(
        Mark(
            WorkKey(lane.id, LISTING, marketplace_id, sku),
            Cause.NOTIFICATION,
            bool(marketplace_ids),
        )
        for marketplace_id in lane.marketplace_ids
        if marketplace_id in marketplace_ids or not marketplace_ids
        for sku in skus
    )
    marking = replace(marking, marked=marking.marked + len(skus))
    if skus and marking.marked < marking.total:
        outcome = ticket.read(now).with_progress(marking).again(now, Priority.NOTIFIED)
    else:
        outcome = ticket.read(now).with_progress(marking.marked)
    return Completion(ticket, outcome, marks=marks)
