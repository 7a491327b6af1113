"""Reads of FBA stock, and what each answer does to a SKU's work row and its record."""

from dataclasses import replace

from spapi_inbox.domain.quota import Priority, Quota
from spapi_inbox.domain.rechecks import next_recheck
from spapi_inbox.domain.record import Item, State
from spapi_inbox.domain.work import QUICK_RETRIES
from spapi_inbox.kinds.inventory import api, summary
from spapi_inbox.kinds.inventory.doubt import (
    Doubt,
    contradicted,
    doubt_about,
    doubted_since,
    is_confirmed,
)
from spapi_inbox.kinds.inventory.work import SINGLE_READS, StockWork
from spapi_inbox.kinds.listings.api import batchable
from spapi_inbox.notifications.parse import PROBE_SKU
from spapi_inbox.reconcile import saving
from spapi_inbox.reconcile.context import LaneContext
from spapi_inbox.reconcile.kind import Completion
from spapi_inbox.reconcile.reads import to_fallback
from spapi_inbox.runtime.clock import HOUR, MINUTE

# A doubtful answer is read again after as long as it has lasted, within these limits.
SHORTEST_WAIT, LONGEST_WAIT = 5, HOUR
WARN_AFTER = 15 * MINUTE  # then the SKU is listed as retrying, so that `health` shows it
ABSENT = "absent"  # in place of a digest


def read(context: LaneContext, quota: Quota, tickets: list[StockWork]) -> list[Completion]:
    single = quota is SINGLE_READS
    asked = {ticket.key.name: ticket for ticket in tickets if single or _fits_a_batch(ticket)}
    completions = [to_fallback(ticket) for ticket in tickets if ticket.key.name not in asked]
    if not asked:
        return completions
    sent_at = context.now()
    page = api.of_skus(context.client, tickets[0].key.marketplace_id, list(asked))
    for sku, ticket in asked.items():
        if sku in page.summaries:
            completions.append(_found(context, ticket, page.summaries[sku], sent_at))
        elif page.next_token and not single:  # it may be on a further page
            completions.append(to_fallback(ticket))
        else:
            completions.append(_absent(context, ticket, sent_at))
    return completions


def probe(context: LaneContext, marketplace_id: str) -> None:
    api.of_skus(context.client, marketplace_id, [PROBE_SKU])


def _fits_a_batch(ticket: StockWork) -> bool:
    """A SKU whose own call has failed would fail its batch."""
    return batchable(ticket.key.name) and not (ticket.attempts and not ticket.doubted_at)


def _found(context: LaneContext, ticket: StockWork, item: Item, sent_at: float) -> Completion:
    now, digest, figures = context.now(), summary.digest(item), summary.figures(item)
    updated_at = min(summary.updated_at(item) or 0, now) or ticket.updated_at
    if digest == ticket.digest:
        # If a sweep saw a change that this answer lacks, one of the two was stale.
        unsettled = _seen_by_a_sweep(ticket) and ticket.state is State.PRESENT
        ticket = replace(ticket, updated_at=max(updated_at or 0, ticket.updated_at or 0) or None)
    else:
        doubt = doubt_about(ticket, item)
        if doubt and not is_confirmed(ticket, doubt, digest, now):
            return _doubted(ticket, doubt, digest, now)
        unsettled = doubt not in (None, Doubt.UNDATED) or figures.fulfillable is None
        ticket = replace(ticket, figures=str(figures), changed_at=now, updated_at=updated_at)
    ticket, next_at = _settling(context, ticket, sent_at, unsettled=unsettled)
    names = summary.names(item)
    return saving.save(
        context,
        ticket,
        item,
        sent_at,
        digest=digest,
        found_by=(ticket.key.name, names["asin"], names["fnsku"], names["title"]),
        contradicted=contradicted(ticket, item),
        next_at=next_at,
    )


def _absent(context: LaneContext, ticket: StockWork, sent_at: float) -> Completion:
    """Amazon's answers skip SKUs. One that stays away is `missing`, and keeps its last figures."""
    now, present = context.now(), ticket.state is State.PRESENT
    if present and not is_confirmed(ticket, Doubt.ABSENT, ABSENT, now):
        return _doubted(ticket, Doubt.ABSENT, ABSENT, now)
    unsettled = present or _seen_by_a_sweep(ticket)
    ticket, next_at = _settling(context, ticket, sent_at, unsettled=unsettled)
    if present:
        ticket = replace(ticket, state=State.MISSING)
    behind = contradicted(ticket, None)
    kept = saving.keep(context, ticket, sent_at, contradicted=behind, next_at=next_at)
    if not present:
        return kept
    write = context.store.records.put_state(ticket.read(now))
    return replace(kept, result="missing", writes=(write,))


def _doubted(ticket: StockWork, doubt: Doubt, digest: str, now: float) -> Completion:
    """Keep the copy, and schedule the read that may confirm the answer."""
    since = doubted_since(ticket, doubt, digest, now)
    wait = min(now - since, since + doubt.wait - now, LONGEST_WAIT)
    retry_at = now + max(wait, SHORTEST_WAIT)
    outcome = replace(ticket, doubted_at=since, doubted_digest=digest, attempts=0, error=None)
    if now - since >= WARN_AFTER:
        error = f"Amazon's answer {doubt.words}. The copy is kept."
        outcome = replace(outcome, attempts=len(QUICK_RETRIES) + 1, retry_at=retry_at, error=error)
    return Completion(ticket, outcome.again(retry_at), f"in doubt: {doubt.words}")


def _seen_by_a_sweep(ticket: StockWork) -> bool:
    """Whether a sweep marked it for a difference. It marks a SKU that must go alone unnamed."""
    return ticket.dirty and ticket.priority is Priority.SWEPT and ticket.named


def _settling(
    context: LaneContext, ticket: StockWork, sent_at: float, *, unsettled: bool
) -> tuple[StockWork, float | None]:
    """An answer that may be false is rechecked for a day. Returns the row, and when that is."""
    since = ticket.unsettled_since or (sent_at if unsettled else None)
    delays = context.settings.recheck_after_seconds
    at = next_recheck(
        delays, None, sent_at, changed=False, contradicted=False, unsettled_since=since
    )
    return replace(ticket, unsettled_since=since if at else None), at
