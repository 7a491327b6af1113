"""Whether an answer replaces our copy of an order, and what it leaves in the work row."""

from dataclasses import replace
from enum import Enum, auto

from spapi_inbox.domain.record import Item
from spapi_inbox.kinds.orders import claims, expiry, order
from spapi_inbox.kinds.orders.work import OrderWork
from spapi_inbox.reconcile import saving
from spapi_inbox.reconcile.context import LaneContext
from spapi_inbox.reconcile.kind import Completion
from spapi_inbox.runtime import shapes


class Answer(Enum):
    """How an answer compares with the copy."""

    SAME = auto()
    OLDER = auto()
    NEWER = auto()
    TIED = auto()  # it differs, but nothing shows which came first
    INCOMPLETE = auto()


def compare(work: OrderWork, item: Item) -> Answer:
    """Times are cut to the second, so progress through the order's life breaks a tie."""
    if order.digest(item) == work.digest:
        return Answer.SAME
    status, updated_at = order.status(item), order.updated_at(item)
    if updated_at < work.updated_at:
        return Answer.OLDER
    lost_total = work.has_total and not order.has_total(item) and status != order.CANCELLED
    if not (updated_at and status and order.items(item)) or lost_total:
        return Answer.INCOMPLETE
    ours = work.updated_at, order.stage(work.status), work.steps
    theirs = updated_at, order.stage(status), order.steps(item)
    return Answer.TIED if theirs == ours else Answer.NEWER if theirs > ours else Answer.OLDER


def showing(ticket: OrderWork, item: Item) -> OrderWork:
    """The ticket, with what the work row remembers of this answer."""
    return replace(
        ticket,
        doubted_digest=None,
        updated_at=order.updated_at(item),
        status=order.status(item),
        steps=order.steps(item),
        has_total=order.has_total(item),
        cancel_requested=any(map(order.cancel_requested, order.items(item))),
    )


def save(context: LaneContext, ticket: OrderWork, item: Item, sent_at: float) -> Completion:
    ticket = showing(ticket, item)
    skus = (shapes.at(entry, "product", "sellerSku") for entry in order.items(item))
    behind, next_at = claims.recheck(ticket, context.settings, sent_at)
    return saving.save(
        context,
        ticket,
        item,
        sent_at,
        digest=order.digest(item),
        placed_in=order.marketplace_id(item),
        found_by=(ticket.key.name, " ".join(map(str, filter(None, skus)))),
        group=expiry.group_of(context, ticket.updated_at),
        recheck=False,
        contradicted=behind,
        next_at=next_at,
    )


def keep(context: LaneContext, ticket: OrderWork, sent_at: float) -> Completion:
    ticket = replace(ticket, doubted_digest=None)
    behind, next_at = claims.recheck(ticket, context.settings, sent_at)
    return saving.keep(context, ticket, sent_at, contradicted=behind, next_at=next_at)
