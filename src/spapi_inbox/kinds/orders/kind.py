"""Orders, as the engine sees them."""

from spapi_inbox.events import FlatOrder
from spapi_inbox.kinds.orders import reads
from spapi_inbox.kinds.orders.claims import marks_for
from spapi_inbox.kinds.orders.expiry import expiry_step
from spapi_inbox.kinds.orders.flat import describe, flatten
from spapi_inbox.kinds.orders.sweep import late_after, progress, sweep_step
from spapi_inbox.kinds.orders.work import EXPIRY, ORDER, SWEEP
from spapi_inbox.reconcile.kind import Kind

ORDERS = Kind(
    record=ORDER,
    role="Inventory and Order Tracking",
    log_field="order_ids",
    switched_by=("ORDER_CHANGE",),
    marks=marks_for,
    read=reads.read,
    probe=reads.probe,
    flat=FlatOrder,
    flatten=flatten,
    describe=describe,
    sweeps=(SWEEP, EXPIRY),
    tasks={SWEEP: sweep_step, EXPIRY: expiry_step},
    progress=progress,
    late_after=late_after,
)
