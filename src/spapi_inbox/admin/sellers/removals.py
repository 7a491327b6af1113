"""Starting a removal, and running it to its end: at once, or in slices in the background.

A removal's row is written before anything is stopped and deleted after everything is erased, so
no crash hides unfinished work. A run saves its progress there, and the next run goes on from it.
"""

import uuid
from collections.abc import Iterable
from dataclasses import replace
from math import inf
from typing import Any

from spapi_inbox.admin.failures import describe_failure
from spapi_inbox.admin.sellers import erasure
from spapi_inbox.admin.sellers.removal_scope import scope_of
from spapi_inbox.domain.removal import RemovalScope
from spapi_inbox.ingest.routing import LANES_CACHED_FOR
from spapi_inbox.runtime.clock import MINUTE
from spapi_inbox.runtime.errors import NotFound
from spapi_inbox.runtime.telemetry import log
from spapi_inbox.store.erasure import Eraser
from spapi_inbox.store.removals import PendingRemoval
from spapi_inbox.wiring.services import Services

MAX_PASSES = 6
CLOCK_SKEW = 15 * MINUTE  # between this machine and the functions that date the inbox
LEASE = 4 * MINUTE  # from the last save; longer than the wait for a lane's worker
SAVE_EVERY = 5
RETRY_AFTER = 15 * MINUTE  # a run that failed
KEEPS_ARRIVING = "Its notifications keep arriving, and the newest are kept as holds."
TAKEN_OVER = "Another run has taken this removal over, and goes on with it."


class _OutOfTime(Exception):
    pass


class _TakenOver(Exception):
    pass


def start_removal(
    services: Services, seller_id: str, marketplaces: Iterable[str] | None
) -> PendingRemoval:
    """Record the removal and stop the reads. A repeat keeps the progress made so far."""
    scope, now = scope_of(services, seller_id, marketplaces), services.clock.now()
    removals = services.store.removals
    ids = "" if scope.whole_seller else ",".join(sorted(scope.requested_ids))
    old = next((each for each in removals.all(seller_id) if each.marketplace_ids == ids), None)
    if old and old.stopped_at and erasure.is_stopped(scope):
        if old.error:
            removals.put(replace(old, leased_until=0), replacing=old)
        return old
    new = PendingRemoval(seller_id, ids, now, now, version=uuid.uuid4().hex)
    removals.put(new)
    erasure.stop(services, scope)
    stopped = replace(new, stopped_at=services.clock.now())
    removals.put(stopped, replacing=new)
    return stopped


def remove_seller(
    services: Services, seller_id: str, marketplaces: Iterable[str] | None = None
) -> list[str]:
    """Start a removal and finish it here. Returns what failed."""
    try:
        return _Run(services, start_removal(services, seller_id, marketplaces), inf).finish()
    except _TakenOver:
        return [TAKEN_OVER]


def continue_removals(services: Services, within: float) -> bool:
    """Work on the removals that no other run has. True if time ran out before the work did."""
    deadline = services.clock.now() + within
    # The one that has waited longest goes first, so that a large seller holds up no other.
    for removal in sorted(services.store.removals.all(), key=lambda each: each.progressed_at):
        if removal.leased_until > services.clock.now():
            continue
        try:
            _Run(services, removal, deadline).finish()
        except _OutOfTime:
            return True
        except _TakenOver:
            pass
        except Exception:  # Its row has the reason, and the other removals must still run.
            log.exception("Removal failed", extra={"seller_id": removal.seller_id})
    return False


class _Run:
    """One holder of a removal's lease."""

    def __init__(self, services: Services, removal: PendingRemoval, deadline: float) -> None:
        self._services = services
        self._clock = services.clock
        self._row = removal
        self._deadline = deadline
        self._positions = dict(removal.positions)
        # A run that crashed may have erased more than it saved.
        crashed = removal.leased_until > 0 and removal.error is None
        self._found_more = removal.found_more or crashed

    def finish(self) -> list[str]:
        """Returns what failed. A subscription that Amazon still has keeps its row for a rerun."""
        self._save(error=None)
        try:
            failures = self._erase(self._scope())
        except (_OutOfTime, _TakenOver):
            raise
        except (erasure.AddedAgain, NotFound):
            self._services.store.removals.delete(self._row)
            raise
        except Exception as error:
            self._found_more = True
            self._fail(describe_failure(error) or type(error).__name__)
            raise
        if failures:
            self._fail(" ".join(failures), erased=True, pass_number=1)
        else:
            self._services.store.removals.delete(self._row)
        return failures

    def _scope(self) -> RemovalScope:
        scope = scope_of(self._services, self._row.seller_id, self._row.marketplaces)
        if not self._row.stopped_at:
            erasure.stop(self._services, scope)
            self._save(stopped_at=self._clock.now())
        return scope

    def _erase(self, scope: RemovalScope) -> list[str]:
        """Passes over everything that the removal covers, until one finds nothing."""
        services, stopped_at = self._services, self._row.stopped_at
        eraser = Eraser(
            services.store, services.pool, self._positions, lambda n: self._advance(scope, n)
        )
        erasure.stop_if_added_again(services, scope)
        failures = erasure.unsubscribe(services, scope)
        self._clock.sleep(min(max(stopped_at + LANES_CACHED_FOR - self._clock.now(), 0), MINUTE))
        for number in range(self._row.pass_number, MAX_PASSES):
            # The inbox and the change log hold every seller's entries, so only the first pass
            # reads the whole of them.
            since = stopped_at - CLOCK_SKEW if number else None
            erasure.erase_once(services, scope, eraser, since)
            if not self._found_more:
                erasure.erase_leftovers(scope, eraser)
                self._positions.clear()
                # Unsubscribe again: a lagging index may have hidden a subscription the first time.
                return failures or erasure.unsubscribe(services, scope)
            if number == 0:
                erasure.wait_for_jobs(services, scope)
            self._found_more = False
            self._positions.clear()
            self._save(pass_number=number + 1)
        return [*failures, KEEPS_ARRIVING]

    def _advance(self, scope: RemovalScope, erased: int) -> None:
        """After each page: the only place where a run ends early."""
        erasure.stop_if_added_again(self._services, scope)
        self._found_more |= erased > 0
        now = self._clock.now()
        if now >= self._deadline:
            self._save(leased_until=0)
            raise _OutOfTime
        if now - self._row.progressed_at >= SAVE_EVERY:
            self._save()

    def _fail(self, error: str, **values: Any) -> None:
        self._save(error=error[:1000], leased_until=self._clock.now() + RETRY_AFTER, **values)

    def _save(self, **values: Any) -> None:
        now = self._clock.now()
        row = replace(
            self._row,
            version=uuid.uuid4().hex,
            progressed_at=now,
            leased_until=now + LEASE,
            positions=dict(self._positions),
            found_more=self._found_more,
        )
        row = replace(row, **values)
        if not self._services.store.removals.put(row, replacing=self._row):
            raise _TakenOver
        self._row = row
