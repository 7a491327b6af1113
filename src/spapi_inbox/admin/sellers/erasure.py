"""Removing a seller or some of its marketplaces: stop, unsubscribe, erase all but the lanes' stubs.

Every step can be repeated, so a removal that was interrupted is finished by running it again.
"""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from spapi_inbox.admin.sellers.removal_scope import Scope, scope_of
from spapi_inbox.admin.subscriptions.removal import unsubscribe_lane
from spapi_inbox.domain.lane import Lane, Status
from spapi_inbox.ingest.routing import LANES_CACHED_FOR
from spapi_inbox.kinds.listings.work import LISTING
from spapi_inbox.reconcile.worker import TIME_TO_FINISH
from spapi_inbox.runtime.clock import MINUTE
from spapi_inbox.runtime.errors import Problem
from spapi_inbox.store import schema
from spapi_inbox.store.holds import Held
from spapi_inbox.store.table import Key, Row, Write
from spapi_inbox.wiring.services import Services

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


def plan_removal(
    services: Services, seller_id: str, marketplaces: Iterable[str] | None = None
) -> Removal:
    scope = scope_of(services, seller_id, marketplaces)
    return Removal(
        seller_id,
        listings=sum(
            each.state is not None
            for lane in scope.lanes
            for id in (*lane.marketplace_ids, *lane.removed_marketplace_ids)
            if lane in scope.closing or id in scope.named
            for each in services.store.work.scan(LISTING, lane.id, id)
        ),
        holds=sum(1 for _ in _holds(services, scope)),
        subscriptions=sum(
            len(services.store.subscriptions.of_lane(lane.id)) for lane in scope.closing
        ),
    )


def remove_seller(
    services: Services, seller_id: str, marketplaces: Iterable[str] | None = None
) -> list[str]:
    """Returns what failed. A subscription that Amazon still has keeps its row, for the rerun."""
    scope = scope_of(services, seller_id, marketplaces)
    closed_at = services.clock.now()
    for lane in scope.closing:
        services.store.lanes.change(lane.id, status=Status.REMOVED, fault=None, fault_detail=None)
    for lane in scope.shrinking:
        services.store.lanes.remove_marketplaces(lane, scope.named, closed_at)
    failures = _unsubscribe(services, scope.closing)

    services.clock.sleep(LANES_CACHED_FOR)
    for number in range(MAX_PASSES):
        services.clock.sleep(SETTLE)
        _stop_if_added_again(services, scope)
        for lane in scope.closing:
            _close(services, lane)
        erased = sum(_erase_rows(services, scope, lane) for lane in scope.lanes)
        # The inbox's index holds every seller's entries, so only the first pass reads all of it.
        erased += _erase_notifications(services, scope, closed_at - CLOCK_SKEW if number else None)
        for prefix in _prefixes(scope):
            services.store.bodies.erase(prefix)
        if not erased:
            for lane in scope.shrinking:
                _erase_replaced_bodies(services, scope, lane)
            # Once more, for what a worker or a lagging index showed only since.
            return failures or _unsubscribe(services, scope.closing)
        if number == 0:
            # These lanes' workers go on. A job that began before its row was erased can still mark.
            jobs_end_at = services.clock.now() + TIME_TO_FINISH
            for lane in scope.shrinking:
                services.turns.wait_for_worker(lane.id, until=jobs_end_at)
    return [*failures, "Its notifications keep arriving, and the newest are kept as holds."]


def _stop_if_added_again(services: Services, scope: Scope) -> None:
    for lane in services.store.lanes.registered(scope.seller_id):
        if scope.whole_seller or scope.marketplace_ids.intersection(lane.marketplace_ids):
            raise Problem(
                f"Seller {scope.seller_id} was added again meanwhile, so erasure has stopped."
            )


def _unsubscribe(services: Services, lanes: Iterable[Lane]) -> list[str]:
    return [failure for lane in lanes for failure in unsubscribe_lane(services, lane)]


def _close(services: Services, lane: Lane) -> None:
    services.turns.remove(lane.id)
    services.store.secrets.delete_refresh_token(lane.id)
    services.store.notices.clear(lane.id)


