"""The survey: one bounded pass over the lanes, for figures too costly to read on demand."""

from collections.abc import Iterable
from dataclasses import replace
from itertools import islice

from spapi_inbox.domain.lane import Lane
from spapi_inbox.health.conditions import MOST_NAMED
from spapi_inbox.health.readings import count_unpublished, is_running, scope_digest
from spapi_inbox.health.sources import Queues, Sources
from spapi_inbox.health.surveyor import Surveyor
from spapi_inbox.notifications.types import TYPES
from spapi_inbox.reconcile.wakeups import DueWork
from spapi_inbox.runtime.batching import chunks
from spapi_inbox.runtime.clock import DAY, MINUTE
from spapi_inbox.store.status import Survey

ABOUT_LISTINGS = [name for name in TYPES if name.startswith("LISTINGS_ITEM_")]
LANES_AT_ONCE = 10  # their sweeps' rows come in one request
LONG_QUEUE = 1000
FORGET_MISSES_AFTER = DAY
STREAM_RETENTION = DAY
LIST_BUCKET_EVERY = 5  # minutes, while it is empty: one S3 list costs as much as forty table reads


def take_survey(
    sources: Sources, lanes: list[Lane], due: DueWork, queues: Queues, previous: Survey | None
) -> Survey:
    now = sources.clock.now()
    last = previous or Survey(now)
    # Each rule lists only a few lanes, so running lanes go before paused ones.
    lanes = sorted(lanes, key=is_running, reverse=True)
    parts = list(
        sources.pool.map(lambda some: Surveyor(sources, some, due), chunks(lanes, LANES_AT_ONCE))
    )
    figures = [each for part in parts for each in part.figures]
    list_bucket = last.unpublished or now // MINUTE % LIST_BUCKET_EVERY == 0
    survey = Survey(
        at=now,
        dirty=sum(each.dirty for each in figures),
        oldest_dirty_age=round(max((each.oldest_dirty_age for each in figures), default=0), 1),
        sweep_age=round(max((each.sweep_age for each in figures), default=0)),
        swept_at=max((part.swept_at for part in parts), default=0) or None,
        unpublished=count_unpublished(sources.store) if list_bucket else 0,
        scope=scope_digest(lanes),
        imports=_first_few((each.id, each.importing) for each in figures),
        unsubscribed=_first_few((each.id, each.unsubscribed) for each in figures),
        slow_lanes=_first_few((each.id, each.slow) for each in figures),
        late_sweeps=_first_few((each.id, each.late_sweep) for each in figures),
        deletion_waves=_first_few((each.id, each.deletion_wave) for each in figures),
    )
    missed_at = max((each.missed_at for each in figures), default=0)
    survey = _with_canary(survey, last, sources.store.publisher.get().acknowledged)
    return _with_flow(sources, survey, last, queues, missed_at)


def _with_canary(survey: Survey, last: Survey, acknowledged: float) -> Survey:
    """Add how long the publisher has not acknowledged a survey, and whether events were lost."""
    waiting_since = survey.at
    if last.canary_waiting_since and acknowledged < last.at:
        waiting_since = max(last.canary_waiting_since, acknowledged)
    lost_at = survey.at if survey.at - waiting_since > STREAM_RETENTION else last.events_lost_at
    return replace(survey, canary_waiting_since=waiting_since, events_lost_at=lost_at)


def _with_flow(
    sources: Sources, survey: Survey, last: Survey, queues: Queues, missed_at: float
) -> Survey:
    """Add the notifications since the last survey, and since when ingest is stuck or silent."""
    now = survey.at
    days = sources.store.counts.since(last.at)
    today = [day for day in days if day.last_received_at // DAY == now // DAY]
    received = sum(day.accepted() for day in days) - last.accepted_today
    heard = sum(day.accepted(ABOUT_LISTINGS) for day in days) > last.about_listings_today

    stuck = queues.waiting >= LONG_QUEUE or (queues.waiting + queues.in_flight and received <= 0)
    # A sweep often sees a change before its notification comes, so only a later silence counts.
    last_missed_at = missed_at if missed_at > last.at else last.last_missed_at
    if heard or now - (last_missed_at or 0) > FORGET_MISSES_AFTER:
        last_missed_at = None
    return replace(
        survey,
        received=max(received, 0),
        accepted_today=sum(day.accepted() for day in today),
        about_listings_today=sum(day.accepted(ABOUT_LISTINGS) for day in today),
        queue_stuck_since=(last.queue_stuck_since or now) if stuck else None,
        first_missed_at=last_missed_at and (last.first_missed_at or last_missed_at),
        last_missed_at=last_missed_at,
    )


def _first_few(troubles: Iterable[tuple[str, str | None]]) -> dict[str, str]:
    return dict(islice(((lane, text) for lane, text in troubles if text), MOST_NAMED))
