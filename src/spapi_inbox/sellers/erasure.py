"""Removing a seller: close its lanes, unsubscribe, then erase all but the lanes' stubs.

Every step can be repeated, so a removal that was interrupted is finished by running it again.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from spapi_inbox.clock import MINUTE
from spapi_inbox.errors import Problem
from spapi_inbox.ingest.routing import LANES_CACHED_FOR
from spapi_inbox.lane import Lane, Status
from spapi_inbox.sellers.registry import lanes_of
from spapi_inbox.store import history, listings, results, schema, turns, work
from spapi_inbox.store.table import Key, Row, Write
from spapi_inbox.subscriptions import unsubscribe_lane
from spapi_inbox.wiring import Services

SETTLE = 2  # seconds for writes in flight to land, and for the indexes to show them
MAX_PASSES = 6
CLOCK_SKEW = 15 * MINUTE  # between this machine and the functions that date the inbox


@dataclass(frozen=True)
class Removal:
    """What there is to lose."""

    seller_id: str
    listings: int
    holds: int
    subscriptions: int


def plan_removal(services: Services, seller_id: str) -> Removal:
    lanes = lanes_of(services, seller_id, removed_too=True)
    return Removal(
        seller_id,
        listings=sum(
            each.state is not None
            for lane in lanes
            for marketplace_id in lane.marketplace_ids
            for each in services.work.listings(lane.id, marketplace_id)
        ),
        holds=sum(1 for _ in services.holds.all(seller_id)),
        subscriptions=sum(len(services.subscriptions.of_lane(lane.id)) for lane in lanes),
    )


def remove_seller(services: Services, seller_id: str) -> list[str]:
    """Returns what failed. A subscription that Amazon still has keeps its row, for the rerun."""
    lanes = lanes_of(services, seller_id, removed_too=True)
    closed_at = services.clock.now()
    for lane in lanes:
        services.lanes.change(lane.id, status=Status.REMOVED, fault=None, fault_detail=None)
    failures = _unsubscribe(services, lanes)

    services.clock.sleep(LANES_CACHED_FOR)
    for number in range(MAX_PASSES):
        services.clock.sleep(SETTLE)
        if services.lanes.registered(seller_id):
            raise Problem(f"Seller {seller_id} was added again meanwhile, so erasure has stopped.")
        # The inbox's index holds every seller's entries, so only the first pass reads all of it.
        since = closed_at - CLOCK_SKEW if number else None
        erased = sum(_erase_lane(services, lane) for lane in lanes)
        erased += _erase_notifications(services, seller_id, since)
        erased += _erase_unpublished(services, seller_id)
        for prefix in (schema.SELLERS_PREFIX, schema.INBOX_PREFIX):
            services.bodies.erase(f"{prefix}{seller_id}/")
        if not erased:
            # Once more, for what a worker or a lagging index showed only since.
            return failures or _unsubscribe(services, lanes)
    return [*failures, "Its notifications keep arriving, and the newest are kept as holds."]


def _unsubscribe(services: Services, lanes: list[Lane]) -> list[str]:
    return [failure for lane in lanes for failure in unsubscribe_lane(services, lane)]


def _erase_lane(services: Services, lane: Lane) -> int:
    def erase_partition(partition: str) -> int:
        return _delete(services, services.table.query(partition))

    _wait_for_worker(services, lane)
    services.secrets.delete_refresh_token(lane.id)
    services.notices.clear(lane.id)
    # Work goes first. A work row that outlived its document would call the next read unchanged.
    return sum(
        sum(services.pool.map(erase_partition, store.partitions(lane.id)))
        for store in (work, listings, history, results)
    )


def _wait_for_worker(services: Services, lane: Lane) -> None:
    """A worker on a closed lane lets go, and the lease of one that has died runs out."""
    key = Key(turns.PARTITION, lane.id)
    while (services.table.get(key) or {}).get("lease_until", 0) >= services.clock.now():
        services.clock.sleep(1)
    services.table.write(Write(key))


def _erase_notifications(services: Services, seller_id: str, since: float | None) -> int:
    entries = (row for row in services.inbox.index(since) if row.get("seller_id") == seller_id)
    erased = _delete(services, services.table.follow(entries))
    for held in services.holds.all(seller_id):
        services.holds.delete(held.id)
        erased += 1
    return erased


def _erase_unpublished(services: Services, seller_id: str) -> int:
    """One object holds a batch of many sellers' records. The others' are kept anew first."""
    erased = 0
    for name in list(services.unpublished.names()):
        records = services.unpublished.records(name)
        others = [record for record in records if _seller_of(record) != seller_id]
        if len(others) < len(records):
            if others:
                services.unpublished.keep(others)
            services.unpublished.delete(name)
            erased += 1
    return erased


def _seller_of(record: dict[str, Any]) -> str | None:
    """An inbox row names its seller. Any other row has the lane in its key."""
    image = record["dynamodb"].get("NewImage", {})
    if "seller_id" in image:
        return str(image["seller_id"]["S"])
    partition: str = image.get(schema.PARTITION_KEY, {}).get("S", "")
    return partition.partition("#")[2].partition("/")[0] or None


def _delete(services: Services, rows: Iterable[Row]) -> int:
    return services.table.write_many(Write(Key.of(row)) for row in rows)
