"""How a lane pauses itself when no call can work, and resumes when one does."""

from spapi_inbox.amazon.errors import LaneFault
from spapi_inbox.amazon.listings import GET, SEARCH
from spapi_inbox.lane import Fault
from spapi_inbox.reconcile.context import LaneContext
from spapi_inbox.sweep import sweep_marks
from spapi_inbox.telemetry import log
from spapi_inbox.work import Kind

FAILED_PROBES_FOR_AN_OUTAGE = 3
OUTAGE = LaneFault(Fault.OUTAGE, "Amazon is not answering. The lane resumes when it does.")


class Faults:
    """A pause is both quotas resting, for longer each time. The next call after it is the probe."""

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

    def logged_in(self) -> bool:
        """Get the access token before any job needs it, so that calls don't bunch up behind it."""
        try:
            self._client.login.token()
        except LaneFault as fault:
            self.note(fault)
            return False
        return True

    def note(self, fault: LaneFault) -> None:
        log.warning("Lane paused", extra={"fault": fault.fault, "reason": str(fault)})
        self._latest = fault
        self._client.answered = False
        self._client.pacer.rest(SEARCH)
        self._client.pacer.rest(GET)

    def save(self) -> None:
        """Leave the pace and any fault on the lane, for the next worker and for the operator."""
        services, lane, pacer = self._context.services, self._context.lane, self._client.pacer
        state = self._saved | {"pace": pacer.remember()}
        outage = pacer.failures(GET) >= FAILED_PROBES_FOR_AN_OUTAGE
        if self._client.answered:
            if state["fault"] not in (None, Fault.OUTAGE):
                # While the seller was locked out, Amazon may have sent nothing.
                services.mark(lane, sweep_marks(lane, Kind.FULL_SWEEP))
            state |= {"fault": None, "fault_detail": None, "resume_at": 0}
        elif fault := self._latest or (OUTAGE if outage and not state["fault"] else None):
            state |= {"fault": fault.fault, "fault_detail": str(fault)}
        if state["fault"]:
            state["resume_at"] = min(pacer.ready_at(SEARCH), pacer.ready_at(GET))
        if state == self._saved:
            return
        if state["fault"]:  # an operator may have cured it since our last call
            services.lanes.change_unless_retried(lane, **state)
        else:
            services.lanes.change(lane.id, **state)
        self._saved = state
