"""Starting and scheduling sweeps, of any kind of record."""

import zlib
from dataclasses import dataclass

from spapi_inbox.domain.lane import Lane
from spapi_inbox.domain.work import AnyWorkType, Cause, Mark, Work, WorkKey

IDLE = "idle"


@dataclass(frozen=True)
class SweepProgress:
    """How a sweep is doing, for health, `sweep status` and the end of an import."""

    phase: str = IDLE
    started_at: float | None = None
    finished_at: float | None = None  # of the last pass that finished; None during the first
    error: str | None = None  # why a part of it was given up
    checked: int = 0
    marked: int = 0
    unannounced: int = 0  # changes that no notification announced
    missed: int = 0  # those of them that Amazon has a notification for


def one_step_progress(sweep: Work) -> SweepProgress:
    return SweepProgress(finished_at=sweep.read_at)


def scopes(lane: Lane, type: AnyWorkType) -> tuple[str, ...]:
    """The marketplace ids that a lane's keys of this type can have."""
    return lane.marketplace_ids if type.per_marketplace else ("",)


def sweep_marks(lane: Lane, *sweeps: AnyWorkType) -> list[Mark]:
    """The marks that begin sweeps now, in each of a lane's marketplaces or once for the lane."""
    return [
        Mark(WorkKey(lane.id, sweep, marketplace_id), Cause.OPERATOR)
        for sweep in sweeps
        for marketplace_id in scopes(lane, sweep)
    ]


def next_sweep_at(lane: str, period: float, now: float) -> float:
    """Each lane has its own offset into the period, so that they don't all sweep at once."""
    earliest = now + period / 10
    return earliest + (zlib.crc32(lane.encode()) - earliest) % period
