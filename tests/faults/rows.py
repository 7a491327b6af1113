"""What a row of the table means. No other part of the checker knows the table's layout.

A key is (seller, marketplace id, name), where the name is a SKU, an ASIN or a feed id.
"""

import json
import zlib
from typing import NamedTuple

RECORDS = ("listing", "inventory", "order", "offers")


class InboxRow(NamedTuple):
    notification_id: str
    body: str


class HoldRow(NamedTuple):
    notification_id: str


class FinishedSweep(NamedTuple):
    scope: tuple[str, str]  # seller and marketplace id


class WorkRow(NamedTuple):
    kind: str
    key: tuple[str, str, str]
    marks: int
    applied_marks: int
    read_at: float
    pending: bool
    attempts: int
    learned: tuple  # what only an accepted read may change

    @property
    def dirty(self):
        return self.marks > self.applied_marks


class ListingRow(NamedTuple):
    key: tuple[str, str, str]
    state: str
    revision: int
    item: dict


def body_of(row, bucket):
    packed = row.get("body") or bucket.get(row.get("body_object"))
    return zlib.decompress(packed).decode() if packed else ""


def meaning_of(row, body):
    """None for a row that no promise is about."""
    kind, _, rest = row["pk"].partition("#")
    seller = rest.partition("/")[0]
    if kind == "inbox":
        return InboxRow(rest, body)
    if kind == "hold":
        return HoldRow(row["notification_id"])
    if kind == "results" and row["sk"].startswith("sweep#"):
        return FinishedSweep((seller, row["sk"].removeprefix("sweep#")))
    if kind == "listing":
        key = seller, *row["sk"].split("#", 1)
        return ListingRow(key, row["state"], row["revision"], json.loads(body))
    if kind == "work":
        what, marketplace, name = row["sk"].split("#", 2)
        return WorkRow(
            kind=what,
            key=(seller, marketplace, name),
            marks=row["generation"],
            applied_marks=row.get("applied_generation", 0),
            read_at=row.get("read_at", 0),
            pending="due_pk" in row,
            attempts=row.get("attempts", 0),
            learned=tuple(map(row.get, ("applied_generation", "revision", "state", "digest"))),
        )
    return None


def the_copy(table, bucket):
    """The registered sellers and their records. Rows that wait for erasure are not part of it."""
    copy, kept = {}, set()
    for (pk, _), row in table.items():
        if pk == "lanes" and row["status"] != "removed":
            seller, ids = row["seller_id"], row["marketplace_ids"].split(",")
            copy[seller, None, row["region"]] = row["status"] == "paused", ids
            kept |= {(seller, id) for id in ids}
    for (pk, _), row in table.items():
        kind, _, lane = pk.partition("#")
        if kind in RECORDS:
            marketplace, name = row["sk"].split("#", 1)
            key = lane.partition("/")[0], row.get("placed_in", marketplace), name
            if key[:2] in kept:
                copy[key] = row["state"], row["revision"], json.loads(body_of(row, bucket))
    return copy