def _erase_rows(services: Services, scope: Scope, lane: Lane) -> int:
    def read(partition: str) -> list[tuple[Key, str | None]]:
        return [
            (Key.of(row), row.get("body_object")) for row in services.store.table.query(partition)
        ]

    erased = 0
    for partitions in services.store.partitions(lane.id).values():
        parts = list(services.pool.map(read, partitions))
        going = [[key for key, _ in part if scope.covers_row(key)] for part in parts]
        if lane in scope.shrinking:
            # Objects go before the rows that name them. In older rows, equal bodies share one.
            objects = [(key, name) for part in parts for key, name in part if name]
            kept = {name for key, name in objects if not scope.covers_row(key)}
            for name in {name for _, name in objects} - kept:
                services.store.bodies.erase(name)
        erased += sum(services.pool.map(lambda keys: _delete(services, keys), going))
    return erased


def _erase_replaced_bodies(services: Services, scope: Scope, lane: Lane) -> None:
    """No row points at a replaced body any more, so only its text tells its marketplace."""
    staying = set(lane.marketplace_ids) - scope.named
    for folder in ("listings", "history"):
        prefix, after = f"{schema.SELLERS_PREFIX}{lane.id}/{folder}/", ""
        while names := services.store.bodies.names(prefix, after=after, most=1000):
            after = names[-1]
            for name in names:
                text = services.store.bodies.unpack({"body_object": name})
                if any(id in text for id in scope.named) and not any(id in text for id in staying):
                    services.store.bodies.erase(name)


def _prefixes(scope: Scope) -> list[str]:
    if scope.whole_seller:
        return [f"{top}{scope.seller_id}/" for top in (schema.SELLERS_PREFIX, schema.INBOX_PREFIX)]
    return [f"{schema.SELLERS_PREFIX}{lane.id}/" for lane in scope.closing]


def _erase_notifications(services: Services, scope: Scope, since: float | None) -> int:
    """The inbox's entries, the holds, and the events that wait to be published."""
    listed = (
        row for row in services.store.inbox.index(since) if row.get("seller_id") == scope.seller_id
    )
    rows = (
        row for row in services.store.table.follow(listed) if _covers_entry(services, scope, row)
    )
    objects = {Key.of(row): row.get("body_object") for row in rows}
    erased = _erase_unpublished(services, scope, objects) + _delete(services, objects)
    if not scope.whole_seller:
        for name in filter(None, objects.values()):
            services.store.bodies.erase(name)
    for held in _holds(services, scope):
        services.store.holds.delete(held.id)
        # A lane that goes on stays subscribed, so its holds never stop coming.
        erased += not scope.shrinking
    return erased


def _covers_entry(services: Services, scope: Scope, row: Row) -> bool:
    if scope.whole_seller:
        return True
    entry = services.store.inbox.entry(row)
    return scope.covers_notification(entry.notification, entry.work)


def _holds(services: Services, scope: Scope) -> Iterator[Held]:
    holds = services.store.holds.all(scope.seller_id)
    return (held for held in holds if scope.covers_notification(held.notification, ()))


def _erase_unpublished(services: Services, scope: Scope, entries: Collection[Key]) -> int:
    """One object holds a batch of many sellers' records. The others' are kept anew first."""

    def covered(record: dict[str, Any]) -> bool:
        if _seller_of(record) != scope.seller_id:
            return False
        if scope.whole_seller:
            return True
        key = Key(*(record["dynamodb"]["NewImage"][name]["S"] for name in Key._fields))
        return key in entries or scope.covers_row(key)

    erased = 0
    for name in list(services.store.unpublished.names()):
        records = services.store.unpublished.records(name)
        others = [record for record in records if not covered(record)]
        if len(others) < len(records):
            if others:
                services.store.unpublished.keep(others)
            services.store.unpublished.delete(name)
            erased += 1
    return erased


def _seller_of(record: dict[str, Any]) -> str | None:
    """An inbox row names its seller. Any other row has the lane in its key."""
    image = record["dynamodb"].get("NewImage", {})
    if "seller_id" in image:
        return str(image["seller_id"]["S"])
    partition: str = image.get(schema.PARTITION_KEY, {}).get("S", "")
    return partition.partition("#")[2].partition("/")[0] or None


def _delete(services: Services, keys: Iterable[Key]) -> int:
    return services.store.table.write_many(map(Write, keys))
