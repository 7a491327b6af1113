"""The log, and the metrics that any thread may record."""

import logging
import threading
from collections import Counter, defaultdict
from enum import StrEnum

SERVICE = "spapi-inbox"
NAMESPACE = "SpapiInbox"

# In Lambda this is Powertools' logger, which writes each `extra` key as a JSON field.
log = logging.getLogger(SERVICE)


class Metric(StrEnum):
    ACCEPTED = "Accepted"
    DUPLICATE = "Duplicate"
    HELD = "Held"
    REJECTED = "Rejected"
    DELIVERY_DELAY = "DeliveryDelay"
    TIME_TO_FRESH = "TimeToFresh"
    SUPERSEDED = "Superseded"
    THROTTLED = "Throttled"
    UNANNOUNCED = "Unannounced"


class Meter:
    """Collects from every thread, because Powertools' Metrics has no lock."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._counts: Counter[Metric] = Counter()
        self._seconds: defaultdict[Metric, list[float]] = defaultdict(list)

    def count(self, metric: Metric, amount: int = 1) -> None:
        with self._lock:
            self._counts[metric] += amount

    def time(self, metric: Metric, seconds: float) -> None:
        with self._lock:
            self._seconds[metric].append(round(max(seconds, 0), 3))

    def drain(self) -> tuple[Counter[Metric], dict[Metric, list[float]]]:
        """Hand over the counts and the times recorded so far, and start again."""
        with self._lock:
            drained = +self._counts, self._seconds
            self._counts, self._seconds = Counter(), defaultdict(list)
        return drained
