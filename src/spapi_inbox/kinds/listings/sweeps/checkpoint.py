"""A sweep's checkpoint."""

from dataclasses import dataclass, field, fields
from enum import StrEnum
from typing import Annotated, Self

from pydantic import AliasChoices, Field

from spapi_inbox.domain.sweeps import IDLE, SweepProgress
from spapi_inbox.domain.work import AnyWorkType, Work
from spapi_inbox.kinds.listings.sweeps.spans import Search
from spapi_inbox.kinds.listings.work import FULL_SWEEP
from spapi_inbox.runtime.clock import HOUR, MINUTE
from spapi_inbox.settings import Settings

FULL_SWEEP_GRACE = 12 * HOUR  # a report alone can take six
RECENT_SWEEP_GRACE = HOUR
_SINGLE_READS = Field(validation_alias=AliasChoices("single_reads", "alone"))  # format 1's name


class Phase(StrEnum):
    """In a full sweep's order. A recent sweep only searches."""

    IDLE = IDLE
    REQUEST_REPORT = "requesting report"
    COMPARE = "comparing"
    SEARCH = "searching"
    AWAIT_REPORT = "awaiting report"
    READ_REPORT = "reading report"


@dataclass(frozen=True)
class Sweep:
    """One marketplace's sweep, as saved after each step."""

    phase: Phase = Phase.IDLE
    started_at: float | None = None
    finished_at: float | None = None  # of the last sweep that finished; None during the import
    covered_until: float | None = None  # a recent sweep has seen every update before this
    added_at: float | None = None  # when the marketplace's first sweep was asked for
    empty_since: float | None = None  # Amazon has shown none of the report's listings since
    error: str | None = None  # why a part of it was given up
    repeat: bool = False  # a sweep was asked for during the import, and follows it at once

    last_sku: str | None = None  # how far the comparison has got
    # SKUs that the last batch's search did not show, still to be compared one at a time.
    single_reads: Annotated[list[str], _SINGLE_READS] = field(default_factory=list)
    unreadable: list[str] = field(default_factory=list)  # SKUs whose single read failed
    searchable: int = 0  # how many of the compared listings a search shows
    search: Search = field(default_factory=Search)
    report_id: str | None = None
    report_offset: int = 0
    report_size: int | None = None

    checked: int = 0
    marked: int = 0
    unannounced: int = 0  # changes that no notification announced
    missed: int = 0  # those of them that Amazon has a notification for

    @classmethod
    def of(cls, work: Work) -> Self:
        return work.progress(cls) or cls()


def progress(work: Work) -> SweepProgress:
    sweep = Sweep.of(work)
    return SweepProgress(**{each.name: getattr(sweep, each.name) for each in fields(SweepProgress)})


def late_after(sweep: AnyWorkType, settings: Settings) -> float:
    if sweep is FULL_SWEEP:
        return settings.full_sweep_hours * HOUR * 1.1 + FULL_SWEEP_GRACE
    return settings.recent_sweep_minutes * MINUTE * 1.1 + RECENT_SWEEP_GRACE
