"""Stops calls to a failing operation, with exponential backoff."""

from dataclasses import dataclass

from spapi_inbox.runtime.clock import MINUTE

FIRST_BACKOFF = 0.5
MAX_BACKOFF = 5 * MINUTE
MAX_FAILURES = 20  # keeps the exponent small


@dataclass
class CircuitBreaker:
    failures: int = 0  # in a row
    open_until: float = 0

    def is_open(self, now: float) -> bool:
        return now < self.open_until

    def trip(self, now: float) -> None:
        """Open for twice as long as the last time."""
        self.open_until = now + min(FIRST_BACKOFF * 2**self.failures, MAX_BACKOFF)
        self.failures = min(self.failures + 1, MAX_FAILURES)

    def reset(self) -> None:
        self.failures, self.open_until = 0, 0
