"""The work that keeps orders, and what an order's work row remembers."""

from dataclasses import dataclass

from spapi_inbox.domain.quota import Quota
from spapi_inbox.domain.record import RecordType, RecordWork
from spapi_inbox.domain.work import Work, WorkType
from spapi_inbox.kinds.orders.api import GET


@dataclass(frozen=True)
class OrderWork(RecordWork):
    doubted_digest: str | None = None  # of an answer that waits for a second read to agree

    # From the copy, so that judging an answer or a filter need not fetch it.
    updated_at: float = 0
    status: str | None = None
    steps: int = 0
    has_total: bool = False
    cancel_requested: bool = False


READS = Quota("orders", GET)
ORDER = RecordType("order", OrderWork, READS, per_marketplace=False)
# One of each for a lane. The sweep waits in the reads' queues, but spends only search's quota.
SWEEP = WorkType("order-sweep", Work, READS, per_marketplace=False)
EXPIRY = WorkType("order-expiry", Work, READS, per_marketplace=False)
