"""The kinds of record that a deployment keeps. A new kind is one more entry."""

from spapi_inbox.domain.work import Work, WorkType
from spapi_inbox.kinds.inventory.kind import INVENTORY
from spapi_inbox.kinds.listings.kind import LISTINGS
from spapi_inbox.kinds.offers.kind import OFFERS
from spapi_inbox.kinds.orders.kind import ORDERS
from spapi_inbox.reconcile.kind import AnyKind

KINDS: tuple[AnyKind, ...] = (LISTINGS, INVENTORY, ORDERS, OFFERS)

# The daily check of a lane's subscriptions belongs to no kind. It waits in the listings' queues.
AUDIT = WorkType("audit", Work, LISTINGS.record.quota)
