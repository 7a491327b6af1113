"""Amazon's quotas, and the queues in which work waits for them."""

from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple


class Operation(NamedTuple):
    """An SP-API operation, with its documented token bucket."""

    name: str
    rate: float
    burst: int


# The operation of a quota whose reads make no call, because notifications carry the data.
NO_CALL = Operation("no call", 1000, 1000)


class Priority(StrEnum):
    NOTIFIED = "notified"
    TIMED = "timed"  # rechecks, retries and sweeps to come: the only work that can be not yet due
    SWEPT = "swept"

    @property
    def urgent(self) -> bool:
        return self is Priority.NOTIFIED


@dataclass(frozen=True, eq=False)
class Quota:
    """An operation that reads records. Each has its own queues, so none holds up another."""

    name: str  # part of its queues' names in the table
    operation: Operation
    batch_size: int = 1
    # Takes the keys that this one can't read, and all of them while this one is failing.
    fallback: "Quota | None" = None

    @property
    def last_resort(self) -> "Quota":
        return self.fallback or self

    @property
    def calls(self) -> bool:
        return self.operation is not NO_CALL

    def queues(self) -> list["Queue"]:
        """Its own and its fallback's. A timer always waits in its own."""
        own = [Queue(self, priority) for priority in Priority]
        if self.fallback is None:
            return own
        return [*own, Queue(self.fallback, Priority.NOTIFIED), Queue(self.fallback, Priority.SWEPT)]


class Queue(NamedTuple):
    quota: Quota
    priority: Priority

    @property
    def name(self) -> str:
        return f"{self.priority}-{self.quota.name}" if self.quota.name else self.priority.value
