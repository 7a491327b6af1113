"""`Store`: everything that a deployment keeps, each part behind its own interface."""

from collections.abc import Container, Iterable
from concurrent.futures import Executor

from spapi_inbox.domain.quota import Quota
from spapi_inbox.domain.work import AnyWorkType
from spapi_inbox.runtime.clock import Clock
from spapi_inbox.settings import Settings
from spapi_inbox.store import history, records, results, work_rows
from spapi_inbox.store.bodies import Bodies
from spapi_inbox.store.change_log import ChangeLog
from spapi_inbox.store.cleanup import Cleanup
from spapi_inbox.store.counts import Counts
from spapi_inbox.store.holds import Holds
from spapi_inbox.store.inbox import InboxStore
from spapi_inbox.store.lanes import Lanes
from spapi_inbox.store.notices import Notices
from spapi_inbox.store.removals import Removals
from spapi_inbox.store.secrets import Secrets
from spapi_inbox.store.snapshots import Snapshots
from spapi_inbox.store.status import LastRead, PublisherStatus, Surveys
from spapi_inbox.store.subscriptions import Subscriptions
from spapi_inbox.store.table import Refused, Table, Write
from spapi_inbox.store.unpublished import Unpublished
from spapi_inbox.store.work import WorkStore


class Store:
    def __init__(
        self,
        table: Table,
        bodies: Bodies,
        secrets: Secrets,
        unpublished: Unpublished,
        *,
        work_types: Iterable[AnyWorkType],
        quotas: Container[Quota],
        settings: Settings,
        clock: Clock,
        pool: Executor,
    ) -> None:
        self.types = types = work_rows.WorkTypes(work_types)
        self.table = table
        self.bodies = bodies
        self.secrets = secrets
        self.unpublished = unpublished
        self.change_log = ChangeLog(table, settings.history_retention_days)
        self.counts = Counts(table)
        self.history = history.History(table, bodies, settings.history_retention_days)
        self.holds = Holds(table, bodies)
        self.inbox = InboxStore(table, bodies, types, settings.inbox_retention_days)
        self.lanes = Lanes(table)
        self.last_read = LastRead(table)
        self.notices = Notices(table)
        self.publisher = PublisherStatus(table)
        self.records = records.Records(table, bodies, types)
        self.removals = Removals(table)
        self.results = results.Results(table, bodies, settings.history_retention_days)
        self.snapshots = Snapshots(table, bodies)
        self.subscriptions = Subscriptions(table)
        self.surveys = Surveys(table)
        self.work = WorkStore(table, types, quotas, clock, pool)
        self.cleanup = Cleanup(table, bodies, self.lanes, unpublished, self.partitions, clock, pool)

    def commit(self, *writes: Write) -> Refused | None:
        """Write all or nothing. Returns what stood in the way, if a condition failed."""
        return self.table.write(*writes)

    def partitions(self, lane: str) -> dict[str, list[str]]:
        """The partitions that a lane owns, by the bucket folder that their large bodies go to.

        Work comes first and has no bodies. Erasure keeps this order: a work row that outlived its
        record would call the next read unchanged.
        """
        kinds = self.types.records
        return {
            "work": work_rows.partitions(lane),
            **{records.folder(type): records.partitions(type, lane) for type in kinds},
            "history": [each for type in kinds for each in history.partitions(type, lane)],
            "results": results.partitions(lane),
        }
