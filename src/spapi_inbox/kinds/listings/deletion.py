"""When a 404 may be believed. Amazon's are sometimes false, singly and for hours on end.

A listing is deleted by a second 404, and only with proof that Amazon is answering truly in that
marketplace or with an operator's word. The proof is a run of answers for witnesses: other listings
that we hold as present.
"""

import math
from dataclasses import dataclass, replace
from typing import Self

from spapi_inbox.domain.work import Work
from spapi_inbox.runtime.clock import DAY, MINUTE

SECOND_404_AFTER = 10 * MINUTE
PROOF_TAKES = 8 * MINUTE
PROOF_LASTS = 5 * MINUTE


@dataclass(frozen=True)
class MissingCheck:
    """The checkpoint of a marketplace's check of its missing listings."""

    marked_at: float = 0  # when a read last reported a missing listing
    probed_at: float = 0
    wave: bool = False  # more than `max_missing_listings` are missing in the lane

    witnesses_after: str | None = None  # the SKU after which witnesses are looked for
    answering_since: float | None = None  # witnesses have answered, without a break
    answered_at: float = 0
    denied: bool = False  # the last witnesses got a 404
    needs_sweep: bool = False  # witnesses got 404s, so sweeps may have missed changes meanwhile

    # Listings that went missing by `reread_before` are being marked, a page at a time.
    reread_before: float | None = None
    last_sku: str | None = None

    @classmethod
    def of(cls, work: Work | None) -> Self:
        return (work and work.progress(cls)) or cls()

    def witnessed(self, now: float) -> Self:
        unbroken = self.answering_since is not None and now - self.answered_at <= PROOF_LASTS
        since = self.answering_since if unbroken else now
        return replace(self, answering_since=since, answered_at=now, denied=False)

    def allows_deletion(self, now: float) -> bool:
        if self.wave or self.answering_since is None:
            return False
        long_enough = self.answered_at - self.answering_since >= PROOF_TAKES
        return long_enough and now - self.answered_at <= PROOF_LASTS


def next_search_at(missing_since: float, now: float) -> float:
    """When a missing listing is next searched for. It backs off, to times that keys share."""
    second_404_at = missing_since + SECOND_404_AFTER + 1
    if now < second_404_at:
        return math.ceil(second_404_at / 10) * 10
    return math.ceil((now + min(3 * (now - missing_since), DAY)) / (10 * MINUTE)) * 10 * MINUTE
