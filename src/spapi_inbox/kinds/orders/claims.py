"""What ORDER_CHANGE says that a read will show, and when to read again if it doesn't."""

import re

from spapi_inbox.domain.lane import Lane
from spapi_inbox.domain.work import Cause, Claim, Mark, WorkKey
from spapi_inbox.kinds.orders import order
from spapi_inbox.kinds.orders.work import ORDER, OrderWork
from spapi_inbox.notifications.parse import Notification
from spapi_inbox.runtime import shapes
from spapi_inbox.runtime.clock import MINUTE, parse_time
from spapi_inbox.settings import Settings
from spapi_inbox.store.work import WorkStore

QUICK_RECHECK = 20  # seconds
DATED_EARLIER_FOR = 4 * MINUTE
TIME_PRECISION = 2  # seconds; the API cuts its times to the second, and notifications don't
_REQUESTED = "_requested"  # ends the subject of a claim that the buyer has asked to cancel


def marks_for(
    notification: Notification, lanes: list[Lane], work: WorkStore, now: float
) -> list[Mark]:
    if notification.type != "ORDER_CHANGE" or not notification.order_id:
        return []
    keys = (WorkKey(lane.id, ORDER, name=notification.order_id) for lane in lanes)
    return [Mark(key, Cause.NOTIFICATION, claim=_claim(notification)) for key in keys]


def recheck(work: OrderWork, settings: Settings, sent_at: float) -> tuple[bool, float | None]:
    """Whether the copy needs the usual rechecks, and the time of a quick one before them.

    Only a copy that is behind a notification is read again. One that is just dated earlier is soon
    left to the sweep: Amazon does not promise that the two times agree.
    """
    age = sent_at - (work.notified_at or 0)
    lacking = any(_lacks(work, claim) for claim in work.claims)
    if not (settings.recheck_after_seconds and is_behind(work)):
        return False, None
    quick = sent_at + QUICK_RECHECK if age < QUICK_RECHECK else None
    return lacking or age < DATED_EARLIER_FOR, quick


def is_behind(work: OrderWork) -> bool:
    return any(
        _lacks(work, claim) or claim.at > work.updated_at + TIME_PRECISION for claim in work.claims
    )


def _lacks(work: OrderWork, claim: Claim) -> bool:
    if not work.updated_at:
        return True  # there is no copy
    if claim.at and work.updated_at > claim.at:
        return False  # the copy is of a later change
    stage = order.stage(work.status)
    is_open = stage < order.stage(order.SHIPPED)
    unseen_request = claim.subject.endswith(_REQUESTED) and is_open and not work.cancel_requested
    return unseen_request or stage < order.stage(claim.value)


def _claim(notification: Notification) -> Claim:
    """Its time is 0 if Amazon gave none. So each status is a subject: none may replace another."""
    payload = notification.document["payload"]
    change = payload.get("orderChangeNotification", payload)
    status = _in_api_spelling(shapes.at(change, "summary", "orderStatus"))
    items = shapes.objects(shapes.at(change, "summary", "orderItems"))
    requested = any(item.get("isBuyerRequestedCancel") in (True, "true") for item in items)
    changed_at = parse_time(shapes.at(change, "orderChangeTrigger", "timeOfOrderChange"))
    subject = f"stage{order.stage(status)}{_REQUESTED if requested else ''}"
    return Claim(subject, changed_at or 0, status)


def _in_api_spelling(status: object) -> str:
    """`PartiallyShipped` is PARTIALLY_SHIPPED. Empty if the API has no such status."""
    name = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", str(status)).upper().replace("CANCELED", "CANCELLED")
    return name if name in order.STAGES else ""
