"""Choosing and releasing holds."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from spapi_inbox.admin.filters import AnyOf, matches, several
from spapi_inbox.ingest.accept import Ingest, Outcome
from spapi_inbox.runtime.clock import iso
from spapi_inbox.runtime.errors import Problem
from spapi_inbox.store.holds import Held
from spapi_inbox.wiring.services import Services


@dataclass(frozen=True)
class Release:
    id: str
    outcome: Outcome
    reason: str | None  # why it is still held


def select(
    services: Services,
    ids: Sequence[str] = (),
    seller_id: AnyOf = None,
    cause: AnyOf = None,
) -> Iterator[Held]:
    """The holds with these ids, or else all, that match the seller and the cause."""
    sellers = several(seller_id)
    holds: Iterable[Held] = services.store.holds.all(sellers[0] if len(sellers) == 1 else None)
    if ids:
        holds = [find(services, id) for id in dict.fromkeys(ids)]
    for held in holds:
        if matches(seller_id, held.seller_id) and matches(cause, held.hold.cause):
            yield held


def find(services: Services, id: str) -> Held:
    held = services.store.holds.get(id)
    if held is None:
        raise Problem(f"There is no hold {id}. It may have been released or dropped already.")
    return held


def release(services: Services, ids: Iterable[str]) -> Iterator[Release]:
    """Put holds through ingest again. One that has gone in the meantime is skipped.

    A hold is deleted only after ingest has committed, so a release that is interrupted can be run
    again: it finds a duplicate, which marks nothing.
    """
    ingest = Ingest(services)
    for held in filter(None, map(services.store.holds.get, ids)):
        receipt = ingest.accept(held.notification)
        if receipt.hold is None:
            services.store.holds.delete(held.id)
        elif receipt.hold != held.hold:
            services.store.holds.restate(held.id, receipt.hold)
        for lane in sorted(receipt.lanes_to_wake):
            services.turns.wake(lane)
        yield Release(held.id, receipt.outcome, receipt.hold.reason if receipt.hold else None)


def describe(held: Held) -> dict[str, Any]:
    notification = held.notification
    return {
        "id": held.id,
        "held_at": iso(held.held_at),
        "type": notification.type,
        "notification_id": notification.id,
        "channel": notification.channel,
        "application_id": notification.application_id,
        "subscription_id": notification.subscription_id,
        "seller_id": held.seller_id,
        "skus": notification.skus,
        "marketplace_ids": notification.marketplace_ids,
        "cause": held.hold.cause,
        "reason": held.hold.reason,
    }
