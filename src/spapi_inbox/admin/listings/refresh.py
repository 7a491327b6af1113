"""Reads that an operator asks for. They only mark: the reconciler stays the one writer."""

import heapq
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import groupby
from typing import cast

from spapi_inbox.admin.filters import AnyOf
from spapi_inbox.admin.listings.selection import Filters
from spapi_inbox.admin.queries.found import Tally
from spapi_inbox.admin.queries.selection import Selection
from spapi_inbox.domain.lane import Lane, Status, seller_of
from spapi_inbox.domain.record import State
from spapi_inbox.domain.work import Cause, Mark, WorkKey
from spapi_inbox.kinds.listings.work import ListingWork
from spapi_inbox.reconcile.turns import Turns
from spapi_inbox.reconcile.worker import CHECK_EVERY
from spapi_inbox.runtime.batching import chunks
from spapi_inbox.runtime.clock import Clock
from spapi_inbox.runtime.errors import BadInput
from spapi_inbox.store.lanes import Lanes

MARKS_PER_WAKE = 500


@dataclass(frozen=True)
class MissingCount:
    count: int
    counted_at: datetime  # as `missing_before`, it confirms only the listings that were counted


class Refresher:
    def __init__(
        self, select: Callable[[Filters], Selection], lanes: Lanes, turns: Turns, clock: Clock
    ) -> None:
        self._select = select
        self._lanes = lanes
        self._turns = turns
        self._clock = clock

    def count(self, filters: Filters) -> int:
        """How many keys `refresh` would mark."""
        return sum(1 for _ in self._keys(filters))

    def refresh(self, filters: Filters) -> int:
        """Have the matching listings read ahead of any sweep. Returns how many were marked."""
        return self._mark_all(self._keys(filters))

    def refresh_part(self, selection: Selection, after: str | None) -> Tally:
        """A bounded part of a refresh, for records of any kind."""
        _refuse_blank_search(selection)
        part = selection.keys_part(after)
        unknown = _unknown_keys(selection) if after is None else []
        return Tally(self._mark_all(sorted([*part.items, *unknown])), part.next)

    def _mark_all(self, sorted_keys: Iterable[WorkKey]) -> int:
        marked = 0
        for lane_id, keys in groupby(sorted_keys, key=lambda key: key.lane):
            lane = self._lanes.get(lane_id)
            if lane and lane.status is not Status.REMOVED:
                marked += self._mark(lane, keys)
        return marked

    def count_missing(self, seller_id: AnyOf) -> MissingCount:
        now = datetime.fromtimestamp(self._clock.now(), UTC)
        return MissingCount(self.count({"seller_id": seller_id, "state": State.MISSING}), now)

    def confirm_deleted(self, seller_id: AnyOf, missing_before: datetime | None) -> int:
        """Let a wave of missing listings be deleted. Each still needs a second 404 from Amazon."""
        moment = missing_before.timestamp() if missing_before else self._clock.now()
        selection = self._select({"seller_id": seller_id, "state": State.MISSING})
        marked = 0
        missing = cast(Iterable[ListingWork], selection.works())
        for lane_id, works in groupby(missing, key=lambda work: work.key.lane):
            lane = selection.lanes[lane_id]
            confirmed_at = max(moment, lane.deletions_confirmed_at)
            self._lanes.change(lane.id, deletions_confirmed_at=confirmed_at)
            self._clock.sleep(CHECK_EVERY)  # A running worker must re-read the lane first.
            keys = (work.key for work in works if (work.missing_since or 0) <= confirmed_at)
            marked += self._mark(lane, keys)
        return marked

    def _keys(self, filters: Filters) -> Iterable[WorkKey]:
        selection = self._select(filters)
        _refuse_blank_search(selection)
        unknown = _unknown_keys(selection)
        return heapq.merge((work.key for work in selection.works()), unknown)

    def _mark(self, lane: Lane, keys: Iterable[WorkKey]) -> int:
        marked = 0
        for chunk in chunks(keys, MARKS_PER_WAKE):
            self._turns.mark_and_wake(lane, [Mark(key, Cause.OPERATOR) for key in chunk])
            marked += len(chunk)
        return marked


def _refuse_blank_search(selection: Selection) -> None:
    """It matches every record, which is rarely meant and spends the seller's quota."""
    if "" in selection.wanted.get("search", ()):
        raise BadInput("The search is blank. Give some text, or leave it out to refresh them all.")


def _unknown_keys(selection: Selection) -> list[WorkKey]:
    """A name that we have no record of gets a key in each of its seller's marketplaces."""
    spec, wanted = selection.spec, selection.wanted
    names = wanted.get(spec.key_filter)
    if not names or not wanted.keys() <= {spec.key_filter, "seller_id", "marketplace"}:
        return []
    known = {work.key.name for work in selection.works()}
    unknown = {name for name in names if known.isdisjoint(spec.names(name))}
    if unknown and len(set(map(seller_of, selection.lanes))) > 1:
        raise BadInput(
            f"No seller has a {spec.kind.record} {min(unknown)!r}. "
            "Name the seller to ask Amazon for it."
        )
    return selection.keys_of(unknown)
