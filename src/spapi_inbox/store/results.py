"""What a task leaves behind: a feed's result, a report's SKUs, a finished sweep's figures."""

import json
from typing import Any

from spapi_inbox.clock import DAY
from spapi_inbox.store import schema
from spapi_inbox.store.bodies import Bodies
from spapi_inbox.store.table import Key, Table, Write


class Results:
    def __init__(self, table: Table, bodies: Bodies, retention_days: int) -> None:
        self._table = table
        self._bodies = bodies
        self._retention = retention_days * DAY

    def put(self, lane: str, kind: str, name: str, value: Any, now: float) -> Write:
        """`kind` is feed, sweep or report. The first two are published."""
        row = {
            schema.ANNOUNCE: kind if kind in schema.ANNOUNCED else None,
            schema.EXPIRES: int(now + self._retention),
            **self._bodies.pack(json.dumps(value), f"{schema.SELLERS_PREFIX}{lane}/results/"),
        }
        return Write(_key(lane, kind, name), row)

    def get(self, lane: str, kind: str, name: str) -> Any:
        row = self._table.get(_key(lane, kind, name))
        return json.loads(self._bodies.unpack(row)) if row else None


def partitions(lane: str) -> list[str]:
    return [f"results#{lane}"]


def _key(lane: str, kind: str, name: str) -> Key:
    return Key(f"results#{lane}", f"{kind}#{name}")
