"""Reads of listings, in batches and one at a time. The only writer of listings."""

from collections import defaultdict

from spapi_inbox.amazon.errors import CallFailed
from spapi_inbox.amazon.listings import SEARCH, batchable
from spapi_inbox.clock import MINUTE
from spapi_inbox.reconcile.answers import Answers, Completion, read_singly
from spapi_inbox.reconcile.context import LaneContext, pending
from spapi_inbox.telemetry import Metric, log
from spapi_inbox.work import Cause, Due, Kind, Mark, State, Work, WorkKey


class ListingReads:
    """Each public method takes tickets and returns when their keys are due next."""

    def __init__(self, context: LaneContext) -> None:
        self._context = context
        self._services = context.services
        self._in_failed_search: set[WorkKey] = set()
        self._missing_reported_at: dict[str, float] = {}  # by marketplace

    def batch(self, tickets: list[Work]) -> list[Due]:
        """Read up to 20 listings of one marketplace with one search."""
        context = self._context
        # Only a single read can settle a doubt, and a key that has failed would fail its batch.
        skus = [
            t.key.name
            for t in tickets
            if batchable(t.key.name) and not (t.doubted_at or t.attempts)
        ]
        if not skus:
            return self._complete([read_singly(ticket) for ticket in tickets])
        sent_at = context.now()
        try:
            page = context.listings.search_skus(tickets[0].key.marketplace_id, skus)
        except CallFailed as failure:
            return self._search_failed(tickets, failure)

        hits = [t for t in tickets if t.key.name in skus and t.key.name in page.items]
        answers = Answers(context, sent_at, single=False)
        completions = answers.found([(ticket, page.items[ticket.key.name]) for ticket in hits])
        for ticket in tickets:
            if ticket not in hits:
                missed = ticket.key.name in skus and page.complete
                completions.append(answers.search_miss(ticket) if missed else read_singly(ticket))
        return self._complete(completions)

    def single(self, ticket: Work) -> list[Due]:
        context = self._context
        answers = Answers(context, context.now(), single=True)
        try:
            item = context.listings.get(ticket.key.marketplace_id, ticket.key.name)
        except CallFailed as failure:
            log.warning("Read failed", extra={"skus": [ticket.key.name], "reason": str(failure)})
            if not context.amazon_is_up(ticket.key.marketplace_id):
                return pending([ticket])
            return self._complete([answers.failed(ticket, failure)])
        if item is None:
            return self._complete([answers.not_found(ticket)])
        return self._complete(answers.found([(ticket, item)]))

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
        return self._complete([read_singly(ticket) for ticket in tickets])

    def _complete(self, completions: list[Completion]) -> list[Due]:
        def write(completion: Completion) -> tuple[bool, list[Due]]:
            return self._context.complete(completion.ticket, completion.outcome, *completion.also)

        marketplace_id = completions[0].ticket.key.marketplace_id
        any_missing = any(each.outcome.state is State.MISSING for each in completions)
        due_next = self._report_missing(marketplace_id) if any_missing else []
        skus_by_result = defaultdict(list)
        written = self._services.pool.map(write, completions)
        for (ticket, outcome, result, _), (accepted, due) in zip(completions, written, strict=True):
            due_next += due
            skus_by_result[result if accepted else "superseded"].append(ticket.key.name)
            if accepted and ticket.notified_at and ticket.dirty_since and not outcome.dirty:
                waited = self._context.now() - ticket.dirty_since
                self._services.meter.time(Metric.TIME_TO_FRESH, waited)
                self._services.last_read.note(self._context.now())
        for result, skus in skus_by_result.items():
            log.info(
                "Read", extra={"marketplace_id": marketplace_id, "result": result, "skus": skus}
            )
        return due_next

    def _report_missing(self, marketplace_id: str) -> list[Due]:
        """Start the marketplace's check of missing listings. A mark a minute keeps it going."""
        lane, now = self._context.lane, self._context.now()
        if now - self._missing_reported_at.get(marketplace_id, 0) < MINUTE:
            return []
        mark = Mark(WorkKey(lane.id, Kind.MISSING, marketplace_id), Cause.SWEEP)
        self._services.mark(lane, [mark])
        self._missing_reported_at[marketplace_id] = now
        return [Due(mark.key, mark.cause.priority, now)]
