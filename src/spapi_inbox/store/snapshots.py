"""The newest state that a notification has carried for each key, until a read applies it.

It is written with the key's mark, so a read that takes its ticket first sees the snapshot of every
mark in that ticket, or a newer one. It has a row of its own because a mark can have no condition.
"""

import json
from collections.abc import Iterable
from typing import Any

from spapi_inbox.domain.work import Snapshot, WorkKey
from spapi_inbox.runtime.clock import DAY
from spapi_inbox.store import results, schema
from spapi_inbox.store.bodies import Bodies
from spapi_inbox.store.table import ABSENT, Key, Table, Write

RETENTION = 14 * DAY
NOT_OLDER = f"{ABSENT} OR #at < :at OR #at = :at"


class Snapshots:
    def __init__(self, table: Table, bodies: Bodies) -> None:
        self._table = table
        self._bodies = bodies

    def put(self, key: WorkKey, snapshot: Snapshot, now: float) -> Write:
        """The write that is refused if a newer one is stored."""
        row = {
            "at": round(snapshot.at, 3),
            schema.EXPIRES: int(now + RETENTION),
            **self._bodies.pack(snapshot.text, f"{schema.SELLERS_PREFIX}{key.lane}/results/"),
        }
        return Write(_row_key(key), row, condition=NOT_OLDER, values={"at": row["at"]})

    def get(self, keys: Iterable[WorkKey]) -> dict[WorkKey, tuple[float, Any]]:
        """Each one's time and decoded JSON. It may have been applied already."""
        by_row = {_row_key(key): key for key in keys}
        return {
            by_row[key]: (row["at"], json.loads(self._bodies.unpack(row)))
            for key, row in self._table.get_many(by_row).items()
        }


def _row_key(key: WorkKey) -> Key:
    partition = results.partitions(key.lane)[0]
    return Key(partition, f"snapshot#{key.marketplace_id}#{key.type}#{key.name}")
