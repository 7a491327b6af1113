"""Our side of Amazon's token buckets: one for each operation of one lane."""

import json
import threading
from dataclasses import astuple, dataclass

from spapi_inbox.amazon.errors import Throttled
from spapi_inbox.domain.quota import Operation
from spapi_inbox.runtime.clock import MINUTE, Clock

# Real quotas can be far below both the documented rate and the header. A 429 cuts the rate and
# each answer raises it, which settles just under the real quota.
SLOW_DOWN = 0.7
SPEED_UP = 1.05
SLOWEST = 0.1
FIRST_REST = 0.5  # after a failure; it doubles with each one in a row
LONGEST_REST = 5 * MINUTE
MEMORY = 30 * MINUTE  # what was learned about an operation is dropped when it has been idle so long
PATIENCE = 12  # a longer wait for a token is not slept through


@dataclass
class _Bucket:
    rate: float
    ceiling: float  # the documented rate, or the header's
    tokens: float  # negative while callers are asleep waiting for theirs
    counted_at: float
    slowed_at: float = 0
    failures: int = 0
    rest_until: float = 0
    booked_until: float = 0  # the tokens up to this time are promised to waiting tasks

    @property
    def last_used_at(self) -> float:
        return max(self.counted_at, self.booked_until)


class Pacer:
    def __init__(self, clock: Clock, remembered: str = "{}") -> None:
        self._clock = clock
        self._lock = threading.Lock()
        self._buckets = {
            Operation(*operation): bucket
            for operation, values in json.loads(remembered).values()
            if clock.now() - (bucket := _Bucket(*values)).last_used_at < MEMORY
        }

    def remember(self) -> str:
        """What the next worker needs to know, as text: nothing, for full buckets at full rate."""
        with self._lock:
            kept = {
                operation.name: (operation, astuple(bucket))
                for operation, bucket in self._buckets.items()
                if bucket.failures
                or bucket.booked_until > self._clock.now()
                or bucket.rate < operation.rate
                or self._tokens(operation, bucket) < _capacity(operation, bucket)
            }
        return json.dumps(kept)

    def ready_at(self, operation: Operation) -> float:
        with self._lock:
            return self._ready_at(operation, self._bucket(operation))

    def take(self, operation: Operation) -> None:
        """Wait for one call's quota."""
        with self._lock:
            bucket = self._bucket(operation)
            now, ready_at = self._clock.now(), self._ready_at(operation, bucket)
            if ready_at - now > PATIENCE:
                raise Throttled(operation.name, ready_at)
            self._count(operation, bucket, -1)
        if ready_at > now:
            self._clock.sleep(ready_at - now)

    def book(self, throttled: Throttled) -> float:
        """When a throttled task should try again: one token after the task that booked last.

        If all came back for the next token, all but one would have to wait again.
        """
        with self._lock:
            for operation, bucket in self._buckets.items():
                if operation.name == throttled.operation:
                    at = max(throttled.until, bucket.booked_until)
                    bucket.booked_until = at + 1 / bucket.rate
                    return at
        return throttled.until

    def answered(self, operation: Operation, limit: float | None) -> None:
        with self._lock:
            bucket = self._bucket(operation)
            self._count(operation, bucket)
            at_ceiling = bucket.rate >= bucket.ceiling
            bucket.ceiling = limit or bucket.ceiling
            bucket.rate = min(bucket.rate * SPEED_UP, bucket.ceiling)
            if at_ceiling:
                bucket.rate = bucket.ceiling
            bucket.failures, bucket.rest_until = 0, 0

    def throttled(self, operation: Operation, sent_at: float) -> None:
        with self._lock:
            bucket = self._bucket(operation)
            self._count(operation, bucket)
            bucket.tokens = min(bucket.tokens, 0)
            if sent_at >= bucket.slowed_at:  # calls that were in flight together are one signal
                bucket.rate = max(bucket.rate * SLOW_DOWN, min(SLOWEST, bucket.ceiling))
                bucket.slowed_at = self._clock.now()

    def rest(self, operation: Operation) -> None:
        """The operation itself is failing: leave it alone, for longer each time."""
        with self._lock:
            bucket = self._bucket(operation)
            now = self._clock.now()
            if now >= bucket.rest_until:
                self._count(operation, bucket)
                bucket.rest_until = now + min(FIRST_REST * 2**bucket.failures, LONGEST_REST)
                bucket.failures = min(bucket.failures + 1, 20)

    def resting(self, operation: Operation) -> bool:
        with self._lock:
            return self._clock.now() < self._bucket(operation).rest_until

    def failures(self, operation: Operation) -> int:
        with self._lock:
            return self._bucket(operation).failures

    def _bucket(self, operation: Operation) -> _Bucket:
        if operation not in self._buckets:
            rate = operation.rate
            self._buckets[operation] = _Bucket(rate, rate, operation.burst, self._clock.now())
        return self._buckets[operation]

    def _tokens(self, operation: Operation, bucket: _Bucket) -> float:
        refill = max(self._clock.now() - bucket.counted_at, 0) * bucket.rate
        return min(bucket.tokens + refill, _capacity(operation, bucket))

    def _count(self, operation: Operation, bucket: _Bucket, change: int = 0) -> None:
        bucket.tokens = self._tokens(operation, bucket) + change
        bucket.counted_at = self._clock.now()

    def _ready_at(self, operation: Operation, bucket: _Bucket) -> float:
        wait = max(1 - self._tokens(operation, bucket), 0) / bucket.rate
        return max(self._clock.now() + wait, bucket.rest_until)


def _capacity(operation: Operation, bucket: _Bucket) -> float:
    """One under Amazon's burst, to absorb network jitter. In trouble, almost no burst."""
    troubled = bucket.failures or bucket.rate < operation.rate
    return 1.25 if troubled else max(operation.burst - 1, 1.25)
