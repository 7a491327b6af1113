"""Starting sweeps, and reading how they are doing."""

from collections.abc import Callable, Sequence

from spapi_inbox.admin.filters import AnyOf
from spapi_inbox.admin.records import SweepStatus
from spapi_inbox.domain.lane import Lane
from spapi_inbox.domain.sweeps import sweep_marks
from spapi_inbox.reconcile.kind import AnyKind
from spapi_inbox.reconcile.turns import Turns
from spapi_inbox.store.work import WorkStore


class Sweeps:
    def __init__(
        self,
        work: WorkStore,
        turns: Turns,
        kinds: Sequence[AnyKind],
        find_lanes: Callable[[AnyOf], list[Lane]],
    ) -> None:
        self._work = work
        self._turns = turns
        self._kinds = kinds
        self._find_lanes = find_lanes

    def start(self, seller_id: AnyOf) -> list[SweepStatus]:
        full = [kind.sweeps[0] for kind in self._kinds]
        for lane in self._find_lanes(seller_id):
            self._turns.mark_and_wake(lane, sweep_marks(lane, *full))
        return [sweep for sweep in self.status(seller_id) if sweep.kind == "full"]

    def status(self, seller_id: AnyOf) -> list[SweepStatus]:
        kinds = {
            mark.key: kind
            for lane in self._find_lanes(seller_id)
            for kind in self._kinds
            for mark in sweep_marks(lane, *kind.sweeps)
        }
        works = self._work.tickets(kinds)
        return [SweepStatus.of(kind, works[key]) for key, kind in kinds.items() if key in works]
