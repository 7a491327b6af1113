"""A storm of offer notifications, in simulated time at Amazon's default quotas."""

import random
from bisect import bisect_left
from collections import defaultdict, deque
from statistics import quantiles
from types import SimpleNamespace
from typing import Any
from unittest.mock import patch

from benchmarks.accounts import ProductAccount
from benchmarks.conditions import BATCH, SEED, Figures
from benchmarks.cost import cpu_per_aws_call
from benchmarks.prices import Item
from spapi_inbox import Inbox
from spapi_inbox.ingest import batch
from spapi_inbox.kinds.offers.work import GET_OFFERS, OFFER_SET, name_of
from spapi_inbox.runtime.clock import HOUR, MINUTE, Clock

SELLER = "A1SELLER"
INGESTS = 3  # at once, as by default
MEGABYTES = {"ingest": 512 * INGESTS, "reconcile": 1024, "schedule": 1769, "publish": 256}
RIVALS = 19  # with our offer, as many as a notification lists


class _Lock:
    """Waits in simulated time. A real lock would stop the one thread that runs every actor."""

    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self._held = False

    def acquire(self, timeout: float) -> bool:
        while self._held:
            self._clock.sleep(0.001)
        self._held = True
        return True

    def release(self) -> None:
        self._held = False


class _Account(ProductAccount):
    def deploy(self, **settings: Any) -> None:
        super().deploy(subscriptions={"offers": True}, **settings)


def storm(per_second: int = 100, seconds: int = 60, products: int = 1000) -> Figures:
    """The lag is from a change at Amazon until the record shows it or a later one."""
    account = _Account(MEGABYTES, cpu_per_aws_call())
    with patch.object(batch, "threading", SimpleNamespace(Lock=lambda: _Lock(account.clock))):
        return _storm(account, per_second, seconds, products)


def _storm(account: _Account, per_second: int, seconds: int, products: int) -> Figures:
    amazon, clock, chance = account.amazon, account.clock, random.Random(SEED)
    asins = [amazon.listing(SELLER, "US", sku).asin for sku in account.stock(SELLER, products, 0)]
    offers = Inbox(account.services).records("offers")
    account.run_until(lambda: offers.select({}).count() == products, HOUR, step=30)
    first_load = {
        "calls": amazon.count(GET_OFFERS.name),
        "throttled": amazon.count(GET_OFFERS.name, 429),
    }
    account.run(5 * MINUTE)

    saves: defaultdict[str, list[tuple[float, float]]] = defaultdict(list)
    publish = account.aws.dynamodb.on_change

    def note_save(old: Any, row: Any) -> None:
        if row and row["sk"].startswith(f"{OFFER_SET}#") and "as_of" in row:
            saves[row["sk"].rpartition("#")[2]].append((row["as_of"], clock.now()))
        publish(old, row)

    account.aws.dynamodb.on_change = note_save
    amazon.reset_counts()
    account.usage.clear()
    changes: list[tuple[str, float]] = []
    queue: deque[Any] = deque()

    def ingest() -> None:
        while queue or len(changes) < per_second * seconds:
            if queue:
                account.receive([queue.popleft() for _ in range(min(BATCH, len(queue)))])
            else:
                account.run(0.01)

    for _ in range(INGESTS):
        clock.spawn(ingest)
    for _ in range(per_second * seconds):
        account.run(1 / per_second)
        rivals = {f"ARIVAL{n}": f"{chance.uniform(19, 40):.2f}" for n in range(RIVALS)}
        shown = amazon.change_offers(SELLER, "US", chance.choice(asins), rivals=rivals)
        changes.append((name_of(shown.asin, "new"), shown.changed_at))
        queue.append(amazon.offers_notification(shown))
    queued_at_end = len(queue)
    account.run_until(lambda: not queue and account.is_clean(), HOUR, step=5)
    account.run(10 * MINUTE)  # any recheck would have come by now

    lags = []
    for name, at in changes:
        place = bisect_left(saves[name], (round(at, 3) - 0.002,))
        lags.append(saves[name][place][1] - at)
    truth = amazon.offers_truth(SELLER, "US")
    stored = {found.work.key.name: found.fields() for found in offers.select({}).all()}
    cuts = quantiles(lags, n=100)
    return {
        "per_second": per_second,
        "seconds": seconds,
        "products": products,
        "first_load": first_load,
        "calls": amazon.count(GET_OFFERS.name),
        "wrong": sum(not truth[name].items() <= stored[name].items() for name in truth),
        "median": cuts[49],
        "p99": cuts[98],
        "queued_at_end": queued_at_end,
        "write_units_each": account.usage[Item.WRITE_UNITS] / len(changes),
    }
