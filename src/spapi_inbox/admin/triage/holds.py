"""Finding, releasing and dropping holds."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from itertools import islice
from typing import Annotated, Any, Self, TypedDict, Unpack

from spapi_inbox.admin.api_record import HIDDEN, VERBATIM, ApiRecord, Time, to_time
from spapi_inbox.admin.filters import AnyOf, matches, several
from spapi_inbox.admin.paging import Page, check_limit
from spapi_inbox.admin.triage.positions import cursor_at, position_of
from spapi_inbox.admin.triage.subjects import Subjects, trimmed
from spapi_inbox.ingest.accept import Ingest, Outcome
from spapi_inbox.reconcile.turns import Turns
from spapi_inbox.runtime.batching import chunks
from spapi_inbox.runtime.errors import NotFound
from spapi_inbox.store.holds import LISTS, Held, Holds
from spapi_inbox.store.timeline import Listed, Position

PAGE = 100
MAX_EXAMINED = 10_000  # for one page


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
    order_id: str | None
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
            order_id=notification.order_id,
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


class HoldFilters(TypedDict, total=False):
    seller_id: AnyOf
    cause: AnyOf
    sku: AnyOf
    order_id: AnyOf
    text: AnyOf  # anywhere in the notification's JSON, in any case


class _Wanted:
    def __init__(self, seller_id: AnyOf = None, cause: AnyOf = None, **subjects: AnyOf) -> None:
        self._sellers = trimmed("seller_id", seller_id)
        self._causes = trimmed("cause", cause)
        self._subjects = Subjects(**subjects)

    def may_match(self, listed: Listed) -> bool:
        return matches(self._sellers, listed.seller_id) and self._subjects.may_match(listed)

    def match(self, held: Held) -> bool:
        return (
            matches(self._sellers, held.seller_id)
            and matches(self._causes, held.hold.cause)
            and self._subjects.match(held.notification)
        )


class HeldNotifications:
    def __init__(self, holds: Holds, turns: Turns, new_ingest: Callable[[], Ingest]) -> None:
        self._holds = holds
        self._turns = turns
        self._new_ingest = new_ingest  # ingest caches lanes, so each release gets a new one

    def search(
        self,
        ids: AnyOf = None,
        *,
        limit: int | None = None,
        after: str | None = None,
        **filters: Unpack[HoldFilters],
    ) -> Iterator[HoldSummary]:
        """The holds that match, oldest first. An unknown id raises `NotFound`."""
        wanted = _Wanted(**filters)
        holds: Iterable[Held]
        if ids is None:
            start = position_of(after, "holds", LISTS)
            walk = self._walk(wanted, min(limit or PAGE, PAGE), start)
            holds = (held for _, held in walk if held)
        else:
            holds = filter(wanted.match, [self._get(id) for id in several(ids)])
        return map(HoldSummary.of, islice(holds, limit))

    def page(
        self, *, after: str | None = None, limit: int = PAGE, **filters: Unpack[HoldFilters]
    ) -> Page[HoldSummary]:
        """One page of `search`, at a bounded cost. It can be short, or empty, and have a `next`."""
        check_limit(limit)
        start = position_of(after, "holds", LISTS)
        walk = self._walk(_Wanted(**filters), min(limit + 1, PAGE), start)
        items: list[HoldSummary] = []
        last = None
        for looked, (listed, held) in enumerate(walk):
            if last and (len(items) == limit or looked == MAX_EXAMINED):
                return Page(tuple(items), cursor_at(last, "holds"))
            last = listed.position
            if held:
                items.append(HoldSummary.of(held))
        return Page(tuple(items), None)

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

    def _walk(
        self, wanted: _Wanted, page: int, after: Position | None = None
    ) -> Iterator[tuple[Listed, Held | None]]:
        """Each entry of the index, with its hold if that matches."""
        for batch in chunks(self._holds.oldest_first(page, after), page):
            holds = self._holds.get_many(each.key for each in batch if wanted.may_match(each))
            for listed in batch:
                held = holds.get(listed.key)
                yield listed, held if held and wanted.match(held) else None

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
