"""Reading the change log. An entry names a record, and the follower gets it as it is now.

The stream's shards are not ordered against each other, so neither are a seller's removal and its
records' entries. The order does not matter: a reset tells the follower to drop the seller, and is
followed by all that the seller has now.
"""

from collections.abc import Iterator
from concurrent.futures import Executor
from dataclasses import dataclass

from spapi_inbox.admin.changes.cursor import Cursor, decode, encode
from spapi_inbox.admin.changes.page import ChangePage, RecordChange
from spapi_inbox.admin.copies import Copies, Copy
from spapi_inbox.admin.paging import check_limit
from spapi_inbox.admin.records import Seller
from spapi_inbox.domain.lane import Lane, seller_of
from spapi_inbox.domain.work import WorkKey
from spapi_inbox.runtime.batching import chunks
from spapi_inbox.runtime.clock import Clock
from spapi_inbox.runtime.errors import CursorExpired
from spapi_inbox.store import Row
from spapi_inbox.store.change_log import RESET, SELLER, Batch, LogEntry
from spapi_inbox.store.lanes import keeps
from spapi_inbox.store.record_scan import Scan, Scanner, marketplace_of
from spapi_inbox.store.stores import Store

DEFAULT_LIMIT, MAX_LIMIT = 500, 10_000
MAX_BATCHES = 1000  # read for one page, however few records they name
RECORDS_PER_TASK = 100
POLL_SECONDS = 0.5
START_AGAIN = "Drop what you hold, and start again with no cursor."


