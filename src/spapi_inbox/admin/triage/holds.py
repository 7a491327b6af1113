"""Finding, releasing and dropping holds."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from itertools import islice
from typing import Annotated, Any, Self

from spapi_inbox.admin.api_record import HIDDEN, VERBATIM, ApiRecord, Time, to_time
from spapi_inbox.admin.filters import AnyOf, matches, several
from spapi_inbox.ingest.accept import Ingest, Outcome
from spapi_inbox.reconcile.turns import Turns
from spapi_inbox.runtime.errors import NotFound
from spapi_inbox.store.holds import Held, Holds

PAGE = 100


@dataclass(frozen=True)
class HoldSummary(ApiRecord):
    id: str
    held_at: Time
    type: str
    notification_id: str
    channel: str
    application_id: str | None
    subscription_id: str | None
    seller_id: str | None
    skus: tuple[str, ...]
    marketplace_ids: tuple[str, ...]
    cause: str
    reason: str
    releasable: Annotated[bool, HIDDEN]  # false for a type that is always held

    @classmethod
    def of(cls, held: Held) -> "HoldSummary":
        notification = held.notification
        return HoldSummary(
            id=held.id,
            held_at=to_time(held.held_at),
            type=notification.type,
            notification_id=notification.id,
            channel=notification.channel,
            application_id=notification.application_id,
            subscription_id=notification.subscription_id,
            seller_id=held.seller_id,
            skus=notification.skus,
            marketplace_ids=notification.marketplace_ids,
            cause=held.hold.cause,
            reason=held.hold.reason,
            releasable=notification.effect != "hold",
        )


@dataclass(frozen=True)
class HoldDetail(HoldSummary):
    payload: Any = field(repr=False, metadata=VERBATIM)

    @classmethod
    def of(cls, held: Held) -> Self:
        return cls(**vars(HoldSummary.of(held)), payload=held.notification.document["payload"])


@dataclass(frozen=True)
class Released(ApiRecord):
    id: str
    outcome: Outcome
    reason: str | None  # why it is still held


@dataclass(frozen=True)
class Dropped(ApiRecord):
    id: str
    reason: None = None  # every action's result has this field, but a drop can't be refused


class HeldNotifications:
    def __init__(self, holds: Holds, turns: Turns, new_ingest: Callable[[], Ingest]) -> None:
        self._holds = holds
        self._turns = turns
        self._new_ingest = new_ingest  # ingest caches lanes, so each release gets a new one

    def search(
        self,
        ids: AnyOf = None,
        *,
        seller_id: AnyOf = None,
        cause: AnyOf = None,
        limit: int | None = None,
    ) -> Iterator[HoldSummary]:
        """The holds that match, oldest first. An unknown id raises `NotFound`."""
        holds: Iterable[Held]
        if ids is None:
            sellers = several(seller_id)
            holds = self._holds.all(sellers[0] if len(sellers) == 1 else None, limit or PAGE)
        else:
            holds = [self._get(id) for id in several(ids)]
        matching = (
            HoldSummary.of(held)
            for held in holds
            if matches(seller_id, held.seller_id) and matches(cause, held.hold.cause)
        )
        return islice(matching, limit)

    def find(self, id: str) -> HoldDetail:
        return HoldDetail.of(self._get(id))

    def release(self, ids: str | Iterable[str]) -> list[Released]:
        """Put holds through ingest again. One that has gone in the meantime is left out.

        A hold is deleted only after ingest has committed, so a release that is interrupted can be
        run again: it finds a duplicate, which marks nothing.
        """
        ingest = self._new_ingest()
        holds = filter(None, map(self._holds.get, _each(ids)))
        return [self._release(ingest, held) for held in holds]

    def drop(self, ids: str | Iterable[str]) -> list[Dropped]:
        """Delete holds for good, without processing them."""
        dropped = []
        for id in _each(ids):
            self._holds.delete(id)
            dropped.append(Dropped(id))
        return dropped

    def _get(self, id: str) -> Held:
        held = self._holds.get(id)
        if held is None:
            raise NotFound(f"There is no hold {id}. It may have been released or dropped already.")
        return held

    def _release(self, ingest: Ingest, held: Held) -> Released:
        receipt = ingest.accept(held.notification)
        if receipt.hold is None:
            self._holds.delete(held.id)
        elif receipt.hold != held.hold:
            self._holds.restate(held.id, receipt.hold)
        self._turns.wake_runnable(receipt.marked_lanes)
        return Released(held.id, receipt.outcome, receipt.hold.reason if receipt.hold else None)


def _each(ids: str | Iterable[str]) -> Iterable[str]:
    return [ids] if isinstance(ids, str) else ids
