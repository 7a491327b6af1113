"""The work that keeps offers: its quota, its keys, and what a work row remembers."""

from dataclasses import dataclass

from spapi_inbox.domain.quota import NO_CALL, Operation, Quota
from spapi_inbox.domain.record import RecordType, RecordWork
from spapi_inbox.domain.work import Work, WorkType
from spapi_inbox.runtime.clock import DAY, HOUR

CONDITIONS = ("new", "used", "collectible", "refurbished", "club")
QUIET_FOR = 12 * HOUR  # a record with no news is read again within this time
STALE_AFTER = DAY
UNOFFERED_FOR = 7 * DAY  # then the reads of a product on which we have no offer stop


@dataclass(frozen=True)
class OffersWork(RecordWork):
    as_of: float | None = None
    was_read: bool = False  # whether the copy is from a read, and not from a notification
    facts_digest: str | None = None  # unlike `digest`, it leaves out `as_of`
    ours: bool | None = None  # the last thing that Amazon said about who has the Buy Box
    offered_at: float | None = None  # when we last had reason to think that we have an offer
    next_read_at: float | None = None  # kept here because any mark replaces the timer


GET_OFFERS = Operation("getItemOffersBatch", rate=0.1, burst=1)
PRICING = Quota("pricing", GET_OFFERS, batch_size=20)
NOTIFIED = Quota("offers", NO_CALL, batch_size=20, fallback=PRICING)
OFFER_SET = RecordType("offers", OffersWork, NOTIFIED)
OFFERS_SWEEP = WorkType("offers-sweep", Work, PRICING)


def name_of(asin: str, condition: str) -> str:
    return f"{asin}:{condition}"


def product_of(name: str) -> tuple[str, str]:
    """The ASIN and the condition."""
    asin, _, condition = name.rpartition(":")
    return asin, condition


def condition_of(spelling: object) -> str | None:
    """Amazon writes `New` and `new` for offers, and `used_like_new` for a listing."""
    condition = str(spelling).lower().partition("_")[0]
    return condition if condition in CONDITIONS else None
