"""How a lane pauses itself when no call can work, and resumes when one does."""

from spapi_inbox.amazon.errors import LaneFault, Outage
from spapi_inbox.domain.lane import Fault
from spapi_inbox.domain.sweeps import sweep_marks
from spapi_inbox.reconcile.context import LaneContext
from spapi_inbox.runtime.telemetry import log

FAILED_PROBES_FOR_AN_OUTAGE = 3
OUTAGE = Outage("Amazon is not answering. The lane resumes when it does.")


class Faults:
    """A pause backs off on every quota. The first call after the backoff tests for recovery."""

    def __init__(self, context: LaneContext) -> None:
        self._context = context
        self._client = context.client
        self._latest: LaneFault | None = None
        lane = context.lane
        self._saved = {
            "pace": lane.pace,
            "fault": lane.fault,
            "fault_detail": lane.fault_detail,
            "resume_at": lane.resume_at,
        }

    def log_in(self) -> bool:
        """Get the access token before any job needs it, so that calls don't bunch up behind it."""
        try:
            self._client.login.token()
        except LaneFault as fault:
            self.pause(fault)
            return False
        return True

    def pause(self, fault: LaneFault) -> None:
        log.warning("Lane paused", extra={"fault": fault.fault, "reason": str(fault)})
        self._latest = fault
        self._client.answered = False
        for quota in self._context.quotas:
            self._client.pacer.back_off(quota.operation)

    def save(self) -> None:
        """Leave the pace and any fault on the lane, for the next worker and for the operator."""
        context, pacer = self._context, self._client.pacer
        lane, quotas = context.lane, context.quotas
        state = self._saved | {"pace": pacer.to_json()}
        outage = (
            max(pacer.failures(q.last_resort.operation) for q in quotas)
            >= FAILED_PROBES_FOR_AN_OUTAGE
        )
        if self._client.answered:
            if state["fault"] not in (None, Fault.OUTAGE):
                # While the seller was locked out, Amazon may have sent nothing.
                context.store.work.mark(
                    lane, sweep_marks(lane, *(kind.sweeps[0] for kind in context.kinds))
                )
            state |= {"fault": None, "fault_detail": None, "resume_at": 0}
        elif (fault := self._latest or (OUTAGE if outage and not state["fault"] else None)) and (
            # An outage does not show that Amazon has stopped refusing the lane.
            fault.fault is not Fault.OUTAGE or state["fault"] in (None, Fault.OUTAGE)
        ):
            state |= {"fault": fault.fault, "fault_detail": str(fault)}
        if state["fault"]:
            state["resume_at"] = min(pacer.ready_at(quota.operation) for quota in quotas)
        if state == self._saved:
            return
        if state["fault"]:  # an operator may have fixed it since our last call
            context.store.lanes.change_unless_retried(lane, **state)
        else:
            context.store.lanes.change(lane.id, **state)
        self._saved = state
