"""The work that keeps listings: its quotas, its types, and what a listing's work row remembers."""

from dataclasses import dataclass, replace
from enum import StrEnum
from typing import Self

from spapi_inbox.domain.quota import Quota
from spapi_inbox.domain.record import RecordType, RecordWork, State
from spapi_inbox.domain.work import Work, WorkType
from spapi_inbox.kinds.listings.api import GET, PAGE_SIZE, SEARCH


@dataclass(frozen=True)
class ListingWork(RecordWork):
    changed_at: float | None = None
    missing_since: float | None = None
    doubted_at: float | None = None  # the first of the answers that wait to be confirmed
    doubted_digest: str | None = None  # the last of them
    unsettled_since: float | None = None  # of an answer that may be false; rechecked for a day

    # From the document, so that sweeps and filters need not fetch it.
    notifiable_digest: str | None = None
    asin: str | None = None
    suppressed: bool = False
    severities: str | None = None
    buyable: bool | None = None  # None in rows of release 0.1, which lack `problem` too
    problem: str | None = None  # a `Reason`
    problem_since: float | None = None

    def read(self, now: float) -> Self:
        return replace(super().read(now), doubted_at=None, doubted_digest=None)

    def without_marks(self) -> Self:
        return replace(super().without_marks(), unsettled_since=None)


class Group(StrEnum):
    """Named lists, for each lane. A listing that is present and buyable is in none."""

    NOT_BUYABLE = "not-buyable"
    MISSING = State.MISSING.value
    DELETED = State.DELETED.value


# Listings' queues, lists and history have no prefix in the table, as format 1 has it.
SINGLE_READS = Quota("single", GET)
SEARCHES = Quota("", SEARCH, PAGE_SIZE, fallback=SINGLE_READS)
LISTING = RecordType("listing", ListingWork, SEARCHES, prefix="")

FULL_SWEEP = WorkType("full-sweep", Work, SEARCHES)
RECENT_SWEEP = WorkType("recent-sweep", Work, SEARCHES)
MISSING = WorkType("missing", Work, SEARCHES)  # the check of a marketplace's missing listings
ASIN = WorkType("asin", Work, SEARCHES, expires=True)
FEED = WorkType("feed", Work, SEARCHES, expires=True)
