"""The work that keeps FBA stock: its quotas, its types, and what a SKU's work row remembers."""

from dataclasses import dataclass, replace
from typing import Self

from spapi_inbox.domain.quota import Quota
from spapi_inbox.domain.record import RecordType, RecordWork
from spapi_inbox.domain.work import Work, WorkType
from spapi_inbox.kinds.inventory.api import MAX_SKUS, SUMMARIES


@dataclass(frozen=True)
class StockWork(RecordWork):
    # From the copy, so that reads, sweeps and filters need not fetch it.
    figures: str | None = None  # as `Figures` writes itself
    changed_at: float | None = None
    updated_at: float | None = None  # the latest lastUpdatedTime of any accepted answer

    doubted_at: float | None = None  # the first of the answers that wait to be confirmed
    doubted_digest: str | None = None  # the last of them
    unsettled_since: float | None = None  # of an answer that may be false; rechecked for a day

    def read(self, now: float) -> Self:
        return replace(super().read(now), doubted_at=None, doubted_digest=None)


# Both spend the one operation's tokens.
SINGLE_READS = Quota("inventory-single", SUMMARIES)
BATCHES = Quota("inventory", SUMMARIES, MAX_SKUS, fallback=SINGLE_READS)
STOCK = RecordType("inventory", StockWork, BATCHES)

FULL_SWEEP = WorkType("inventory-full-sweep", Work, BATCHES)
RECENT_SWEEP = WorkType("inventory-recent-sweep", Work, BATCHES)
