"""The check of a marketplace's missing listings. It runs for as long as there are any.

Each round reads a few of them and a few witnesses, so its cost does not grow with their number.
It marks them all when Amazon recovers, and the overdue ones once it has proof for a deletion.
"""

from dataclasses import replace
from itertools import cycle, islice

from spapi_inbox.amazon.errors import CallFailed
from spapi_inbox.domain.quota import Priority
from spapi_inbox.domain.record import State
from spapi_inbox.domain.work import Cause, Mark, Work, WorkKey
from spapi_inbox.kinds.listings.api import ListingsApi
from spapi_inbox.kinds.listings.deletion import SECOND_404_AFTER, MissingCheck
from spapi_inbox.kinds.listings.witnesses import WITNESSES
from spapi_inbox.kinds.listings.work import FULL_SWEEP, LISTING, Group
from spapi_inbox.reconcile.context import LaneContext
from spapi_inbox.reconcile.kind import Completion

ROUND_EVERY = 110  # seconds: every second run of the schedule
SAMPLES = 2  # missing listings that are read in a round
PAGE = 200


def missing_step(context: LaneContext, ticket: Work) -> Completion:
    now, check = context.now(), MissingCheck.of(ticket)
    if ticket.dirty:
        check = replace(check, marked_at=now)
    marks: list[Mark] = []
    if check.reread_before is not None:
        check, marks = _mark_page(context, ticket.key, check)
    elif now >= check.probed_at + ROUND_EVERY:
        if missing := _missing_page(context, ticket.key):
            samples = islice(cycle(missing), SAMPLES * ticket.revision % len(missing), None)
            check, marks = _probe(context, set(islice(samples, SAMPLES)), check)
        elif now >= check.marked_at + ROUND_EVERY:  # the list of missing listings lags the table
            outcome = ticket.read(now).with_progress(None)
            return Completion(ticket, outcome, marks=_catch_up(ticket.key, check))
    if check.allows_deletion(now):  # Amazon has recovered, though some listings are really gone
        marks += _catch_up(ticket.key, check)
        check = replace(check, needs_sweep=False)
    outcome = ticket.read(now).with_progress(check)
    if check.reread_before is not None:
        return Completion(ticket, outcome.again(now, Priority.SWEPT), marks=tuple(marks))
    next_round = check.probed_at + ROUND_EVERY
    outcome = outcome.again(next_round if next_round > now else now + ROUND_EVERY)
    return Completion(ticket, outcome, marks=tuple(marks))


def _catch_up(scope: WorkKey, check: MissingCheck) -> tuple[Mark, ...]:
    """The full sweep that follows false 404s."""
    return (Mark(scope._replace(type=FULL_SWEEP), Cause.SWEEP),) if check.needs_sweep else ()


def _probe(
    context: LaneContext, samples: set[WorkKey], check: MissingCheck
) -> tuple[MissingCheck, list[Mark]]:
    now, most = context.now(), context.settings.max_missing_listings
    scope = min(samples)
    returned = any(_is_shown(context, key) for key in sorted(samples))
    after, marks = _ask_witnesses(context, scope, check)
    recovered = returned or (check.denied and not after.denied)
    wave = context.store.records.count(LISTING, scope.lane, Group.MISSING, most + 1) > most
    after = replace(after, probed_at=now, wave=wave, needs_sweep=after.needs_sweep or after.denied)
    if recovered:
        return replace(after, reread_before=context.now()), marks
    if after.allows_deletion(context.now()):
        return replace(after, reread_before=now - SECOND_404_AFTER), marks
    return after, marks


def _ask_witnesses(
    context: LaneContext, scope: WorkKey, check: MissingCheck
) -> tuple[MissingCheck, list[Mark]]:
    """The same witnesses serve until one of them fails."""
    works = context.store.work.scan(
        LISTING, scope.lane, scope.marketplace_id, after=check.witnesses_after, page=PAGE
    )
    page = list(islice(works, PAGE))
    witnesses = [work.key for work in page if work.state is State.PRESENT][:WITNESSES]
    if not witnesses and not check.witnesses_after and len(page) < PAGE:
        return check, []
    if not witnesses:
        check = replace(check, witnesses_after=page[-1].key.name if len(page) == PAGE else None)
        return (check, []) if check.witnesses_after else _ask_witnesses(context, scope, check)

    answers = [(key, _is_shown(context, key)) for key in islice(cycle(witnesses), WITNESSES)]
    shown = any(answer for _, answer in answers)
    denied = list(dict.fromkeys(key for key, answer in answers if answer is False))
    if shown and not denied:
        return check.witnessed(context.now()), []
    check = replace(check, witnesses_after=witnesses[-1].name)
    if denied:
        check = replace(check, answering_since=None, denied=not shown)
    # A witness that is denied while another answers was probably deleted too.
    return check, [Mark(key, Cause.SWEEP) for key in denied if shown]


def _is_shown(context: LaneContext, key: WorkKey) -> bool | None:
    """None if the read failed, which shows nothing either way."""
    try:
        return ListingsApi.of(context).get(key.marketplace_id, key.name) is not None
    except CallFailed:
        return None


def _mark_page(
    context: LaneContext, scope: WorkKey, check: MissingCheck
) -> tuple[MissingCheck, list[Mark]]:
    keys = _missing_page(context, scope, check.last_sku)
    marks = [
        Mark(work.key, Cause.SWEEP)
        for work in context.store.work.tickets_of(LISTING, keys).values()
        if work.missing_since and work.missing_since <= (check.reread_before or 0)
    ]
    if len(keys) == PAGE:
        return replace(check, last_sku=keys[-1].name), marks
    return replace(check, reread_before=None, last_sku=None), marks


def _missing_page(context: LaneContext, scope: WorkKey, after: str | None = None) -> list[WorkKey]:
    keys = context.store.records.group(
        LISTING, scope.lane, Group.MISSING, scope.marketplace_id, PAGE + 1, after
    )
    return list(islice(keys, PAGE))
