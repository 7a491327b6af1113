"""The first load and the backstop: search a page, and save its orders without reading them."""

from dataclasses import replace

from spapi_inbox.amazon.errors import CallFailed
from spapi_inbox.domain.marketplaces import MARKETPLACES
from spapi_inbox.domain.record import Item
from spapi_inbox.domain.sweeps import IDLE, SweepProgress, one_step_progress
from spapi_inbox.domain.work import AnyWorkType, Cause, Mark, Work, WorkKey
from spapi_inbox.kinds.orders import api, claims, order
from spapi_inbox.kinds.orders.saving import Answer, compare, save, showing
from spapi_inbox.kinds.orders.sweep_plan import FRESH, PACES, Plan
from spapi_inbox.kinds.orders.work import ORDER, SWEEP, OrderWork
from spapi_inbox.notifications.parse import MAX_ID_BYTES
from spapi_inbox.reconcile.context import LaneContext
from spapi_inbox.reconcile.kind import Completion
from spapi_inbox.runtime.clock import DAY, MINUTE
from spapi_inbox.settings import Settings

RESERVED_CALLS = 4  # of search's burst, which only the fresh pass may use
SAVE_ATTEMPTS = 3
LATE_AFTER = 45 * MINUTE
CLOCK_SKEW = 1  # seconds between the machine that marks and this one
_PENDING_READ = (
    *("applied_generation", "queue", "due_at", "dirty_since"),
    *("notified_at", "restart", "claims"),
)


def sweep_step(context: LaneContext, ticket: Work) -> Completion:
    sent_at = context.now()
    plan = _plan(context, ticket)
    marks: list[Mark] = []
    if name := _next_pass(context, plan):
        window = plan.window(name, sent_at)
        try:
            page = api.search(context.client, window.after, window.before, window.token)
        except CallFailed as failure:
            if not (window.token and failure.status == 400):
                raise
            plan = plan.after_refused_token(name)
        else:
            marks = _save_page(context, plan, page.orders, sent_at)
            plan = plan.after_page(name, window, len(page.orders), page.next_token)
    now = context.now()
    due_at = now if _next_pass(context, plan) else plan.due_at(FRESH)
    outcome = ticket.read(now).with_progress(plan).again(due_at)
    return Completion(ticket, outcome, marks=tuple(marks))


def progress(work: Work) -> SweepProgress:
    """Once the first load is done, a sweep is as recent as the end of its last fresh window."""
    if work.key.type is not SWEEP:
        return one_step_progress(work)
    if (plan := work.progress(Plan)) is None:
        return SweepProgress()
    return SweepProgress(
        phase=IDLE if plan.loaded else "search",
        started_at=plan.load_until,
        finished_at=plan.covered[FRESH] if plan.loaded_once else None,
        checked=plan.found,
    )


def late_after(sweep: AnyWorkType, settings: Settings) -> float | None:
    return LATE_AFTER if sweep is SWEEP else None


def _plan(context: LaneContext, ticket: Work) -> Plan:
    """The checkpoint. A new marketplace, or an operator's request, starts the first load again."""
    asked_at, settings = ticket.dirty_since or context.now(), context.settings
    plan = ticket.progress(Plan) or Plan.starting(asked_at)
    # A marketplace can be erased and added again between two steps.
    since = {
        id: max(plan.kept_since.get(id, asked_at), context.lane.added_again_at(id))
        for id in context.lane.marketplace_ids
    }
    if since.items() - plan.kept_since.items() or (ticket.restart and plan.loaded):
        days = min(settings.order_first_load_days, settings.order_retention_days)
        plan = plan.loading(asked_at - days * DAY)
    return replace(plan, kept_since=since)


def _next_pass(context: LaneContext, plan: Plan) -> str | None:
    has_spare = context.client.pacer.tokens(api.SEARCH) >= RESERVED_CALLS + 1
    names = PACES if has_spare else [FRESH]
    return next((name for name in names if plan.due_at(name) <= context.now()), None)


def _save_page(context: LaneContext, plan: Plan, orders: list[Item], sent_at: float) -> list[Mark]:
    """Returns marks for the orders that a single read must settle."""
    lane, marks = context.lane, []
    unsaved = {
        WorkKey(lane.id, ORDER, name=item["orderId"]): item
        for item in sorted(orders, key=order.updated_at)
        if _is_ours(plan, item)
    }

    def mark(key: WorkKey, item: Item) -> Mark:
        return Mark(key, Cause.SWEEP if _is_news(plan, item) else Cause.IMPORT)

    for _ in range(SAVE_ATTEMPTS):
        tickets = context.store.work.tickets_or_blanks(lane, ORDER, unsaved)
        completions = []
        for key, item in unsaved.items():
            answer = compare(ticket := tickets[key], item)
            if answer in (Answer.TIED, Answer.INCOMPLETE):
                marks.append(mark(key, item))
            elif answer is Answer.NEWER or (answer is Answer.SAME and ticket.dirty):
                ticket = replace(ticket, importing=not _is_news(plan, item))
                completions.append(_saved(context, ticket, item, sent_at))
        accepted, _ = context.complete(completions)
        superseded = (c.ticket.key for c, ok in zip(completions, accepted, strict=True) if not ok)
        if not (unsaved := {key: unsaved[key] for key in superseded}):
            break
    return marks + [mark(key, item) for key, item in unsaved.items()]


def _saved(context: LaneContext, ticket: OrderWork, item: Item, sent_at: float) -> Completion:
    """The ticket was taken after the request, so a read that is pending may have to stay so."""
    completion = save(context, ticket, item, sent_at)
    notified_since = (ticket.notified_at or 0) > sent_at - CLOCK_SKEW
    behind = claims.is_behind(showing(ticket, item))
    if not (ticket.dirty and (ticket.restart or notified_since or behind)):
        return completion
    pending = {name: getattr(ticket, name) for name in _PENDING_READ}
    return replace(completion, outcome=replace(completion.outcome, **pending))


def _is_ours(plan: Plan, item: Item) -> bool:
    """Search covers marketplaces that are not registered, and channels that are not Amazon's."""
    id, marketplace_id = item.get("orderId"), order.marketplace_id(item)
    usable = isinstance(id, str) and id.isprintable() and 0 < len(id.encode()) <= MAX_ID_BYTES
    return usable and (marketplace_id in plan.kept_since or marketplace_id not in MARKETPLACES)


def _is_news(plan: Plan, item: Item) -> bool:
    since = plan.kept_since.get(order.marketplace_id(item)) or min(plan.kept_since.values())
    return order.updated_at(item) >= int(since)
