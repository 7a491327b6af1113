"""The rate limiter: our copy of Amazon's token bucket for one operation of one lane."""

from dataclasses import dataclass

from spapi_inbox.domain.quota import Operation
from spapi_inbox.runtime.clock import MINUTE

# Real quotas can be far below both the documented rate and the header. A 429 cuts the rate and
# each success raises it, which settles just under the real quota.
SLOW_DOWN = 0.7
SPEED_UP = 1.05
MIN_RATE = 0.1
MIN_CAPACITY = 1.25
COST_WITH_NO_BURST = 1.03  # tokens: a burst of one has no room for network jitter
# One 429 can be network jitter. Two close together mean that another client uses the quota.
CONTENTION_WINDOW = 30
CONTENDED_FOR = 5 * MINUTE


@dataclass
class TokenBucket:
    operation: Operation
    rate: float
    max_rate: float  # the documented rate, or the one in Amazon's latest header
    tokens: float  # as of `refilled_at`; negative while callers sleep until theirs arrive
    refilled_at: float
    slowed_at: float = 0
    reserved_until: float = 0  # the tokens up to this time are for tasks that were throttled
    allow_burst: bool = True
    contended_until: float = 0  # until then, another client is taken to share the quota
    background_at: float = 0  # when background work may next start, if it has only a share

    @classmethod
    def full(cls, operation: Operation, now: float) -> "TokenBucket":
        return cls(operation, operation.rate, operation.rate, operation.burst, now)

    @property
    def capacity(self) -> float:
        """One under Amazon's burst, to absorb network jitter. Almost no burst while slowed."""
        least = min(MIN_CAPACITY, self.operation.burst)
        if self.allow_burst and self.rate >= self.operation.rate:
            return max(self.operation.burst - 1, least)
        return least

    @property
    def last_used_at(self) -> float:
        return max(self.refilled_at, self.reserved_until)

    @property
    def time_to_fill(self) -> float:
        return self.operation.burst / self.operation.rate

    @property
    def is_throttled_at_slowest(self) -> bool:
        """Whether the last call got a 429, and the rate can be cut no further."""
        return self.rate <= MIN_RATE and self.slowed_at >= self.refilled_at

    def is_idle(self, now: float) -> bool:
        """Whether it is full, at full rate, with nothing reserved and no recent 429."""
        return (
            max(self.reserved_until, self.contended_until, self.background_at) <= now
            and self.slowed_at + CONTENTION_WINDOW <= now
            and self.rate >= self.operation.rate
            and self.available(now) >= self.capacity
        )

    def ready_at(self, now: float) -> float:
        return now + max(1 - self.available(now), 0) / self.rate

    def refill(self, now: float) -> None:
        """Add the tokens earned so far. Call it before the rate or the capacity changes."""
        self.tokens, self.refilled_at = self.available(now), now

    def take(self, now: float) -> None:
        self.refill(now)
        self.tokens -= 1 if self.operation.burst > 1 else COST_WITH_NO_BURST

    def reserve(self, earliest: float) -> float:
        """The time of the first token from `earliest` on that no other task has reserved."""
        at = max(earliest, self.reserved_until)
        self.reserved_until = at + 1 / self.rate
        return at

    def charge_background(self, now: float, share: float) -> None:
        """Space background calls so that they take this share of the quota."""
        interval = 1 / (share * self.max_rate)
        # A call that starts a little late doesn't delay the next.
        on_time = now - self.background_at < interval / 2
        self.background_at = (self.background_at if on_time else now) + interval

    def speed_up(self, now: float, limit: float | None) -> None:
        """After a success. `limit` is the rate in its header."""
        self.refill(now)
        at_max = self.rate >= self.max_rate
        self.max_rate = limit or self.max_rate
        self.rate = self.max_rate if at_max else min(self.rate * SPEED_UP, self.max_rate)

    def slow_down(self, now: float, sent_at: float) -> None:
        """After a 429. Calls that were in flight together cut the rate only once."""
        self.refill(now)
        self.tokens = min(self.tokens, 0)
        if sent_at >= self.slowed_at:
            self.rate = max(self.rate * SLOW_DOWN, min(MIN_RATE, self.max_rate))
            if now - self.slowed_at < CONTENTION_WINDOW:
                self.contended_until = now + CONTENDED_FOR
            self.slowed_at = now

    def available(self, now: float) -> float:
        return min(self.tokens + max(now - self.refilled_at, 0) * self.rate, self.capacity)
