"""What a task leaves behind: a feed's result, a report's SKUs, a finished sweep's figures."""

import json
from typing import Any

from spapi_inbox.clock import DAY
from spapi_inbox.store import schema
from spapi_inbox.store.bodies import Bodies
from spapi_inbox.store.table import Key, Row, Table, Write

SKUS_PER_ROW = 1000


class Results:
    def __init__(self, table: Table, bodies: Bodies, retention_days: int) -> None:
        self._table = table
        self._bodies = bodies
        self._retention = retention_days * DAY

    def put(self, lane: str, kind: str, name: str, value: Any, now: float) -> Write:
        """`kind` is feed, sweep or report. The first two are published."""
        announce = {schema.ANNOUNCE: kind if kind in schema.ANNOUNCED else None}
        return Write(_key(lane, kind, name), self._row(lane, value, now) | announce)

    def get(self, lane: str, kind: str, name: str) -> Any:
        row = self._table.get(_key(lane, kind, name))
        return json.loads(self._bodies.unpack(row)) if row else None

    def save_skus(self, lane: str, kind: str, name: str, skus: list[str], now: float) -> None:
        """Store a long list in parts, so that a step which needs a few SKUs loads only a few."""
        for start in range(0, len(skus), SKUS_PER_ROW):
            row = self._row(lane, skus[start : start + SKUS_PER_ROW], now)
            self._table.write(Write(_key(lane, kind, f"{name}#{start}"), row))

    def skus_from(self, lane: str, kind: str, name: str, offset: int) -> list[str]:
        """The SKUs from `offset`, which must be within the list, to the end of their part."""
        skipped = offset % SKUS_PER_ROW
        part: list[str] = self.get(lane, kind, f"{name}#{offset - skipped}") or []
        return part[skipped:]

    def _row(self, lane: str, value: Any, now: float) -> Row:
        body = self._bodies.pack(json.dumps(value), f"{schema.SELLERS_PREFIX}{lane}/results/")
        return {schema.EXPIRES: int(now + self._retention), **body}


def partitions(lane: str) -> list[str]:
    return [f"results#{lane}"]


def _key(lane: str, kind: str, name: str) -> Key:
    return Key(f"results#{lane}", f"{kind}#{name}")
