"""Which keys a notification asks us to read."""

from spapi_inbox.domain.lane import Lane
from spapi_inbox.domain.record import State
from spapi_inbox.domain.work import AnyWorkType, Cause, Mark, Work, WorkKey
from spapi_inbox.kinds.listings.api import PAGE_SIZE, PAGING_CEILING, ListingsApi
from spapi_inbox.kinds.listings.claims import claim_of
from spapi_inbox.kinds.listings.sweeps.checkpoint import Sweep
from spapi_inbox.kinds.listings.work import ASIN, FEED, FULL_SWEEP, LISTING
from spapi_inbox.notifications.parse import Notification
from spapi_inbox.notifications.types import Effect
from spapi_inbox.reconcile.context import LaneContext
from spapi_inbox.reconcile.kind import Completion
from spapi_inbox.store.work import WorkStore


def marks_for(
    notification: Notification, lanes: list[Lane], work: WorkStore, now: float
) -> list[Mark]:
    scope_is_known = bool(notification.marketplace_ids)

    def keys(type: AnyWorkType, names: tuple[str, ...]) -> list[WorkKey]:
        return [
            WorkKey(lane.id, type, marketplace_id, name)
            for lane in lanes
            for marketplace_id in lane.marketplace_ids
            if marketplace_id in notification.marketplace_ids or not scope_is_known
            for name in names
        ]

    claim = None
    match notification.effect:
        case Effect.READ_LISTING:
            claim = claim_of(notification, now)
            marked = keys(LISTING, notification.skus)
            if not scope_is_known and len(marked) > 1:
                marked = _where_known(work, marked)
            scope_is_known = scope_is_known or sum(len(lane.marketplace_ids) for lane in lanes) == 1
        case Effect.READ_ASIN:
            marked = keys(ASIN, notification.asins)
        case Effect.READ_FEED:
            marked = [WorkKey(lane.id, FEED, name=str(notification.reference)) for lane in lanes]
            scope_is_known = len(lanes) == 1
        case Effect.WAKE_SWEEP if notification.reference:
            sweeps = work.tickets(keys(FULL_SWEEP, ("",))).values()
            marked = [w.key for w in sweeps if Sweep.of(w).report_id == notification.reference]
        case _:
            marked = []
    return [Mark(key, Cause.NOTIFICATION, scope_is_known, claim) for key in marked]


def asin_step(context: LaneContext, ticket: Work) -> Completion:
    """Mark the seller's SKUs that offer an ASIN."""
    key, api = ticket.key, ListingsApi.of(context)
    skus: list[str] = []
    token = None
    for _ in range(PAGING_CEILING // PAGE_SIZE):
        page = api.search(
            key.marketplace_id, identifiers=key.name, identifiersType="ASIN", pageToken=token
        )
        skus += page.items
        if not (token := page.next_token):
            break
    marks = tuple(Mark(key._replace(type=LISTING, name=sku), Cause.NOTIFICATION) for sku in skus)
    return Completion(ticket, ticket.read(context.now()), marks=marks)


def _where_known(work: WorkStore, keys: list[WorkKey]) -> list[WorkKey]:
    """The marketplaces that have a SKU or are about to be asked. All, if none has it."""
    rows = work.tickets_of(LISTING, keys).values()
    known = {row.key for row in rows if row.state in (State.PRESENT, State.MISSING)}
    if not known:
        return keys
    known |= {row.key for row in rows if row.dirty}
    return [key for key in keys if key in known]
