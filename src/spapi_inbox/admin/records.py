"""The records that `Inbox` returns for listings, sellers and sweeps."""

from dataclasses import dataclass, field
from datetime import datetime
from enum import StrEnum
from typing import Self

from spapi_inbox.admin.api_record import VERBATIM, ApiRecord, Time, optional_time, to_time
from spapi_inbox.admin.paging import Page
from spapi_inbox.admin.queries.found import Found
from spapi_inbox.domain.lane import Fault, Lane, Status, seller_of
from spapi_inbox.domain.marketplaces import MARKETPLACES
from spapi_inbox.domain.record import Item, State
from spapi_inbox.domain.sweeps import IDLE, SweepProgress
from spapi_inbox.domain.work import Work
from spapi_inbox.events import Issue
from spapi_inbox.reconcile.kind import AnyKind

QUEUED = "queued"  # a sweep's phase from being asked for until its first step


@dataclass(frozen=True)
class Listing(ApiRecord):
    """Our copy for one seller, marketplace and SKU, and how far it can be trusted."""

    seller_id: str
    marketplace_id: str
    sku: str
    state: State | None  # None, like `item`, only for dirty work that Amazon has never shown
    asin: str | None
    buyable: bool  # present, and Amazon's status has BUYABLE
    suppressed: bool
    dirty: bool  # marked since the last accepted read
    pending: bool  # a read is to come: it is dirty, or waits for a recheck or a retry
    failed: bool  # its retries are spent, and it is tried once a day
    last_error: str | None
    generation: int
    applied_generation: int
    revision: int  # the record's own: the same in its event, the change log and SQL
    read_at: Time | None
    changed_at: Time | None
    title: str | None
    image_url: str | None
    discoverable: bool
    price: str | None
    currency: str | None
    quantity: int | None
    issues: list[Issue]
    problem: str | None  # why it is not selling, in plain words
    problem_since: Time | None  # None if it began before our first read
    fba_fulfillable: int | None  # these four are None without FBA stock
    fba_inbound: int | None
    fba_reserved: int | None
    fba_unfulfillable: int | None
    item: Item | None = field(repr=False, metadata=VERBATIM)  # the last good copy, in any state

    @classmethod
    def of(cls, found: Found) -> Self:
        values = found.as_dict()
        values["issues"] = [Issue.model_construct(**issue) for issue in values["issues"]]
        for name in ("read_at", "changed_at", "problem_since"):
            values[name] = values[name] and datetime.fromisoformat(values[name])
        return cls(**values)


class ListingPage(Page[Listing]):
    @classmethod
    def of(cls, page: Page[Found]) -> Self:
        return cls(tuple(map(Listing.of, page.items)), page.next)

    @property
    def listings(self) -> tuple[Listing, ...]:
        return self.items

    @property
    def complete(self) -> bool:
        """False if more may match."""
        return self.next is None


class SellerStatus(StrEnum):
    ACTIVE = "active"
    PAUSED = "paused"  # by an operator
    FAILING = "failing"  # a fault keeps it from being read
    REMOVING = "removing"  # stopped, and not yet wholly erased

    @classmethod
    def of(cls, lane: Lane) -> "SellerStatus":
        if lane.status is Status.REMOVED:
            return cls.REMOVING
        if lane.status is Status.PAUSED:
            return cls.PAUSED
        all_closed = set(lane.marketplace_ids) <= set(lane.closed_marketplace_ids)
        return cls.FAILING if lane.fault or all_closed else cls.ACTIVE


@dataclass(frozen=True)
class Seller(ApiRecord):
    """A seller in one SP-API region. One that sells in two regions has two of these."""

    seller_id: str
    region: str
    marketplaces: tuple[str, ...]  # country codes
    marketplace_ids: tuple[str, ...]
    status: SellerStatus
    fault: Fault | None  # why reads have paused by themselves
    fault_detail: str | None  # what Amazon said, and the fix
    next_probe_at: Time | None
    added_at: Time
    closed_marketplaces: tuple[str, ...]  # those of `marketplaces` that Amazon refuses

    @classmethod
    def of(cls, lane: Lane) -> Self:
        return cls(
            seller_id=lane.seller_id,
            region=lane.region,
            marketplaces=tuple(MARKETPLACES[id].country for id in lane.marketplace_ids),
            marketplace_ids=lane.marketplace_ids,
            status=SellerStatus.of(lane),
            fault=lane.fault,
            fault_detail=lane.fault_detail,
            next_probe_at=optional_time(lane.resume_at if lane.fault else None),
            added_at=to_time(lane.added_at),
            closed_marketplaces=tuple(
                MARKETPLACES[id].country
                for id in lane.marketplace_ids
                if id in lane.closed_marketplace_ids
            ),
        )


@dataclass(frozen=True)
class SweepStatus(ApiRecord):
    """One marketplace's full or recent sweep. The counts are of the one running, else the last."""

    seller_id: str
    marketplace_id: str  # empty for a sweep of all the marketplaces of a region
    records: str  # what it sweeps, such as listings
    kind: str  # full or recent
    phase: str
    running: bool
    first_import: bool  # no full sweep of this marketplace has finished yet
    started_at: Time | None
    finished_at: Time | None  # of the last one that finished
    next_at: Time | None  # None while it is running
    checked: int  # Amazon's answers that were compared, some listings twice
    marked: int  # those to be read, because they are new or differ
    unannounced: int  # changes that no notification announced
    missed: int  # those of them that Amazon has a notification for
    error: str | None

    @classmethod
    def of(cls, kind: AnyKind, work: Work) -> Self:
        sweep, full = kind.progress(work), work.key.type is kind.sweeps[0]
        running = work.dirty or sweep.phase != IDLE
        if work.restart:
            sweep = SweepProgress(finished_at=sweep.finished_at)
        return cls(
            seller_id=seller_of(work.key.lane),
            marketplace_id=work.key.marketplace_id,
            records=kind.flat.plural,
            kind="full" if full else "recent",
            phase=QUEUED if running and sweep.phase == IDLE else str(sweep.phase),
            running=running,
            first_import=full and sweep.finished_at is None,
            started_at=optional_time(sweep.started_at),
            finished_at=optional_time(sweep.finished_at),
            next_at=None if running else optional_time(work.due_at),
            checked=sweep.checked,
            marked=sweep.marked,
            unannounced=sweep.unannounced,
            missed=sweep.missed,
            error=work.error or sweep.error,
        )
