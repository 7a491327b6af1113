"""The log, and the metrics that any thread may record."""

import logging
import threading
from collections import Counter, defaultdict
from enum import StrEnum

SERVICE = "spapi-inbox"
NAMESPACE = "SpapiInbox"
# The only one: each further value of a dimension would be billed as another metric.
DIMENSION = "service"  # its value is the deployment's name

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
    HEARTBEAT = "Heartbeat"
    DIRTY = "Dirty"
    OLDEST_DIRTY_AGE = "OldestDirtyAge"
    SWEEP_AGE = "SweepAge"
    HOLDS = "Holds"
    FAILED_WORK = "FailedWork"
    PAUSED_LANES = "PausedLanes"


# What becomes a CloudWatch metric, at a monthly price each. The other outcomes of ingest are fields
# of the same log line: on the dashboard they show as holds, dead letters and SQS's own counts.
UNITS = {
    Metric.ACCEPTED: "Count",
    Metric.DELIVERY_DELAY: "Seconds",
    Metric.TIME_TO_FRESH: "Seconds",
    Metric.SUPERSEDED: "Count",
    Metric.THROTTLED: "Count",
    Metric.UNANNOUNCED: "Count",
    Metric.HEARTBEAT: "None",
    Metric.DIRTY: "Count",
    Metric.OLDEST_DIRTY_AGE: "Seconds",
    Metric.SWEEP_AGE: "Seconds",
    Metric.HOLDS: "Count",
    Metric.FAILED_WORK: "Count",
    Metric.PAUSED_LANES: "Count",
}


class Meter:
    """Collects from every thread, because Powertools' Metrics has no lock."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._counts: Counter[Metric] = Counter()
        self._samples: defaultdict[Metric, list[float]] = defaultdict(list)

    def count(self, metric: Metric, amount: int = 1) -> None:
        with self._lock:
            self._counts[metric] += amount

    def time(self, metric: Metric, seconds: float) -> None:
        self.sample(metric, round(max(seconds, 0), 3))

    def sample(self, metric: Metric, value: float) -> None:
        with self._lock:
            self._samples[metric].append(value)

    def drain(self) -> tuple[Counter[Metric], dict[Metric, list[float]]]:
        """Hand over the counts and the samples recorded so far, and start again."""
        with self._lock:
            drained = +self._counts, self._samples
            self._counts, self._samples = Counter(), defaultdict(list)
        return drained
