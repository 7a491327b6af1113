"""Starting sweeps, and reading how they are doing."""

from collections.abc import Callable

from spapi_inbox.admin.filters import AnyOf
from spapi_inbox.admin.records import SweepStatus
from spapi_inbox.domain.lane import Lane
from spapi_inbox.domain.sweeps import sweep_marks
from spapi_inbox.kinds.listings.work import FULL_SWEEP, RECENT_SWEEP
from spapi_inbox.reconcile.turns import Turns
from spapi_inbox.store.work import WorkStore


class Sweeps:
    def __init__(
        self, work: WorkStore, turns: Turns, find_lanes: Callable[[AnyOf], list[Lane]]
    ) -> None:
        self._work = work
        self._turns = turns
        self._find_lanes = find_lanes

    def start(self, seller_id: AnyOf) -> list[SweepStatus]:
        for lane in self._find_lanes(seller_id):
            self._turns.mark_and_wake(lane, sweep_marks(lane, FULL_SWEEP))
        return [sweep for sweep in self.status(seller_id) if sweep.kind == "full"]

    def status(self, seller_id: AnyOf) -> list[SweepStatus]:
        keys = [
            mark.key
            for lane in self._find_lanes(seller_id)
            for mark in sweep_marks(lane, FULL_SWEEP, RECENT_SWEEP)
        ]
        works = self._work.tickets(keys)
        return [SweepStatus.of(works[key]) for key in keys if key in works]
