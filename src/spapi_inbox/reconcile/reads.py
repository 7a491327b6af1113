"""Reads of records: have the kind make the call, handle its failure, and save what it found."""

from collections import defaultdict

from spapi_inbox.amazon.errors import CallFailed
from spapi_inbox.domain.quota import Quota
from spapi_inbox.domain.work import Due, Work, WorkKey
from spapi_inbox.reconcile.context import LaneContext, pending
from spapi_inbox.reconcile.diagnosis import Blame, diagnose
from spapi_inbox.reconcile.kind import Completion
from spapi_inbox.runtime.telemetry import Metric, log


def to_fallback(ticket: Work) -> Completion:
    return Completion(ticket, ticket.to_fallback(), "to be read alone")


class Reads:
    def __init__(self, context: LaneContext) -> None:
        self._context = context
        self._failed_once: set[WorkKey] = set()  # keys whose batch has failed once

    def read(self, quota: Quota, tickets: list[Work]) -> list[Due]:
        """Returns when the tickets' keys, and any that the read marked, are due next."""
        context, key = self._context, tickets[0].key
        kind = context.kind
        try:
            return self._complete(kind.read(context, quota, tickets))
        except CallFailed as failure:
            log.warning("Read failed", extra=self._log_fields(tickets) | {"reason": str(failure)})
            if quota.fallback:
                return self._batch_failed(quota, tickets, failure)
            if diagnose(context, key) is Blame.OUTAGE:
                return pending(tickets)
            return self._complete([kind.failed(context, ticket, failure) for ticket in tickets])

    def _batch_failed(self, quota: Quota, tickets: list[Work], failure: CallFailed) -> list[Due]:
        """Retry a batch once, then read its keys one by one: one bad key can fail them all.

        A 400 is not retried.
        """
        keys = {ticket.key for ticket in tickets}
        if failure.status != 400:
            self._context.client.pacer.back_off(quota.operation)
            if keys.isdisjoint(self._failed_once):
                self._failed_once.update(keys)
                return pending(tickets)
        self._failed_once.difference_update(keys)
        return self._complete(list(map(to_fallback, tickets)))

    def _complete(self, completions: list[Completion]) -> list[Due]:
        context = self._context
        accepted, due = context.complete(completions)
        by_result = defaultdict(list)
        for completion, saved in zip(completions, accepted, strict=True):
            ticket = completion.ticket
            by_result[completion.result if saved else "superseded"].append(ticket)
            if saved and ticket.notified_at and ticket.dirty_since and not completion.outcome.dirty:
                context.meter.time(Metric.TIME_TO_FRESH, context.now() - ticket.dirty_since)
                context.store.last_read.note(context.now())
        for result, tickets in by_result.items():
            log.info("Read", extra=self._log_fields(tickets) | {"result": result})
        return due

    def _log_fields(self, tickets: list[Work]) -> dict[str, object]:
        key = tickets[0].key
        names = [ticket.key.name for ticket in tickets]
        return {"marketplace_id": key.marketplace_id, self._context.kind.log_field: names}
