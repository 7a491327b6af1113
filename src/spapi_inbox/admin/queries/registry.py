"""Each kind's declaration. A kind without one gets the filters and columns that all kinds have."""

from spapi_inbox.admin.listings.selection import LISTING_QUERIES
from spapi_inbox.admin.offers import OFFER_QUERIES
from spapi_inbox.admin.orders import ORDER_QUERIES
from spapi_inbox.admin.queries.inventory import INVENTORY_QUERIES
from spapi_inbox.admin.queries.spec import QuerySpec
from spapi_inbox.reconcile.kind import AnyKind

SPECS = (LISTING_QUERIES, INVENTORY_QUERIES, ORDER_QUERIES, OFFER_QUERIES)


def spec_of(kind: AnyKind) -> QuerySpec:
    declared = (spec for spec in SPECS if spec.kind.record == kind.record)
    return next(declared, None) or QuerySpec(kind=kind)
