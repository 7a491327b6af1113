"""What the survey measures in each lane."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain, groupby, islice

from spapi_inbox.domain.lane import Lane
from spapi_inbox.domain.marketplaces import country_of
from spapi_inbox.domain.quota import Priority
from spapi_inbox.domain.record import RecordWork, State
from spapi_inbox.domain.sweeps import IDLE, SweepProgress, sweep_marks
from spapi_inbox.domain.work import AnyWorkType, Due, Work, WorkKey
from spapi_inbox.health.conditions import BACKLOG_LIMIT, duration, just_confirmed
from spapi_inbox.health.readings import is_suspended
from spapi_inbox.health.sources import Sources
from spapi_inbox.kinds.listings.work import LISTING, Group
from spapi_inbox.kinds.registry import AUDIT
from spapi_inbox.reconcile.wakeups import DueWork
from spapi_inbox.runtime.clock import HOUR, MINUTE

BACKGROUND_LIMIT = HOUR
MISSING_LIMIT = 25 * MINUTE  # a real deletion is proved well before this
SAMPLE = 3  # rows read from the head of a list


@dataclass(frozen=True)
class LaneFigures:
    id: str
    dirty: int
    oldest_dirty_age: float
    sweep_age: float
    missed_at: float  # when a sweep last finished that had found a missed change, or 0
    slow: str | None
    late_sweep: str | None
    deletion_wave: str | None
    importing: str | None
    unsubscribed: str | None


class Surveyor:
    """Measures a few lanes."""

    def __init__(self, sources: Sources, lanes: list[Lane], due: DueWork) -> None:
        self._sources = sources
        self._now = sources.clock.now()
        self._kinds = {each: kind for kind in sources.kinds for each in kind.sweeps}
        self._full_sweep_types = [each for kind in sources.kinds for each in kind.sweeps[:1]]
        self._plurals: dict[str, str] = {kind.record: kind.flat.plural for kind in sources.kinds}
        audits = {lane.id: WorkKey(lane.id, AUDIT) for lane in lanes}
        sweeps = [mark.key for lane in lanes for mark in sweep_marks(lane, *self._kinds)]
        works = sources.store.work.tickets([*sweeps, *audits.values()])
        # The first `subscriptions reconcile` creates a lane's audit.
        self._subscribed = {id for id, key in audits.items() if works.pop(key, None)}
        self._sweeps = {key: self._kinds[key.type].progress(work) for key, work in works.items()}
        self._marked_at = {key: work.dirty_since for key, work in works.items()}
        self._due_at = {key: work.due_at for key, work in works.items() if work.queue}
        self.swept_at = max((work.read_at or 0 for work in works.values()), default=0)
        self.figures = [self._measure(lane, due) for lane in lanes]

    def _measure(self, lane: Lane, due: DueWork) -> LaneFigures:
        waiting = [
            entry
            for queue in self._sources.store.work.queues
            for entry in due(lane.id, queue)
            if not is_suspended(self._sources.kinds, lane, entry.key)
        ]
        marked = [entry for entry in waiting if entry.priority is not Priority.TIMED]
        dirty = [entry.at for entry in marked if entry.key.type.is_record]
        full = self._open_sweeps(lane, self._full_sweep_types)
        every = self._open_sweeps(lane, list(self._kinds))
        # Silence is judged by the essential kind's notifications.
        sweeps = [
            self._sweeps.get(key, SweepProgress())
            for key in every
            if self._kinds[key.type].essential
        ]
        late = (self._late(lane, key) for key in every)
        importing = self._importing(full, marked)
        slow = self._slow(marked)
        if not importing:  # a large import may take as long as it needs
            slow = slow or self._stalled(waiting)
        return LaneFigures(
            id=lane.id,
            dirty=len(dirty),
            oldest_dirty_age=max(self._now - min(dirty, default=self._now), 0),
            sweep_age=max((self._age(lane, key) for key in full), default=0),
            missed_at=max(
                (s.finished_at or 0 for s in sweeps if s.missed and s.phase == IDLE),
                default=0,
            ),
            slow=slow,
            late_sweep=next(filter(None, late), None),
            deletion_wave=self._missing(lane),
            importing=importing,
            unsubscribed=None if lane.id in self._subscribed else "It has never been subscribed.",
        )

    def _open_sweeps(self, lane: Lane, types: list[AnyWorkType]) -> list[WorkKey]:
        keys = (mark.key for mark in sweep_marks(lane, *types))
        return [key for key in keys if not is_suspended(self._sources.kinds, lane, key)]

    def _importing(self, full: list[WorkKey], marked: list[Due]) -> str | None:
        """An import ends when its sweep has finished and all that the sweep marked is read."""
        for key in full:
            if self._sweeps.get(key, SweepProgress()).finished_at is None:
                kind, where = self._kinds[key.type], country_of(key.marketplace_id)
                what = where if kind.essential else f"{kind.flat.plural} in {where}"
                return f"The first import of {what} has not finished."
        records = [entry for entry in marked if entry.key.type.is_record]
        # Each queue is read oldest first, so an import's marks are at the head of their lists.
        heads = [
            entry.key
            for _, entries in groupby(records, key=lambda entry: entry.queue)
            for entry in islice(entries, SAMPLE)
        ]
        for work in self._sources.store.work.tickets(heads).values():
            assert isinstance(work, RecordWork)
            if work.importing and work.dirty and work.state is None:
                country, what = country_of(work.key.marketplace_id), self._plurals[work.key.type]
                return f"The first import of {country} still has {what} to read."
        return None

    def _stalled(self, waiting: list[Due]) -> str | None:
        """Background work that has waited too long. Late sweeps have their own rule."""
        times = [e.at for e in waiting if not e.priority.urgent and e.key.type not in self._kinds]
        waited = self._now - min(times, default=self._now)
        return (
            f"Background work has waited {duration(waited)}." if waited > BACKGROUND_LIMIT else None
        )

    def _slow(self, marked: list[Due]) -> str | None:
        urgent = sorted((entry for entry in marked if entry.priority.urgent), key=lambda e: e.at)
        overdue = [entry for entry in urgent[:SAMPLE] if self._now - entry.at > BACKLOG_LIMIT]
        works = self._sources.store.work.tickets(entry.key for entry in overdue)
        times = (_notified_at(entry, works.get(entry.key)) for entry in overdue)
        waited = self._now - min(times, default=self._now)
        return f"Notified work has waited {duration(waited)}." if waited > BACKLOG_LIMIT else None

    def _late(self, lane: Lane, key: WorkKey) -> str | None:
        kind, sweep = self._kinds[key.type], self._sweeps.get(key, SweepProgress())
        name = f"The {key.type.replace('-', ' ')} of {key.marketplace_id or country_of('')}"
        full = self._sweeps.get(key._replace(type=kind.sweeps[0]))
        if key.type is not kind.sweeps[0] and full and not full.finished_at:
            return None  # the import is still running, and may delay it
        if (limit := kind.late_after(key.type, self._sources.settings)) is None:
            if (late := self._now - self._due_at.get(key, self._now)) > BACKGROUND_LIMIT:
                return f"{name} is {duration(late)} overdue."
        elif (age := self._age(lane, key)) > limit:
            return f"{name} has not finished for {duration(age)}."
        return f"{name} is incomplete. {sweep.error}" if sweep.error else None

    def _age(self, lane: Lane, key: WorkKey) -> float:
        sweep = self._sweeps.get(key, SweepProgress())
        since = sweep.finished_at or sweep.started_at or self._marked_at.get(key) or lane.added_at
        return max(self._now - since, 0)

    def _missing(self, lane: Lane) -> str | None:
        confirmed_at = lane.deletions_confirmed_at if just_confirmed(lane, self._now) else 0
        sources, most = self._sources, self._sources.settings.max_missing_listings
        # Asking by marketplace costs more queries, so it is done only to leave a closed one out.
        still_open = [id for id in lane.marketplace_ids if id not in lane.closed_marketplace_ids]
        scopes: Sequence[str | None] = still_open if lane.closed_marketplace_ids else [None]
        groups = (
            sources.store.records.group(LISTING, lane.id, Group.MISSING, id, most + 1)
            for id in scopes
        )
        keys = list(islice(chain.from_iterable(groups), most + 1))
        if len(keys) > most and not confirmed_at:
            return (
                f"More than {most:,} listings are missing, and none is deleted until you confirm."
            )
        works = sources.store.work.tickets_of(LISTING, keys[:SAMPLE]).values()
        times = [work.missing_since for work in works if work.state is State.MISSING]
        unconfirmed = (time for time in times if time and time > confirmed_at)
        waited = self._now - min(unconfirmed, default=self._now)
        if waited <= MISSING_LIMIT:
            return None
        return (
            f"Listings that are missing: {len(keys):,}, one for {duration(waited)}. Nothing proves "
            "that they were deleted, so they stay until they return or you confirm."
        )


def _notified_at(entry: Due, work: Work | None) -> float:
    """A key's due time is that of its first mark, which may be the import's."""
    return work.notified_at if work and work.importing and work.notified_at else entry.at
