"""The change log: numbered batches of entries, each naming a record or a seller that changed.

Invariants:
- Batch n+1 is written only after batch n, so a consistent query shows no gap in the numbers.
- The newest batch is never deleted, so numbers never repeat. That is why the rows have no TTL.
- An entry keeps its place in its batch. Erasure leaves a blank there.
"""

import json
import zlib
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import islice, pairwise, takewhile
from typing import NamedTuple

from spapi_inbox.runtime.batching import chunks
from spapi_inbox.runtime.clock import DAY, HOUR
from spapi_inbox.store.table import ABSENT, Key, Row, Table, Write

PARTITION = "changes"
PROGRESS_KEY = Key("last-read", "change-log")  # how far the publisher has read the stream
STREAM_RETENTION = DAY
ENTRIES_PER_BATCH = 200  # fits an item even if every name has the greatest length
PRUNED_AT_ONCE = 2000
UNCHANGED = "#entries = :entries"

# The types of entry that name no record.
SELLER = "seller"  # the lane's own fields changed
RESET = "reset"  # records left the seller's copy, or may have come back, with no entry for each


class LogEntry(NamedTuple):
    type: str  # a type of record, SELLER or RESET
    lane: str
    marketplace_id: str = ""
    name: str = ""


@dataclass(frozen=True)
class Batch:
    number: int
    at: float
    entries: tuple[LogEntry | None, ...] = ()
    follows_loss: bool = False  # the stream may have dropped changes before this batch


START = Batch(0, 0)  # the head of an empty log


class ChangeLog:
    def __init__(self, table: Table, retention_days: int) -> None:
        self._table = table
        self._retention = retention_days * DAY

    def head(self) -> Batch:
        return next(map(_batch, self._table.query(PARTITION, descending=True, page=1)), START)

    def since(self, number: int, page: int = 50) -> Iterator[Batch]:
        """That batch and the later ones, as far as they are still kept."""
        if number == START.number:
            yield START
        yield from map(_batch, self._table.query(PARTITION, first=_key(number).sk, page=page))

    def append(self, entries: Iterable[LogEntry], now: float) -> None:
        for some in chunks(dict.fromkeys(entries), ENTRIES_PER_BATCH):
            self._append({"at": round(now, 3), "entries": _pack(some)})

    def note_progress(
        self, canary_at: float | None, now: float, began_at: Callable[[], float]
    ) -> None:
        """Record a possible loss if the publisher has been away for longer than the stream keeps.

        `canary_at` is when the newest canary among the publisher's records was written, if any.
        Before the first canary, the publisher may have been away since `began_at`.
        """
        progress = self._table.get(PROGRESS_KEY)
        if not (progress or canary_at):
            return
        if now - (progress["at"] if progress else began_at()) > STREAM_RETENTION:
            self._append({"at": round(now, 3), "entries": _pack([]), "follows_loss": True})
            self._table.write(Write(PROGRESS_KEY, {"at": now}))
        elif canary_at and (not progress or canary_at - progress["at"] >= HOUR):
            self._table.write(Write(PROGRESS_KEY, {"at": canary_at}))

    def prune(self, now: float) -> None:
        """Delete the oldest batches. A cursor needs its own, so each stays while the next does."""
        rows = self._table.query(PARTITION, page=10)
        old = takewhile(lambda pair: pair[1]["at"] + self._retention < now, pairwise(rows))
        self._table.write_many(Write(Key.of(row)) for row, _ in islice(old, PRUNED_AT_ONCE))

    def newest_first(self, since: float | None, last: str = "") -> Iterator[Row]:
        """For `blank`: the batches written since then, from the sort key `last` downwards."""
        rows = self._table.query(PARTITION, last=last, descending=True)
        return takewhile(lambda row: row["at"] >= (since or 0), rows)

    def _append(self, row: Row) -> None:
        """A publisher that loses the race for a number tries again after the new head."""
        while self._table.write(Write(_key(self.head().number + 1), row, condition=ABSENT)):
            pass

    def blank(self, row: Row, covers: Callable[[LogEntry], bool]) -> bool:
        """Blank these entries of a batch. True if it had any."""
        while row:
            entries = _batch(row).entries
            kept = tuple(None if entry and covers(entry) else entry for entry in entries)
            if kept == entries:
                break
            blanked = row | {"entries": _pack(kept)}
            refused = self._table.write(Write(Key.of(row), blanked, None, UNCHANGED, row))
            if not refused:
                return True
            row = refused.row  # another erasure has changed it, or it has been pruned
        return False


def _key(number: int) -> Key:
    return Key(PARTITION, f"{number:020}")


def _pack(entries: Iterable[LogEntry | None]) -> bytes:
    return zlib.compress(json.dumps(list(entries), separators=(",", ":")).encode())


def _batch(row: Row) -> Batch:
    entries = json.loads(zlib.decompress(row["entries"]))
    return Batch(
        number=int(row["sk"]),
        at=row["at"],
        entries=tuple(LogEntry(*entry) if entry else None for entry in entries),
        follows_loss=row.get("follows_loss", False),
    )
