"""What a task leaves behind: a feed's result, a report's SKUs, a finished sweep's figures."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any

from pydantic import BaseModel

from spapi_inbox.runtime.clock import DAY
from spapi_inbox.store import schema
from spapi_inbox.store.bodies import Bodies
from spapi_inbox.store.table import Key, Row, Table, Write

SKUS_PER_ROW = 1000


@dataclass(frozen=True)
class Stored:
    """A result, without its body."""

    lane: str
    name: str
    stored_at: float
    outline: Any  # None if it was stored without one


class Results:
    def __init__(self, table: Table, bodies: Bodies, retention_days: int) -> None:
        self._table = table
        self._bodies = bodies
        self._retention = retention_days * DAY

    def put(self, lane: str, kind: str, name: str, value: Any, now: float) -> Write:
        body = self._bodies.pack(json.dumps(value), f"{schema.SELLERS_PREFIX}{lane}/results/")
        return Write(_key(lane, kind, name), {schema.EXPIRES: int(now + self._retention), **body})

    def announce(
        self, lane: str, kind: str, name: str, event: BaseModel, now: float, outline: Any = None
    ) -> Write:
        """The write that stores a result and has it published. `kind` says which event it is.

        `outline` is a few figures that can be read without the body.
        """
        write = self.put(lane, kind, name, event.model_dump(exclude={"truncated"}), now)
        extra = {schema.ANNOUNCE: kind, "outline": outline and json.dumps(outline)}
        return replace(write, row={**(write.row or {}), **extra})

    def announced(self, lane: str, kind: str) -> Iterator[Stored]:
        """All of a lane's. It pays for the bodies that are in their rows, but unpacks none."""
        rows = self._table.query(partitions(lane)[0], prefix=f"{kind}#")
        return (self._stored(row) for row in rows if schema.ANNOUNCE in row)

    def announced_of(self, kind: str, lanes_and_names: Iterable[tuple[str, str]]) -> list[Stored]:
        """In no order, less those that are not there."""
        rows = self._table.get_many(_key(lane, kind, name) for lane, name in lanes_and_names)
        return [self._stored(row) for row in rows.values() if schema.ANNOUNCE in row]

    def get(self, lane: str, kind: str, name: str) -> Any:
        row = self._table.get(_key(lane, kind, name))
        return json.loads(self._bodies.unpack(row)) if row else None

    def save_skus(self, lane: str, kind: str, name: str, skus: list[str], now: float) -> None:
        """Store a long list in parts, so that a step which needs a few SKUs loads only a few."""
        for start in range(0, len(skus), SKUS_PER_ROW):
            part = skus[start : start + SKUS_PER_ROW]
            self._table.write(self.put(lane, kind, f"{name}#{start}", part, now))

    def skus_from(self, lane: str, kind: str, name: str, offset: int) -> list[str]:
        """The SKUs from `offset`, which must be within the list, to the end of their part."""
        skipped = offset % SKUS_PER_ROW
        part: list[str] = self.get(lane, kind, f"{name}#{offset - skipped}") or []
        return part[skipped:]

    def _stored(self, row: Row) -> Stored:
        return Stored(
            lane=row["pk"].partition("#")[2],
            name=row["sk"].partition("#")[2],
            stored_at=row[schema.EXPIRES] - self._retention,
            outline=json.loads(row.get("outline", "null")),
        )


def partitions(lane: str) -> list[str]:
    return [f"results#{lane}"]


def _key(lane: str, kind: str, name: str) -> Key:
    return Key(f"results#{lane}", f"{kind}#{name}")
