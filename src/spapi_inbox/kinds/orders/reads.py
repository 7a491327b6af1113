"""Reading one order."""

from dataclasses import replace

from spapi_inbox.amazon.errors import CallFailed, NoUsableAnswer
from spapi_inbox.domain.quota import Quota
from spapi_inbox.kinds.orders import api, order
from spapi_inbox.kinds.orders.claims import QUICK_RECHECK
from spapi_inbox.kinds.orders.saving import Answer, compare, keep, save
from spapi_inbox.kinds.orders.work import OrderWork
from spapi_inbox.reconcile.context import LaneContext
from spapi_inbox.reconcile.kind import Completion

PROBE_ID = "000-0000000-0000000"


def read(context: LaneContext, quota: Quota, tickets: list[OrderWork]) -> list[Completion]:
    return [_read(context, ticket) for ticket in tickets]


def probe(context: LaneContext, marketplace_id: str) -> None:
    """Ask for an order that nobody has. Amazon may call its id invalid, which is an answer too."""
    try:
        api.get(context.client, PROBE_ID)
    except CallFailed as failure:
        if failure.status != 400:
            raise


def _read(context: LaneContext, ticket: OrderWork) -> Completion:
    sent_at = context.now()
    item = api.get(context.client, ticket.key.name)
    # Amazon deletes no order, so a 404 leaves the copy. A new order may not be showing yet.
    if item is None or (answer := compare(ticket, item)) is Answer.OLDER:
        return keep(context, ticket, sent_at)
    if ticket.status and not order.status(item):
        raise NoUsableAnswer("getOrder answered without the order's status")
    if answer is Answer.INCOMPLETE and ticket.doubted_digest != (digest := order.digest(item)):
        # The key stays dirty: the copy is known to be out of date.
        doubted = replace(ticket, doubted_digest=digest, revision=ticket.revision + 1)
        return Completion(ticket, doubted.again(sent_at + QUICK_RECHECK), "doubted")
    return save(context, ticket, item, sent_at)