@dataclass(frozen=True)
class ChangeReader:
    log_id: str
    store: Store
    copies: Copies
    clock: Clock
    pool: Executor

    def page(self, after: str | None, limit: int = DEFAULT_LIMIT) -> ChangePage:
        check_limit(limit, MAX_LIMIT)
        cursor = self._first_cursor() if after is None else decode(self.log_id, after)
        items: list[RecordChange] = []
        more = True
        if cursor.scan:
            next(self._batches(cursor, page=1))  # raises if the pass has outlasted its cursor
            items, cursor = self._scan(cursor, cursor.scan, limit)
        if not cursor.scan and not items:
            entries, cursor, more = self._entries(cursor, limit)
            items = self._resolve(entries)
        elif not cursor.scan:
            more = self._entries(cursor, 1)[1] != cursor
        behind = self._behind(cursor) if more else 0
        return ChangePage(items, encode(self.log_id, cursor), more, behind)

    def pages(self, after: str | None, *, follow: bool) -> Iterator[ChangePage]:
        while True:
            page = self.page(after)
            yield page
            after = page.cursor
            if not page.more:
                if not follow:
                    return
                self.clock.sleep(POLL_SECONDS)

    def _first_cursor(self) -> Cursor:
        """The head is noted before any record is read, so what the pass misses is logged later."""
        head = self.store.change_log.head()
        return Cursor(head.number, head.at, len(head.entries), Scan(None))

    def _behind(self, cursor: Cursor) -> float:
        """From the oldest entry that is unread to the newest."""
        unread = (
            batch
            for batch in self._batches(cursor, page=2)
            if batch.number > cursor.number or len(batch.entries) > cursor.offset
        )
        oldest = next(unread, None)
        return max(self.store.change_log.head().at - oldest.at, 0) if oldest else 0

    def _batches(self, cursor: Cursor, page: int = 50) -> Iterator[Batch]:
        """The cursor's batch and the later ones. Raises rather than skip any."""
        batches = self.store.change_log.since(cursor.number, page)
        first = next(batches, None)
        gone = CursorExpired(f"The cursor has expired: the log no longer holds it. {START_AGAIN}")
        if not first or (first.number, first.at) != (cursor.number, cursor.at):
            raise gone
        yield first
        for number, batch in enumerate(batches, first.number + 1):
            if batch.number != number:
                raise gone
            if batch.follows_loss:
                raise CursorExpired(
                    "The cursor has expired: the publisher was stopped for over a day, so the log "
                    f"may lack changes. {START_AGAIN}"
                )
            yield batch

    def _entries(self, cursor: Cursor, limit: int) -> tuple[dict[LogEntry, Cursor], Cursor, bool]:
        """Distinct entries, each with its last place; where they end; and whether more follow."""
        entries: dict[LogEntry, Cursor] = {}
        for count, batch in enumerate(self._batches(cursor)):
            if count > MAX_BATCHES:
                return entries, cursor, True
            start = cursor.offset if count == 0 else 0
            for offset, entry in enumerate(batch.entries[start:], start + 1):
                if entry is None:
                    continue
                if len(entries) == limit and entry not in entries:
                    return entries, cursor, True
                scan = Scan(seller_of(entry.lane)) if entry.type == RESET else None
                entries.pop(entry, None)
                entries[entry] = cursor = Cursor(batch.number, batch.at, offset, scan)
                if scan:
                    return entries, cursor, True
            cursor = Cursor(batch.number, batch.at, len(batch.entries))
        return entries, cursor, False

    def _resolve(self, entries: dict[LogEntry, Cursor]) -> list[RecordChange]:
        """A removed seller or marketplace is passed over: it has a reset of its own."""
        ids = list({entry.lane for entry in entries})
        lanes = dict(zip(ids, self.pool.map(self.store.lanes.get, ids), strict=True))
        types = {str(type): type for type in self.store.types.records}
        keys = {
            entry: types[entry.type].key(entry.lane, entry.marketplace_id, entry.name)
            for entry in entries
            if entry.type in types and keeps(lanes[entry.lane], entry.marketplace_id)
        }
        copies: dict[WorkKey, Copy] = {}
        for some in self.pool.map(self.copies.get, chunks(keys.values(), RECORDS_PER_TASK)):
            copies |= some

        items = []
        for entry, cursor in entries.items():
            lane = lanes[entry.lane]
            if entry.type == RESET:
                text = encode(self.log_id, cursor)
                items.append(RecordChange(SELLER, seller_of(entry.lane), None, None, None, text))
            elif entry.type == SELLER and lane and keeps(lane):
                items.append(self._of_seller(lane, cursor))
            elif entry in keys and keys[entry] in copies:
                items.append(self._of_record(copies[keys[entry]], cursor))
            elif entry in keys:
                names = (entry.type, seller_of(entry.lane), entry.marketplace_id, entry.name)
                items.append(RecordChange(*names, None, encode(self.log_id, cursor)))
        return items

    def _scan(self, cursor: Cursor, scan: Scan, limit: int) -> tuple[list[RecordChange], Cursor]:
        found = Scanner(self.store, self.pool).page(scan, limit)
        kept = [
            (place, lane, row) for place, lane, row in found if keeps(lane, marketplace_of(row))
        ]
        rows = chunks((row for _, _, row in kept if row), RECORDS_PER_TASK)
        copies = (copy for some in self.pool.map(self._copies_of, rows) for copy in some)
        items = [
            self._of_record(next(copies), cursor._replace(scan=place))
            if row
            else self._of_seller(lane, cursor._replace(scan=place))
            for place, lane, row in kept
        ]
        return items, cursor._replace(scan=found[-1][0] if len(found) == limit else None)

    def _copies_of(self, rows: list[Row]) -> list[Copy]:
        return list(map(self.copies.of_row, rows))

    def _of_record(self, copy: Copy, cursor: Cursor) -> RecordChange:
        flat, text = copy.flat, encode(self.log_id, cursor)
        kind, name = str(copy.key.type), copy.key.name
        return RecordChange(
            kind, flat.seller_id, flat.marketplace_id, name, flat.revision, text, copy
        )

    def _of_seller(self, lane: Lane, cursor: Cursor) -> RecordChange:
        text = encode(self.log_id, cursor)
        return RecordChange(
            SELLER, lane.seller_id, None, lane.region, None, text, seller=Seller.of(lane)
        )
