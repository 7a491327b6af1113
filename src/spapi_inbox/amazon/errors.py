"""What can go wrong with a call, classed by what the caller does about it."""

from spapi_inbox.domain.lane import Fault
from spapi_inbox.runtime.errors import Problem, Unavailable


class Throttled(Unavailable):
    """There is no quota until `until`. Wait; it costs no attempt."""

    def __init__(self, operation: str, until: float) -> None:
        super().__init__(f"Amazon's quota for {operation} is used up. Try again shortly.")
        self.operation = operation
        self.until = until


class LaneFault(Problem):
    """No call for this lane will work. Pause it; it costs no attempt."""

    def __init__(self, fault: Fault, detail: str) -> None:
        super().__init__(detail)
        self.fault = fault


class KindRefused(LaneFault):
    """No call for one kind of record will work in this lane. Pause that kind alone."""

    def __init__(self, detail: str) -> None:
        super().__init__(Fault.ROLE, detail)


class Outage(LaneFault, Unavailable):
    """No call for this lane will work until Amazon recovers."""

    def __init__(self, detail: str) -> None:
        super().__init__(Fault.OUTAGE, detail)


class CallFailed(Problem):
    """This call failed. `status` is that of Amazon's error response, if there was one."""

    def __init__(self, message: str, status: int | None = None, code: str = "") -> None:
        super().__init__(message)
        self.status = status
        self.code = code

    @property
    def permanent(self) -> bool:
        """Whether Amazon refused the request itself, so that repeating it is unlikely to help."""
        return self.status is not None and 400 <= self.status < 500

    @property
    def not_found(self) -> bool:
        """Amazon's own "no such thing", unlike the 404 of a proxy or an unknown path."""
        return self.status == 404 and self.code.replace("_", "").lower() == "notfound"


class NoUsableAnswer(CallFailed, Unavailable):
    """Amazon did not refuse the request: it was silent, had an error, or sent nonsense."""
