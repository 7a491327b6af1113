"""Which of the stream's changes are entries of the change log."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import cache

from spapi_inbox.domain.lane import Lane
from spapi_inbox.runtime.clock import Clock
from spapi_inbox.store.change import CANARY, LANE, REMOVED, Change
from spapi_inbox.store.change_log import RESET, SELLER, ChangeLog, LogEntry
from spapi_inbox.store.lanes import Lanes, keeps, kept_marketplaces
from spapi_inbox.store.stream import Stream


class LogWriter:
    def __init__(
        self,
        stream: Stream,
        log: ChangeLog,
        lanes: Lanes,
        record_types: Collection[str],
        clock: Clock,
    ) -> None:
        self._stream = stream
        self._log = log
        self._lanes = lanes
        self._record_types = record_types
        self._clock = clock

    def write(self, changes: Sequence[Change]) -> None:
        """Log a batch of the stream. Logging it again only makes followers read it again."""
        now = self._clock.now()
        canaries = [self._stream.canary_time(each) for each in changes if each.announces == CANARY]
        self._log.note_progress(max(canaries, default=None), now, self._first_added_at)
        self._log.append(self._entries(changes), now)
        if canaries:
            self._log.prune(now)

    def _first_added_at(self) -> float:
        return min((lane.added_at for lane in self._lanes.all()), default=self._clock.now())

    def _entries(self, changes: Sequence[Change]) -> list[LogEntry]:
        """Records that reach us after their seller or marketplace was removed are left out."""
        lane_of = cache(self._lanes.get)
        entries = []
        for change in changes:
            if change.announces in (REMOVED, *self._record_types):
                entry = LogEntry(*change.record_key)
                if keeps(lane_of(entry.lane), entry.marketplace_id):
                    entries.append(entry)
            elif change.announces == LANE:
                old, new = self._stream.lanes(change)
                if type := _lane_entry_type(old, new):
                    entries.append(LogEntry(type, new.id))
        return entries


def _lane_entry_type(old: Lane | None, new: Lane) -> str | None:
    before, after = kept_marketplaces(old), kept_marketplaces(new)
    # An erasure that was interrupted leaves records, which return with their marketplace.
    returning = after - before and new.first_revision > 0
    if before - after or returning:
        return RESET
    return SELLER if old is None or _shown(old) != _shown(new) else None


def _shown(lane: Lane) -> Lane:
    """The lane without the fields that followers don't see."""
    resume_at = lane.resume_at if lane.fault else 0
    lane = replace(lane, pace="", retried_at=0, deletions_confirmed_at=0, resume_at=resume_at)
    return replace(lane, kind_faults="", closed_for_kinds=())
