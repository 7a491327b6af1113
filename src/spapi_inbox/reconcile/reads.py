"""Reads of listings, in batches and one at a time. The only writer of listings."""

from collections import defaultdict
from dataclasses import replace
from typing import NamedTuple

from spapi_inbox import listing
from spapi_inbox.amazon.errors import CallFailed
from spapi_inbox.amazon.listings import SEARCH, batchable
from spapi_inbox.listing import Item
from spapi_inbox.reconcile.context import LaneContext, pending
from spapi_inbox.reconcile.deletion import delete_after
from spapi_inbox.store.table import Write
from spapi_inbox.telemetry import Metric, log
from spapi_inbox.work import Due, State, Work, WorkKey


class Completion(NamedTuple):
    ticket: Work
    outcome: Work
    result: str  # for the log
    also: tuple[Write, ...] = ()


class ListingReads:
    """Each public method takes tickets and returns when their keys are due next."""

    def __init__(self, context: LaneContext) -> None:
        self._context = context
        self._services = context.services
        self._in_failed_search: set[WorkKey] = set()

    def batch(self, tickets: list[Work]) -> list[Due]:
        """Read up to 20 listings of one marketplace with one search."""
        context = self._context
        skus = [ticket.key.name for ticket in tickets if batchable(ticket.key.name)]
        if not skus:
            return self._complete([_alone(ticket) for ticket in tickets])
        sent_at = context.now()
        try:
            page = context.listings.search_skus(tickets[0].key.marketplace_id, skus)
        except CallFailed as failure:
            return self._search_failed(tickets, failure)

        def judge(ticket: Work) -> Completion:
            sku = ticket.key.name
            if sku in skus and sku in page.items:
                return self._found(ticket, page.items[sku], sent_at)
            # Search omits some listings, so a miss is believed only where nothing speaks for one.
            expected = ticket.named or ticket.state in (State.PRESENT, State.MISSING)
            if sku in skus and page.complete and not expected:
                return Completion(ticket, self._read(ticket, sent_at), "absent")
            return _alone(ticket)

        return self._complete([judge(ticket) for ticket in tickets])

    def single(self, ticket: Work) -> list[Due]:
        context = self._context
        sent_at = context.now()
        try:
            item = context.listings.get(ticket.key.marketplace_id, ticket.key.name)
        except CallFailed as failure:
            log.warning("Read failed", extra={"skus": [ticket.key.name], "reason": str(failure)})
            if not context.amazon_is_up(ticket.key.marketplace_id):
                return pending([ticket])
            return self._complete([self._failed(ticket, failure)])
        if item is None:
            return self._complete([self._not_found(ticket, sent_at)])
        return self._complete([self._found(ticket, item, sent_at)])

    def _search_failed(self, tickets: list[Work], failure: CallFailed) -> list[Due]:
        """A blip gets one more search. One bad SKU fails a whole batch, so then it is split."""
        log.warning("Search failed", extra={"reason": str(failure)})
        keys = {ticket.key for ticket in tickets}
        if failure.status != 400:
            self._context.client.pacer.rest(SEARCH)
            if keys.isdisjoint(self._in_failed_search):
                self._in_failed_search.update(keys)
                return pending(tickets)
        self._in_failed_search.difference_update(keys)
        return self._complete([_alone(ticket) for ticket in tickets])

    def _found(self, ticket: Work, item: Item, sent_at: float) -> Completion:
        digest = self._services.view.digest(item)
        if ticket.state is State.PRESENT and digest == ticket.digest:
            return Completion(ticket, self._read(ticket, sent_at), "unchanged")
        outcome = replace(
            self._read(ticket, sent_at),
            state=State.PRESENT,
            missing_since=None,
            digest=digest,
            notifiable_digest=listing.notifiable_digest(item),
            asin=listing.asin(item),
            suppressed=listing.suppressed(item),
            severities=",".join(listing.severities(item)) or None,
        )
        imported = ticket.importing and ticket.state is None and ticket.notified_at is None
        document = self._services.listings.put(outcome, item, announce=not imported)
        return Completion(ticket, outcome, "saved", (document,))

    def _not_found(self, ticket: Work, sent_at: float) -> Completion:
        outcome = self._read(ticket, sent_at)
        if ticket.state in (None, State.DELETED):
            return Completion(ticket, outcome, "absent")
        missing_since = ticket.missing_since or self._context.now()
        look_again_at = delete_after(self._context, ticket.key, missing_since, sent_at)
        if look_again_at is None:
            outcome = replace(outcome, state=State.DELETED, missing_since=None)
        else:
            outcome = replace(outcome, state=State.MISSING, missing_since=missing_since, named=True)
            outcome = outcome.again(min(look_again_at, outcome.due_at or look_again_at))
        changed = outcome.state is not ticket.state
        writes = (self._services.listings.put_state(outcome),) if changed else ()
        return Completion(ticket, outcome, str(outcome.state), writes)

    def _failed(self, ticket: Work, failure: CallFailed) -> Completion:
        """A SKU that Amazon has never shown and calls invalid would stay failed for ever.

        So an operator who has seen the alarm can let it go with a refresh. No copy is at stake.
        """
        now = self._context.now()
        if ticket.failed and ticket.restart and ticket.state is None and failure.status == 400:
            outcome = ticket.read(now, notified_at=None, named=False, importing=False)
            return Completion(ticket, outcome, "invalid")
        outcome = replace(ticket.fail(now, str(failure)), restart=False)
        return Completion(ticket, outcome, "retrying")

    def _read(self, ticket: Work, sent_at: float) -> Work:
        """An accepted read. Amazon's reads lag its notifications, so a recheck may follow."""
        outcome = ticket.read(self._context.now())
        if ticket.notified_at is not None:
            for delay in self._services.settings.recheck_after_seconds:
                if ticket.notified_at + delay > sent_at + 1:
                    return outcome.again(ticket.notified_at + delay)
        return replace(outcome, notified_at=None, named=False, importing=False)

    def _complete(self, completions: list[Completion]) -> list[Due]:
        def write(completion: Completion) -> tuple[bool, list[Due]]:
            return self._context.complete(completion.ticket, completion.outcome, *completion.also)

        due_next: list[Due] = []
        skus_by_result = defaultdict(list)
        written = self._services.pool.map(write, completions)
        for (ticket, outcome, result, _), (accepted, due) in zip(completions, written, strict=True):
            due_next += due
            skus_by_result[result if accepted else "superseded"].append(ticket.key.name)
            if accepted and ticket.notified_at and ticket.dirty_since and not outcome.dirty:
                waited = self._context.now() - ticket.dirty_since
                self._services.meter.time(Metric.TIME_TO_FRESH, waited)
                self._services.last_read.note(self._context.now())
        marketplace_id = completions[0].ticket.key.marketplace_id
        for result, skus in skus_by_result.items():
            log.info(
                "Read", extra={"marketplace_id": marketplace_id, "result": result, "skus": skus}
            )
        return due_next


def _alone(ticket: Work) -> Completion:
    return Completion(ticket, ticket.alone(), "to be read alone")
