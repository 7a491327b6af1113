"""How a lane, or one kind in it, pauses itself when no call can work, and resumes when one does.

A refused token or client secret pauses every kind. A refused role or an outage pauses only the kind
that met it. The essential kind's fault is saved as the lane's, and the others' beside it.
"""

import json
from collections.abc import Sequence
from typing import Any

from spapi_inbox.amazon.errors import KindRefused, LaneFault, Outage
from spapi_inbox.domain.lane import Fault
from spapi_inbox.domain.quota import Operation
from spapi_inbox.domain.sweeps import sweep_marks
from spapi_inbox.reconcile.context import LaneContext
from spapi_inbox.runtime.telemetry import log

FAILED_PROBES_FOR_AN_OUTAGE = 3
OUTAGE = Outage("Amazon is not answering. The lane resumes when it does.")

Pause = tuple[Fault, str]  # and its detail


class Faults:
    """A pause backs off on each quota. The first call after the backoff tests for recovery."""

    def __init__(self, contexts: Sequence[LaneContext]) -> None:
        self._contexts = contexts
        self._essential = essential = next(each for each in contexts if each.kind.essential)
        self._pacer = essential.client.pacer
        self._latest: dict[str, LaneFault] = {}  # by kind
        lane = essential.lane
        self._saved: dict[str, Any] = {
            "pace": lane.pace,
            "fault": lane.fault,
            "fault_detail": lane.fault_detail,
            "resume_at": lane.resume_at,
            "kind_faults": lane.kind_faults,
        }

    def log_in(self, context: LaneContext) -> bool:
        """Get the access token before any job needs it, so that calls don't bunch up behind it."""
        try:
            context.client.login.token()
        except LaneFault as fault:
            self.pause(context, fault)
            return False
        return True

    def pause(self, context: LaneContext, fault: LaneFault) -> None:
        fields = {"fault": fault.fault, "reason": str(fault), "kind": context.kind.record}
        log.warning("Lane paused", extra=fields)
        alone = isinstance(fault, KindRefused)
        self._latest[(context if alone else self._essential).kind.record] = fault
        for each in [context] if alone else self._contexts:
            each.client.answered = False
            for operation in _operations(each):
                self._pacer.back_off(operation)

    def save(self) -> None:
        """Leave the pace and any faults on the lane, for the next worker and for the operator."""
        state = {"pace": self._pacer.to_json(), **self._lane_state(), **self._kinds_state()}
        changes = {name: value for name, value in state.items() if value != self._saved[name]}
        if not changes:
            return
        lane, lanes = self._essential.lane, self._essential.store.lanes
        if state["fault"] or state["kind_faults"] != "{}":
            # An operator may have fixed it since our last call.
            lanes.change_unless_retried(lane, **changes)
        else:
            lanes.change(lane.id, **changes)
        self._saved = state

    def _lane_state(self) -> dict[str, Any]:
        pause = (
            (self._saved["fault"], self._saved["fault_detail"]) if self._saved["fault"] else None
        )
        if pause and _stops_every_kind(pause) and any(c.client.answered for c in self._contexts):
            self._catch_up(pause, self._contexts)
            pause = None
        pause = self._after_calls(self._essential, pause)
        resume_at = 0.0
        if pause and (_stops_every_kind(pause) or len(self._contexts) == 1):
            operations = (each for context in self._contexts for each in _operations(context))
            resume_at = min(map(self._pacer.ready_at, operations))
        fault, detail = pause or (None, None)
        return {"fault": fault, "fault_detail": detail, "resume_at": resume_at}

    def _kinds_state(self) -> dict[str, str]:
        saved = json.loads(self._saved["kind_faults"])
        pauses = {}
        for context in self._contexts:
            if not context.kind.essential:
                old = saved.get(context.kind.record)
                if pause := self._after_calls(context, old and (Fault(old[0]), old[1])):
                    pauses[context.kind.record] = pause
        return {"kind_faults": json.dumps(pauses)}

    def _after_calls(self, context: LaneContext, pause: Pause | None) -> Pause | None:
        """A kind's pause, as this worker's calls leave it."""
        if context.client.answered:
            self._latest.pop(context.kind.record, None)
            if pause:
                self._catch_up(pause, [context])
            return None
        fault = self._latest.get(context.kind.record)
        if not isinstance(fault, KindRefused) and any(c.client.answered for c in self._contexts):
            fault = None  # another kind's call has worked since
        failures = self._pacer.failures(context.kind.record.quota.last_resort.operation)
        if not (fault or pause) and context.outage and failures >= FAILED_PROBES_FOR_AN_OUTAGE:
            fault = OUTAGE
        # An outage does not show that Amazon has stopped refusing.
        if not fault or (fault.fault is Fault.OUTAGE and pause and pause[0] is not Fault.OUTAGE):
            return pause
        return fault.fault, str(fault)

    def _catch_up(self, ended: Pause, contexts: Sequence[LaneContext]) -> None:
        """While the seller was locked out, Amazon may have sent nothing."""
        if ended[0] is not Fault.OUTAGE:
            lane, work = self._essential.lane, self._essential.store.work
            work.mark(lane, sweep_marks(lane, *(each.kind.sweeps[0] for each in contexts)))


def _operations(context: LaneContext) -> list[Operation]:
    return [quota.operation for quota in context.kind.quotas if quota.calls]


def _stops_every_kind(pause: Pause) -> bool:
    """Any outage but OUTAGE is that of the login service."""
    return pause[0] is not Fault.ROLE and pause[1] != str(OUTAGE)
