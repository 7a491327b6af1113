"""The registered lanes. A removed lane leaves a stub, so that its revisions never repeat."""

from dataclasses import fields
from typing import Any

from spapi_inbox.lane import REVISIONS_PER_REGISTRATION, Fault, Lane, Status, lane_id
from spapi_inbox.store.table import PRESENT, Key, Row, Table, Write

PARTITION = "lanes"


class Lanes:
    def __init__(self, table: Table) -> None:
        self._table = table

    def get(self, lane: str) -> Lane | None:
        row = self._table.get(Key(PARTITION, lane))
        return _lane(row) if row else None

    def all(self, seller_id: str | None = None) -> list[Lane]:
        """Every lane, or one seller's, the removed ones included."""
        rows = self._table.query(PARTITION, prefix=f"{seller_id}/" if seller_id else "")
        return list(map(_lane, rows))

    def registered(self, seller_id: str | None = None) -> list[Lane]:
        return [lane for lane in self.all(seller_id) if lane.status is not Status.REMOVED]

    def register(self, seller_id: str, region: str, marketplace_ids: list[str], now: float) -> Lane:
        """Open a lane, or add marketplaces to one and let it try again at once."""
        old = self.get(lane_id(seller_id, region))
        if old and old.status is not Status.REMOVED:
            status, added_at, first = old.status, old.added_at, old.first_revision
            marketplace_ids = [*old.marketplace_ids, *marketplace_ids]
        else:
            status, added_at = Status.ACTIVE, now
            first = old.first_revision + REVISIONS_PER_REGISTRATION if old else 0
        row = {
            "seller_id": seller_id,
            "region": region,
            "marketplace_ids": ",".join(dict.fromkeys(marketplace_ids)),
            "status": status,
            "added_at": added_at,
            "first_revision": first,
        }
        self._table.stamp_format()
        self._table.write(Write(Key(PARTITION, lane_id(seller_id, region)), row))
        return _lane(row)

    def change(self, lane: str, **values: Any) -> None:
        """Set some of a lane's fields and leave the rest. None clears a field."""
        sets = [f"#{name} = :{name}" for name, value in values.items() if value is not None]
        removes = [f"#{name}" for name, value in values.items() if value is None]
        update = " ".join(
            f"{verb} {', '.join(clauses)}"
            for verb, clauses in (("SET", sets), ("REMOVE", removes))
            if clauses
        )
        self._table.write(Write(Key(PARTITION, lane), None, update, PRESENT, values))


def _lane(row: Row) -> Lane:
    values = {field.name: row[field.name] for field in fields(Lane) if field.name in row}
    values["marketplace_ids"] = tuple(row["marketplace_ids"].split(","))
    values["status"] = Status(row["status"])
    values["fault"] = Fault(row["fault"]) if "fault" in row else None
    return Lane(**values)
