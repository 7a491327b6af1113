"""Starting and scheduling sweeps, of any kind of record."""

import zlib

from spapi_inbox.domain.lane import Lane
from spapi_inbox.domain.work import AnyWorkType, Cause, Mark, WorkKey


def sweep_marks(lane: Lane, *sweeps: AnyWorkType) -> list[Mark]:
    """The marks that begin sweeps now, in each of a lane's marketplaces."""
    return [
        Mark(WorkKey(lane.id, sweep, marketplace_id), Cause.OPERATOR)
        for sweep in sweeps
        for marketplace_id in lane.marketplace_ids
    ]


def next_sweep_at(lane: str, period: float, now: float) -> float:
    """Each lane has its own offset into the period, so that they don't all sweep at once."""
    earliest = now + period / 10
    return earliest + (zlib.crc32(lane.encode()) - earliest) % period
