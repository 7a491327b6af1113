"""FBA stock, as the engine sees it."""

from spapi_inbox.events import FlatInventory
from spapi_inbox.kinds.inventory import reads, sweeps
from spapi_inbox.kinds.inventory.changes import describe_change, flatten
from spapi_inbox.kinds.inventory.marks import marks_for
from spapi_inbox.kinds.inventory.work import FULL_SWEEP, RECENT_SWEEP, STOCK
from spapi_inbox.reconcile.kind import Kind

INVENTORY = Kind(
    record=STOCK,
    role="Amazon Fulfillment",
    log_field="skus",
    switched_by=("FBA_INVENTORY_AVAILABILITY_CHANGES",),
    marks=marks_for,
    read=reads.read,
    probe=reads.probe,
    flat=FlatInventory,
    flatten=flatten,
    describe=describe_change,
    sweeps=(FULL_SWEEP, RECENT_SWEEP),
    tasks={FULL_SWEEP: sweeps.full_step, RECENT_SWEEP: sweeps.recent_step},
    progress=sweeps.progress,
    late_after=sweeps.late_after,
)
