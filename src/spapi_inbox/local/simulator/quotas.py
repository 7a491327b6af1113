"""Amazon's token buckets: one per seller, region and operation, and one per application."""

from dataclasses import dataclass

from spapi_inbox.local.simulator.wire import Call, Refusal

LISTINGS_OPERATIONS = ("getListingsItem", "searchListingsItems")


@dataclass(frozen=True)
class Plan:
    rate: float
    burst: float
    truthful: bool = True  # Whether the rate header gives this rate rather than the default.


@dataclass
class _Bucket:
    tokens: float
    filled_at: float


class Quotas:
    def __init__(self, *, enforced: bool, application_rate: float) -> None:
        self.enforced = enforced
        self.application_rate = application_rate
        self.overrides: dict[tuple[str, str], Plan] = {}  # By seller and operation.
        self._buckets: dict[tuple[str | None, ...], _Bucket] = {}

    def spend(self, call: Call, default: Plan) -> float:
        """Take a token from each bucket or from none. Returns the rate to tell the caller."""
        plan = self.overrides.get((call.seller_id, call.operation), default)
        if self.enforced:
            buckets = [self._filled((call.seller_id, call.region, call.operation), plan, call.now)]
            if call.operation in LISTINGS_OPERATIONS:
                shared = Plan(self.application_rate, max(self.application_rate, 1))
                buckets.append(self._filled((call.region, call.operation), shared, call.now))
            # A clock in seconds since the epoch rounds to about a microsecond.
            if any(bucket.tokens < 1 - 1e-4 for bucket in buckets):
                raise Refusal(429, "QuotaExceeded", "You exceeded your quota for the resource.")
            for bucket in buckets:
                bucket.tokens -= 1
        return plan.rate if plan.truthful else default.rate

    def _filled(self, key: tuple[str | None, ...], plan: Plan, now: float) -> _Bucket:
        bucket = self._buckets.setdefault(key, _Bucket(plan.burst, now))
        bucket.tokens = min(plan.burst, bucket.tokens + max(now - bucket.filled_at, 0) * plan.rate)
        bucket.filled_at = max(now, bucket.filled_at)
        return bucket
