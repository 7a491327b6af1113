"""Offers, as the engine sees them."""

from spapi_inbox.domain.quota import Quota
from spapi_inbox.events import FlatOffers
from spapi_inbox.kinds.offers import notified, reads
from spapi_inbox.kinds.offers.changes import describe_change
from spapi_inbox.kinds.offers.facts import flatten
from spapi_inbox.kinds.offers.sweep import sweep_progress, sweep_step
from spapi_inbox.kinds.offers.work import OFFER_SET, OFFERS_SWEEP, OffersWork
from spapi_inbox.reconcile.context import LaneContext
from spapi_inbox.reconcile.kind import Completion, Kind
from spapi_inbox.reconcile.reads import to_fallback


def _read(context: LaneContext, quota: Quota, tickets: list[OffersWork]) -> list[Completion]:
    """A notification goes first on either quota: it may have come while its key waited to call."""
    applied = notified.apply(context, tickets)
    rest = [ticket for ticket in tickets if ticket.key not in applied]
    others = reads.read(context, rest) if rest and quota.calls else map(to_fallback, rest)
    return [*applied.values(), *others]


OFFERS = Kind(
    record=OFFER_SET,
    role="Pricing",
    log_field="products",
    switched_by=(notified.TYPE,),
    marks=notified.marks_for,
    read=_read,
    probe=reads.probe,
    flat=FlatOffers,
    flatten=flatten,
    describe=describe_change,
    sweeps=(OFFERS_SWEEP,),
    tasks={OFFERS_SWEEP: sweep_step},
    progress=sweep_progress,
)
