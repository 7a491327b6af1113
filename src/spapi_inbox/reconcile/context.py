"""What the jobs of one lane share."""

from collections.abc import Iterable, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass

from spapi_inbox.amazon.client import Client
from spapi_inbox.domain.lane import Lane
from spapi_inbox.domain.quota import Quota
from spapi_inbox.domain.work import Due, Work, WorkKey
from spapi_inbox.reconcile.kind import AnyKind, Completion
from spapi_inbox.runtime.clock import Clock
from spapi_inbox.runtime.telemetry import Meter, Metric
from spapi_inbox.settings import Settings
from spapi_inbox.store.stores import Store


@dataclass
class LaneContext:
    lane: Lane  # the worker keeps it up to date
    client: Client
    kinds: Sequence[AnyKind]
    store: Store
    settings: Settings
    clock: Clock
    meter: Meter
    pool: Executor

    def now(self) -> float:
        return self.clock.now()

    @property
    def quotas(self) -> list[Quota]:
        """Every kind's, each followed by its fallback."""
        own = (kind.record.quota for kind in self.kinds)
        return list(dict.fromkeys(each for quota in own for each in (quota, quota.last_resort)))

    def kind_of(self, key: WorkKey) -> AnyKind:
        """The kind in whose queues the work waits."""
        return next(kind for kind in self.kinds if kind.record.quota is key.type.quota)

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
