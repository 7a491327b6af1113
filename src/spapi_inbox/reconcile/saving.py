"""The ways in which a read can end, for any kind of record.

`next_at` asks for a later read, besides any recheck. To change a row's own fields, pass a ticket
that has their new values.
"""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import replace

from spapi_inbox.domain.marketplaces import MARKETPLACES
from spapi_inbox.domain.rechecks import next_recheck
from spapi_inbox.domain.record import Item, RecordWork, State
from spapi_inbox.reconcile.context import LaneContext
from spapi_inbox.reconcile.kind import Completion


def digest_of(content: object) -> str:
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()[:32]


def save(
    context: LaneContext,
    ticket: RecordWork,
    item: Item,
    sent_at: float,
    *,
    digest: str | None = None,
    placed_in: str | None = None,
    found_by: Sequence[str | None] = (),
    group: str | None = None,
    recheck: bool = True,
    contradicted: bool = False,
    next_at: float | None = None,
) -> Completion:
    """Accept an answer: save it if it differs, and announce it unless a first load found it.

    `placed_in` is the marketplace of a record whose key has none. A record of a marketplace that
    is not registered is not kept. `contradicted` says that the answer is behind a notification, so
    that it is rechecked even without `recheck`.
    """
    if placed_in not in MARKETPLACES:
        placed_in = None  # other sales channels have ids of their own
    if placed_in and placed_in not in context.with_marketplace(placed_in).marketplace_ids:
        return remove(context, replace(ticket, placed_in=placed_in))
    digest = digest or digest_of(item)
    changed = (digest, State.PRESENT) != (ticket.digest, ticket.state)
    imported = ticket.importing and ticket.state is None and ticket.notified_at is None
    outcome = replace(
        ticket.read(context.now()),
        state=State.PRESENT,
        digest=digest,
        placed_in=placed_in,
        importing=False,
        removed=False,
    )
    if found_by:
        outcome = outcome.found_by(*found_by)
    recheck_at = next_recheck(
        context.settings.recheck_after_seconds if recheck or contradicted else (),
        outcome.notified_at,
        sent_at,
        changed=changed and not imported,
        contradicted=contradicted,
    )
    outcome = _scheduled(outcome, recheck_at, next_at)
    if not changed:
        return Completion(ticket, outcome, "unchanged")
    write = context.store.records.put(outcome, item, announce=not imported, group=group)
    return Completion(ticket, outcome, "saved", writes=(write,))


def keep(
    context: LaneContext,
    ticket: RecordWork,
    sent_at: float,
    *,
    contradicted: bool = False,
    next_at: float | None = None,
) -> Completion:
    """Leave the copy as it is: Amazon showed nothing, or something older."""
    delays = context.settings.recheck_after_seconds if contradicted else ()
    recheck_at = next_recheck(
        delays, ticket.notified_at, sent_at, changed=False, contradicted=contradicted
    )
    outcome = replace(ticket.read(context.now()), removed=ticket.state is None)
    return Completion(ticket, _scheduled(outcome, recheck_at, next_at), "kept")


def remove(context: LaneContext, ticket: RecordWork) -> Completion:
    """Delete the record. The publisher then tells followers and deletes its history."""
    now, key = context.now(), ticket.key
    outcome = key.type.row(
        key=key,
        generation=ticket.generation,
        revision=ticket.revision,
        placed_in=ticket.placed_in,
        removed=True,
    ).read(now)
    writes = context.store.records.remove(outcome, now) if ticket.state else ()
    return Completion(ticket, outcome, "removed", writes=writes)


def _scheduled(outcome: RecordWork, recheck_at: float | None, next_at: float | None) -> RecordWork:
    if recheck_at is None:
        outcome = outcome.without_marks()
    at = min((each for each in (recheck_at, next_at) if each is not None), default=None)
    return outcome if at is None else outcome.again(at)
