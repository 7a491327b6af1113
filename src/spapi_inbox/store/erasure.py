"""Deleting the rows and objects that a removal covers. Every method is safe to repeat.

Scans go a page at a time and keep their positions, so an erasure of any size can be resumed.
"""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from concurrent.futures import Executor
from dataclasses import dataclass
from functools import cache, partial
from itertools import groupby
from operator import attrgetter, itemgetter
from typing import TypeVar

from spapi_inbox.domain.lane import Lane
from spapi_inbox.domain.removal import RemovalScope
from spapi_inbox.runtime.batching import chunks
from spapi_inbox.runtime.clock import parse_time
from spapi_inbox.store import schema
from spapi_inbox.store.change import LANE, Change
from spapi_inbox.store.change_log import RESET, SELLER, LogEntry
from spapi_inbox.store.stores import Store
from spapi_inbox.store.table import Key, Row, Write

# Tasks' rows. Their sort key starts with a type and then the marketplace. The sort keys of records
# and of their history start with the marketplace.
TASK_PARTITIONS = ("work", "results")
PAGE = 500
FINISHED = ""  # as a position

T = TypeVar("T")


@dataclass(frozen=True)
class Eraser:
    store: Store
    pool: Executor
    positions: dict[str, str]  # where each scan that has begun goes on. Clear it for a new pass.
    after_page: Callable[[int], None]  # is told how much was erased, and may raise to pause

    def erase_rows(self, scope: RemovalScope, lane: Lane) -> None:
        """A lane's work, records, history and results."""
        for partitions in self.store.partitions(lane.id).values():
            kept = cache(partial(self._objects_that_stay, scope, partitions))
            self._scan(
                {name: partial(self._rows, name) for name in partitions},
                itemgetter("sk"),
                partial(self._erase_page, scope, kept if lane in scope.shrinking else None),
            )

    def erase_notifications(self, scope: RemovalScope, since: float | None) -> None:
        """Inbox entries received since then, and unpublished changes."""

        def moments(position: str) -> Iterator[tuple[str, list[Key]]]:
            """Each time at which anything was received, with this seller's entries of it."""
            found = self.store.inbox.summaries(since, parse_time(position) if position else None)
            for received, entries in groupby(found, attrgetter("received")):
                if received != position:
                    yield received, [e.key for e in entries if e.seller_id == scope.seller_id]

        def erase(page: list[tuple[str, list[Key]]]) -> int:
            own = (key._asdict() for _, keys in page for key in keys)
            rows = (row for row in self.store.table.follow(own) if self._covers_entry(scope, row))
            objects = {Key.of(row): row.get("body_object") for row in rows}
            if scope.whole_seller or not objects:
                return self._delete(objects)
            erased = self._erase_unpublished(scope, objects) + self._delete(objects)
            for name in filter(None, objects.values()):
                self.store.bodies.erase(name)
            return erased

        self._scan({"inbox": moments}, lambda moment: moment[0], erase)
        self.once("unpublished", lambda: self._erase_unpublished(scope, ()))

    def erase_log_entries(self, scope: RemovalScope, since: float | None) -> None:
        """The names of records in the change log since then. Call it after erasing the rows."""
        log = self.store.change_log

        def covered(entry: LogEntry) -> bool:
            names_record = entry.type not in (SELLER, RESET)
            return names_record and scope.covers(entry.lane, entry.marketplace_id)

        self._scan(
            {"changes": partial(log.newest_first, since)},
            itemgetter("sk"),
            lambda page: sum(log.blank(row, covered) for row in page),
        )

    def erase_folders(self, scope: RemovalScope) -> None:
        """Every object of the seller, or of its closing lanes."""
        if scope.whole_seller:
            tops = (schema.SELLERS_PREFIX, schema.INBOX_PREFIX)
            folders = [f"{top}{scope.seller_id}/" for top in tops]
        else:
            folders = [f"{schema.SELLERS_PREFIX}{lane.id}/" for lane in scope.closing]
        for folder in folders:
            self.once(folder, partial(self.store.bodies.erase, folder))

    def erase_replaced_bodies(self, scope: RemovalScope, lane: Lane) -> None:
        """No row points at a replaced body, so its marketplace is found by searching its text."""
        leaving = scope.requested_ids
        staying = set(lane.marketplace_ids) - leaving

        def erase(names: list[str]) -> int:
            for name in names:
                text = self.store.bodies.unpack({"body_object": name})
                if any(id in text for id in leaving) and not any(id in text for id in staying):
                    self.store.bodies.erase(name)
            return 0  # they call for no further pass

        folders = [name for name in self.store.partitions(lane.id) if name not in TASK_PARTITIONS]
        prefixes = [f"{schema.SELLERS_PREFIX}{lane.id}/{folder}/" for folder in folders]
        self._scan({each: partial(self._names, each) for each in prefixes}, str, erase)

    def once(self, name: str, erase: Callable[[], int | None]) -> None:
        """A step that needs no position: whatever it has erased, it does not find again."""
        if name not in self.positions:
            erased = erase()
            self.positions[name] = FINISHED
            self.after_page(erased or 0)

    def _scan(
        self,
        sources: Mapping[str, Callable[[str], Iterable[T]]],
        position: Callable[[T], str],
        erase: Callable[[list[T]], int],
    ) -> None:
        """Go through the sources side by side. Each reads from a position, or from its start."""
        pages = {
            name: chunks(read(self.positions.get(name, "")), PAGE)
            for name, read in sources.items()
            if self.positions.get(name) != FINISHED
        }

        def step(name: str) -> tuple[str, int]:
            page = next(pages[name], [])
            return position(page[-1]) if len(page) == PAGE else FINISHED, erase(page)

        while pages:
            steps = dict(zip(pages, self.pool.map(step, list(pages)), strict=True))
            self.positions.update({name: at for name, (at, _) in steps.items()})
            pages = {name: pages[name] for name, (at, _) in steps.items() if at != FINISHED}
            self.after_page(sum(erased for _, erased in steps.values()))

    def _erase_page(
        self, scope: RemovalScope, kept: Callable[[], set[str]] | None, page: list[Row]
    ) -> int:
        """`kept` is given for a lane that stays, whose folder is not erased whole."""
        rows = [row for row in page if _covers_row(scope, row)]
        if kept:  # Objects go first, as only their rows lead to them. Older rows may share one.
            for name in {row["body_object"] for row in rows if "body_object" in row}:
                if name not in kept():
                    self.store.bodies.erase(name)
        return self._delete(map(Key.of, rows))

    def _erase_unpublished(self, scope: RemovalScope, entries: Collection[Key]) -> int:
        """A batch holds many sellers' changes. The others' are saved again before it is deleted."""

        def covered(change: Change) -> bool:
            if change.seller_id != scope.seller_id or change.announces == LANE:
                return False  # a lane's change tells followers of the removal
            row = change.key._asdict() | {schema.PLACED_IN: change.placed_in}
            return scope.whole_seller or change.key in entries or _covers_row(scope, row)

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

    def _rows(self, partition: str, first: str = "") -> Iterator[Row]:
        return self.store.table.query(partition, first=first)

    def _objects_that_stay(self, scope: RemovalScope, partitions: list[str]) -> set[str]:
        rows = (row for name in partitions for row in self._rows(name) if "body_object" in row)
        return {row["body_object"] for row in rows if not _covers_row(scope, row)}

    def _names(self, prefix: str, after: str) -> Iterator[str]:
        while names := self.store.bodies.names(prefix, after=after, most=1000):
            yield from names
            after = names[-1]

    def _delete(self, keys: Iterable[Key]) -> int:
        return self.store.table.write_many(map(Write, keys))


def reset_followers(store: Store, lanes: Iterable[Lane], now: float) -> None:
    """For lanes that were added again: followers may hold records that have just been erased."""
    store.change_log.append((LogEntry(RESET, lane.id) for lane in lanes), now)


def _covers_row(scope: RemovalScope, row: Row) -> bool:
    key = Key.of(row)
    store, _, rest = key.pk.partition("#")
    lane_id = rest.partition("#")[0]
    sort_key = key.sk.partition("#")[2] if store in TASK_PARTITIONS else key.sk
    return scope.covers(lane_id, row.get(schema.PLACED_IN) or sort_key.partition("#")[0])
