"""Orders at Amazon's default quotas. Simulated time, on the in-process world of the tests."""

import random
from statistics import median
from typing import Any

from benchmarks.conditions import AMAZON_LATENCY, AWS_LATENCY, SEED, Figures
from spapi_inbox.kinds.orders.work import ORDER
from spapi_inbox.local.simulator.orders import Order, version_of
from spapi_inbox.runtime.clock import DAY, HOUR, MINUTE
from spapi_inbox.runtime.telemetry import log
from tests.world import SELLER, World

# A busy seller's order is announced when placed, when paid for, and when shipped.
LIFE = ((30 * MINUTE, "UNSHIPPED"), (HOUR, "SHIPPED"))


def orders(hours: float = 6) -> Figures:
    """The busy runs last long enough to spend both quotas' bursts many times over."""
    log.setLevel("ERROR")
    return {
        "notified": _play(2_000, 2, lost=0),
        "lost": _play(2_000, 2, lost=1),
        "busy": _play(40_000, hours, lost=0),
        "busy_lost": _play(40_000, hours, lost=1),
        "busy_changing": _play(40_000, hours, lost=0, life=LIFE),
    }


def _play(
    per_day: int, hours: float, lost: float, life: tuple[tuple[float, str], ...] = ()
) -> Figures:
    """Random arrivals, and the delay until each change, or a later one, is stored."""
    world = World(seed=SEED, latency=AMAZON_LATENCY, subscriptions={"orders": True})
    clock, amazon, chance = world.clock, world.amazon, random.Random(SEED)

    def with_latency(role: str, service: str, operation: str, request: Any, proceed: Any) -> Any:
        clock.sleep(AWS_LATENCY)
        return proceed()

    world.aws.intercept = with_latency
    world.add_seller()
    world.run(MINUTE)
    amazon.reset_counts()
    start, end = clock.now(), clock.now() + hours * HOUR
    waiting: dict[str, list[Order]] = {}
    delays: list[tuple[float, float]] = []  # when each change was made, and its delay

    def changed(order: Order) -> None:
        waiting.setdefault(order.id, []).append(order)
        if chance.random() >= lost:
            world.deliver(amazon.orders.notification(order))

    def place() -> None:
        if clock.now() > end:
            return
        clock.spawn(place, after=chance.expovariate(per_day / DAY))
        order = amazon.orders.place(SELLER, "US", status="PENDING" if life else "UNSHIPPED")
        for after, status in life:
            if clock.now() + after < end:
                clock.spawn(
                    lambda s=status: changed(amazon.orders.change(SELLER, order.id, status=s)),
                    after,
                )
        changed(order)

    def written(old: Any, row: Any) -> None:
        if row and row["pk"].startswith(f"{ORDER}#"):
            item = world.services.store.records.decode(row).item
            for order in list(waiting[item["orderId"]]):
                if order.version <= version_of(item):
                    waiting[order.id].remove(order)
                    delays.append((order.updated_at, clock.now() - order.updated_at))

    world.aws.dynamodb.on_change = written
    clock.spawn(place)
    while clock.now() < end or any(waiting.values()):
        if clock.now() > end + DAY:
            raise RuntimeError("Some orders were never stored.")
        world.run(MINUTE)
        world.aws.dynamodb.stream.clear()
    seconds = sorted(delay for _, delay in delays)
    calls = {name: amazon.count(name) for name in ("getOrder", "searchOrders")}
    third = (end - start) / 3
    return {
        "per_day": per_day,
        "hours": hours,
        "changes": len(seconds),
        "median": median(seconds),
        "p99": seconds[int(0.99 * len(seconds))],
        "worst": seconds[-1],
        # A backlog that grows shows as a longer wait in each third of the run.
        "worst_by_third": [
            max(delay for at, delay in delays if min((at - start) // third, 2) == n)
            for n in range(3)
        ],
        "calls": calls,
        "throttled": sum(amazon.count(name, 429) for name in calls) / sum(calls.values()),
    }
