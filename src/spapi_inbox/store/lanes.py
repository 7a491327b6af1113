"""The registered lanes. A removed lane leaves a stub, so that its revisions never repeat."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import fields
from typing import Any

from spapi_inbox.domain.lane import (
    REVISIONS_PER_REGISTRATION,
    Fault,
    Lane,
    Status,
    lane_id,
    lanes_prefix,
)
from spapi_inbox.store import schema
from spapi_inbox.store.table import PRESENT, Key, Row, Table, Write, set_or_remove

PARTITION = "lanes"
NOT_RETRIED_SINCE = "attribute_not_exists(#retried_at) OR #retried_at = :retried_at"
# Stored comma-separated.
ID_LISTS = (
    "marketplace_ids",
    "closed_marketplace_ids",
    "removed_marketplace_ids",
    "added_again",
    "closed_for_kinds",
)


class Lanes:
    def __init__(self, table: Table) -> None:
        self._table = table

    def get(self, lane: str) -> Lane | None:
        row = self._table.get(Key(PARTITION, lane))
        return decode_lane(row) if row else None

    def all(self, seller_id: str | None = None) -> list[Lane]:
        """Every lane, or one seller's, the removed ones included."""
        rows = self._table.query(PARTITION, prefix=lanes_prefix(seller_id))
        return list(map(decode_lane, rows))

    def registered(self, seller_id: str | None = None) -> list[Lane]:
        return [lane for lane in self.all(seller_id) if lane.status is not Status.REMOVED]

    def registered_from(self, first: str, seller_id: str | None = None) -> Iterator[Lane]:
        """In order from the lane with this id, reading only as many as are taken."""
        if seller_id is None:
            lanes: Iterable[Lane] = map(
                decode_lane, self._table.query(PARTITION, first=first, page=20)
            )
        else:
            lanes = self.all(seller_id)
        return (lane for lane in lanes if lane.id >= first and lane.status is not Status.REMOVED)

    def register(self, seller_id: str, region: str, marketplace_ids: list[str], now: float) -> Lane:
        """Open a lane, or add marketplaces to one and let it try again at once."""
        old = self.get(lane_id(seller_id, region))
        removed: list[str] = []
        again: list[str] = []
        if old and old.status is not Status.REMOVED:
            status, added_at, first = old.status, old.added_at, old.first_revision
            removed = [id for id in old.removed_marketplace_ids if id not in marketplace_ids]
            if back := [id for id in old.removed_marketplace_ids if id in marketplace_ids]:
                first += REVISIONS_PER_REGISTRATION
            again = [entry for entry in old.added_again if entry.partition(":")[0] not in back]
            again += [f"{id}:{now:.3f}" for id in back]
            marketplace_ids = [*old.marketplace_ids, *marketplace_ids]
        else:
            status, added_at = Status.ACTIVE, now
            first = old.first_revision + REVISIONS_PER_REGISTRATION if old else 0
        row = {
            "seller_id": seller_id,
            "region": region,
            "marketplace_ids": ",".join(dict.fromkeys(marketplace_ids)),
            **({"removed_marketplace_ids": ",".join(removed)} if removed else {}),
            **({"added_again": ",".join(again)} if again else {}),
            "status": status,
            "added_at": added_at,
            "first_revision": first,
            "retried_at": now,
            schema.ANNOUNCE: schema.LANE,
        }
        self._table.stamp_format()
        self._table.write(Write(Key(PARTITION, lane_id(seller_id, region)), row))
        return decode_lane(row)

    def remove_marketplaces(self, lane: Lane, ids: Collection[str], now: float) -> None:
        """Take some of a lane's marketplaces away, and let it try the others at once."""
        leaving = [id for id in lane.marketplace_ids if id in ids]
        self.change(
            lane.id,
            marketplace_ids=[id for id in lane.marketplace_ids if id not in ids],
            closed_marketplace_ids=[id for id in lane.closed_marketplace_ids if id not in ids],
            removed_marketplace_ids=[*lane.removed_marketplace_ids, *leaving],
            resume_at=None,
            retried_at=now,
        )

    def change(self, lane: str, **values: Any) -> None:
        """Set some of a lane's fields and leave the rest. None or () clears a field."""
        values = _stored(values)
        self._table.write(Write(Key(PARTITION, lane), None, set_or_remove(values), PRESENT, values))

    def change_unless_retried(self, lane: Lane, **values: Any) -> None:
        """The same, unless an operator has had the lane try again since it was read."""
        values = _stored(values)
        condition = f"{PRESENT} AND ({NOT_RETRIED_SINCE})"
        known = values | {"retried_at": lane.retried_at}
        self._table.write(
            Write(Key(PARTITION, lane.id), None, set_or_remove(values), condition, known)
        )


def kept_marketplaces(lane: Lane | None) -> frozenset[str]:
    """Those whose records are part of the copy. The rows of any other wait for erasure."""
    return frozenset(lane.marketplace_ids if lane and lane.status is not Status.REMOVED else ())


def keeps(lane: Lane | None, marketplace_id: str = "") -> bool:
    """Whether the lane is part of the copy, with this marketplace if one is named."""
    kept = kept_marketplaces(lane)
    return marketplace_id in kept if marketplace_id else bool(kept)


def _stored(values: Row) -> Row:
    """The pace is saved often and is no news, so that write is kept from the publisher."""
    lists = {name: ",".join(values[name] or ()) or None for name in ID_LISTS if name in values}
    return values | lists | {schema.ANNOUNCE: None if set(values) == {"pace"} else schema.LANE}


def decode_lane(row: Row) -> Lane:
    values = {field.name: row[field.name] for field in fields(Lane) if field.name in row}
    values |= {name: tuple(row[name].split(",")) for name in ID_LISTS if name in row}
    values["status"] = Status(row["status"])
    values["fault"] = Fault(row["fault"]) if "fault" in row else None
    return Lane(**values)
