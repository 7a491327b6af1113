"""Deleting the rows and objects that a removal covers. Every method is safe to repeat."""

from collections.abc import Collection, Iterable, Iterator
from concurrent.futures import Executor
from dataclasses import dataclass

from spapi_inbox.domain.lane import Lane
from spapi_inbox.domain.removal import RemovalScope
from spapi_inbox.store import schema
from spapi_inbox.store.change import LANE, Change
from spapi_inbox.store.change_log import RESET, SELLER, LogEntry
from spapi_inbox.store.stores import Store
from spapi_inbox.store.table import Key, Row, Write

# Tasks' rows. Their sort key starts with a type and then the marketplace. The sort keys of records
# and of their history start with the marketplace.
TASK_PARTITIONS = ("work", "results")


@dataclass(frozen=True)
class Eraser:
    store: Store
    pool: Executor

    def erase_rows(self, scope: RemovalScope, lane: Lane) -> int:
        """A lane's work, records, history and results. Returns how many rows were deleted."""
        erased = 0
        for partitions in self.store.partitions(lane.id).values():
            parts = list(self.pool.map(self._objects_by_row, partitions))
            covered = [[key for key in part if _covers_row(scope, key)] for part in parts]
            if lane in scope.shrinking:
                # Objects go first, as only their rows lead to them. Older rows may share one.
                objects = [(key, name) for part in parts for key, name in part.items() if name]
                kept = {name for key, name in objects if not _covers_row(scope, key)}
                for name in {name for _, name in objects} - kept:
                    self.store.bodies.erase(name)
            erased += sum(self.pool.map(self._delete, covered))
        return erased

    def erase_notifications(self, scope: RemovalScope, since: float | None) -> int:
        """Inbox entries received since then, and unpublished changes. Returns how many."""
        summaries = self.store.inbox.summaries(since)
        keys = (each.key._asdict() for each in summaries if each.seller_id == scope.seller_id)
        rows = (row for row in self.store.table.follow(keys) if self._covers_entry(scope, row))
        objects = {Key.of(row): row.get("body_object") for row in rows}
        erased = self._erase_unpublished(scope, objects) + self._delete(objects)
        if not scope.whole_seller:
            for name in filter(None, objects.values()):
                self.store.bodies.erase(name)
        return erased

    def erase_log_entries(self, scope: RemovalScope, since: float | None, now: float) -> int:
        """The names of records in the change log since then. Call it after erasing the rows."""

        def covered(entry: LogEntry) -> bool:
            names_record = entry.type not in (SELLER, RESET)
            return names_record and scope.covers(entry.lane, entry.marketplace_id)

        erased = self.store.change_log.erase(covered, since)
        # If it was added again meanwhile, followers may hold records that have just been erased.
        lanes = self.store.lanes.registered(scope.seller_id)
        back = [
            lane for lane in lanes if any(scope.covers(lane.id, id) for id in lane.marketplace_ids)
        ]
        self.store.change_log.append((LogEntry(RESET, lane.id) for lane in back), now)
        return erased

    def erase_folders(self, scope: RemovalScope) -> None:
        """Every object of the seller, or of its closing lanes."""
        if scope.whole_seller:
            for top in (schema.SELLERS_PREFIX, schema.INBOX_PREFIX):
                self.store.bodies.erase(f"{top}{scope.seller_id}/")
        else:
            for lane in scope.closing:
                self.store.bodies.erase(f"{schema.SELLERS_PREFIX}{lane.id}/")

    def erase_replaced_bodies(self, scope: RemovalScope, lane: Lane) -> None:
        """No row points at a replaced body, so its marketplace is found by searching its text."""
        leaving = scope.requested_ids
        staying = set(lane.marketplace_ids) - leaving
        folders = [name for name in self.store.partitions(lane.id) if name not in TASK_PARTITIONS]
        for folder in folders:
            for name in self._names(f"{schema.SELLERS_PREFIX}{lane.id}/{folder}/"):
                text = self.store.bodies.unpack({"body_object": name})
                if any(id in text for id in leaving) and not any(id in text for id in staying):
                    self.store.bodies.erase(name)

    def _erase_unpublished(self, scope: RemovalScope, entries: Collection[Key]) -> int:
        """A batch holds many sellers' changes. The others' are saved again before it is deleted."""

        def covered(change: Change) -> bool:
            if change.seller_id != scope.seller_id or change.announces == LANE:
                return False  # a lane's change tells followers of the removal
            return scope.whole_seller or change.key in entries or _covers_row(scope, change.key)

        erased = 0
        for name in list(self.store.unpublished.names()):
            records = self.store.unpublished.records(name)
            others = [record for record in records if not covered(Change(record))]
            if len(others) < len(records):
                if others:
                    self.store.unpublished.keep(others)
                self.store.unpublished.delete(name)
                erased += 1
        return erased

    def _covers_entry(self, scope: RemovalScope, row: Row) -> bool:
        if scope.whole_seller:
            return True  # without fetching its body
        entry = self.store.inbox.entry(row)
        return scope.covers_notification(entry.notification, entry.work)

    def _objects_by_row(self, partition: str) -> dict[Key, str | None]:
        return {Key.of(row): row.get("body_object") for row in self.store.table.query(partition)}

    def _names(self, prefix: str) -> Iterator[str]:
        after = ""
        while names := self.store.bodies.names(prefix, after=after, most=1000):
            yield from names
            after = names[-1]

    def _delete(self, keys: Iterable[Key]) -> int:
        return self.store.table.write_many(map(Write, keys))


def _covers_row(scope: RemovalScope, key: Key) -> bool:
    store, _, rest = key.pk.partition("#")
    lane_id = rest.partition("#")[0]
    sort_key = key.sk.partition("#")[2] if store in TASK_PARTITIONS else key.sk
    return scope.covers(lane_id, sort_key.partition("#")[0])
