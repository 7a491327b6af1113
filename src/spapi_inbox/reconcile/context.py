"""What the jobs of one kind in one lane share."""

from collections.abc import Iterable, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass

from spapi_inbox.amazon.client import Client
from spapi_inbox.domain.lane import Lane
from spapi_inbox.domain.work import Due, Work
from spapi_inbox.reconcile.kind import AnyKind, Completion
from spapi_inbox.runtime.clock import Clock
from spapi_inbox.runtime.telemetry import Meter, Metric
from spapi_inbox.settings import Settings
from spapi_inbox.store.stores import Store


@dataclass
class LaneContext:
    lane: Lane  # the worker keeps it up to date
    client: Client
    kind: AnyKind
    store: Store
    settings: Settings
    clock: Clock
    meter: Meter
    pool: Executor
    outage: bool = False  # a probe has found that Amazon is not answering this kind

    def now(self) -> float:
        return self.clock.now()

    def with_marketplace(self, marketplace_id: str) -> Lane:
        """The lane, read again if it lacks the marketplace: our copy may predate `sellers add`."""
        if marketplace_id in self.lane.marketplace_ids:
            return self.lane
        return self.store.lanes.get(self.lane.id) or self.lane

    def complete(self, completions: Sequence[Completion]) -> tuple[list[bool], list[Due]]:
        """Write the marks and then the outcomes. Returns which were accepted, and what is due."""
        marks = list(dict.fromkeys(mark for each in completions for mark in each.marks))
        self.store.work.mark(self.lane, marks)
        accepted = list(self.pool.map(self._write, completions))
        self.meter.count(Metric.SUPERSEDED, accepted.count(False))
        rows = (c.outcome if ok else c.ticket for c, ok in zip(completions, accepted, strict=True))
        now = self.now()
        return accepted, [Due(mark.key, mark.queue, now) for mark in marks] + pending(rows)

    def _write(self, completion: Completion) -> bool:
        return self.store.work.complete(completion.ticket, completion.outcome, *completion.writes)


def pending(works: Iterable[Work]) -> list[Due]:
    return [due for work in works if (due := work.due)]
