"""When a lane may call Amazon: each operation's token bucket and circuit breaker must agree."""

import json
import threading
from typing import Literal, NamedTuple

from spapi_inbox.amazon.circuit_breaker import CircuitBreaker
from spapi_inbox.amazon.errors import Throttled
from spapi_inbox.amazon.token_bucket import TokenBucket
from spapi_inbox.domain.quota import Operation
from spapi_inbox.runtime.clock import MINUTE, Clock

STATE_TTL = 30 * MINUTE  # an operation's saved state is dropped when it has been idle this long
MAX_SLEEP = 12  # a caller that would have to wait longer gets Throttled
CONTENDED_SHARE = 0.5  # of a quota that another client uses too, for background work


class _Limits(NamedTuple):
    bucket: TokenBucket
    breaker: CircuitBreaker

    def ready_at(self, now: float) -> float:
        return max(self.bucket.ready_at(now), self.breaker.open_until)


class Pacer:
    """Shared by a worker's threads, and saved on the lane for the next worker."""

    def __init__(self, clock: Clock, saved: str = "{}") -> None:
        self._clock = clock
        self._lock = threading.Lock()
        loaded = (_load(Operation(*op), values) for op, values in json.loads(saved).values())
        self._limits = {
            limits.bucket.operation: limits
            for limits in loaded
            if clock.now() - limits.bucket.last_used_at < max(STATE_TTL, limits.bucket.time_to_fill)
        }

    def to_json(self) -> str:
        """Leaves out the operations that are idle and not failing."""
        with self._lock:
            saved = {
                operation.name: (operation, _dump(bucket, breaker))
                for operation, (bucket, breaker) in self._limits.items()
                if breaker.failures or not bucket.is_idle(self._clock.now())
            }
        return json.dumps(saved)

    def ready_at(self, operation: Operation) -> float:
        with self._lock:
            return self._of(operation).ready_at(self._clock.now())

    def tokens(self, operation: Operation) -> float:
        """How many calls could be made at once now."""
        with self._lock:
            return self._of(operation).bucket.available(self._clock.now())

    def background_ready_at(self, operation: Operation) -> float:
        """Background work waits for this as well as for `ready_at`."""
        with self._lock:
            return self._of(operation).bucket.background_at

    def record_background(self, operation: Operation, share: float | Literal["auto"]) -> None:
        """Background work is about to call. `share` is the setting `quota_share`."""
        with self._lock:
            bucket, now = self._of(operation).bucket, self._clock.now()
            if share == "auto":
                share = CONTENDED_SHARE if now < bucket.contended_until else 1
            if share < 1:
                bucket.charge_background(now, share)

    def acquire(self, operation: Operation) -> None:
        """Take a token, and sleep until the call may be made."""
        with self._lock:
            limits, now = self._of(operation), self._clock.now()
            ready_at = limits.ready_at(now)
            if ready_at - now > MAX_SLEEP:
                raise Throttled(operation.name, ready_at)
            limits.bucket.take(now)
        if ready_at > now:
            self._clock.sleep(ready_at - now)

    def reserve(self, throttled: Throttled) -> float:
        """When a throttled task should retry. Each gets its own token, so they don't collide."""
        with self._lock:
            for operation, limits in self._limits.items():
                if operation.name == throttled.operation:
                    return limits.bucket.reserve(throttled.until)
        return throttled.until

    def record_success(self, operation: Operation, limit: float | None) -> None:
        with self._lock:
            bucket, breaker = self._of(operation)
            bucket.speed_up(self._clock.now(), limit)
            bucket.allow_burst = True
            breaker.reset()

    def record_throttle(self, operation: Operation, sent_at: float) -> None:
        with self._lock:
            self._of(operation).bucket.slow_down(self._clock.now(), sent_at)

    def back_off(self, operation: Operation) -> None:
        """The operation itself is failing. Failures during a backoff don't lengthen it."""
        with self._lock:
            (bucket, breaker), now = self._of(operation), self._clock.now()
            if not breaker.is_open(now):
                breaker.trip(now)
                bucket.refill(now)
                bucket.allow_burst = False  # until a call succeeds

    def is_throttled_at_slowest(self, operation: Operation) -> bool:
        with self._lock:
            return self._of(operation).bucket.is_throttled_at_slowest

    def backing_off(self, operation: Operation) -> bool:
        with self._lock:
            return self._of(operation).breaker.is_open(self._clock.now())

    def failures(self, operation: Operation) -> int:
        with self._lock:
            return self._of(operation).breaker.failures

    def _of(self, operation: Operation) -> _Limits:
        if operation not in self._limits:
            bucket = TokenBucket.full(operation, self._clock.now())
            self._limits[operation] = _Limits(bucket, CircuitBreaker())
        return self._limits[operation]


def _dump(bucket: TokenBucket, breaker: CircuitBreaker) -> list[float]:
    """The order of these values is part of the table's format."""
    return [
        *(bucket.rate, bucket.max_rate, bucket.tokens, bucket.refilled_at, bucket.slowed_at),
        *(breaker.failures, breaker.open_until, bucket.reserved_until),
        *(bucket.contended_until, bucket.background_at),
    ]


def _load(operation: Operation, values: list[float]) -> _Limits:
    rate, max_rate, tokens, refilled_at, slowed_at, failures, open_until, *optional = values
    bucket = TokenBucket(operation, rate, max_rate, tokens, refilled_at, slowed_at)
    # Release 0.1 did not store these.
    bucket.reserved_until, bucket.contended_until, bucket.background_at = [*optional, 0, 0, 0][:3]
    bucket.allow_burst = not failures
    return _Limits(bucket, CircuitBreaker(int(failures), open_until))
