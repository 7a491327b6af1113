"""Simulated time in which calls take time, processors are finite, and every unit is counted."""

import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from typing import Any

import greenlet
from botocore.exceptions import ClientError

from benchmarks import prices
from benchmarks.baseline.recipe import IDEMPOTENCY_TABLE
from benchmarks.conditions import MEGABYTES_PER_VCPU
from benchmarks.prices import Item
from spapi_inbox.store.table import Row, decode
from tests.world.clock import SimulatedClock, SimulatedExecutor
from tests.world.dynamodb import DynamoDB

Usage = defaultdict[str, float]  # by `Item`


class Processors:
    """Measures the CPU time of each function's code, and makes it last as long as on Lambda.

    A function's actors share one processor, as its threads share one interpreter lock.
    """

    def __init__(self, clock: SimulatedClock, megabytes: dict[str, int]) -> None:
        self._clock = clock
        self._shares = {name: min(size / MEGABYTES_PER_VCPU, 1) for name, size in megabytes.items()}
        self._owners: dict[object, str | None] = {}  # by actor
        self._owed: defaultdict[str | None, float] = defaultdict(float)
        self._busy_until: defaultdict[str, float] = defaultdict(float)
        self._counted_at = time.thread_time()
        greenlet.settrace(lambda event, actors: self._count(actors[0]))

    @property
    def owner(self) -> str | None:
        return self._owners.get(greenlet.getcurrent())

    @contextmanager
    def running(self, function: str | None) -> Iterator[None]:
        """Charge this actor's CPU time to a function or, with None, to nobody."""
        actor, before = greenlet.getcurrent(), self.owner
        self._count(actor)
        self._owners[actor] = function
        try:
            yield
        finally:
            self._count(actor)
            del self._owners[actor]
            if before:
                self._owners[actor] = before

    def catch_up(self, extra_cpu: float = 0) -> None:
        """Wait until the processor has done all that the function has asked of it."""
        if function := self.owner:
            self._count(greenlet.getcurrent())
            seconds = (self._owed.pop(function) + extra_cpu) / self._shares[function]
            now = self._clock.now()
            self._busy_until[function] = max(self._busy_until[function], now) + seconds
            self._clock.sleep(self._busy_until[function] - now)

    def _count(self, actor: object) -> None:
        now = time.thread_time()
        self._owed[self._owners.get(actor)] += now - self._counted_at
        self._counted_at = now


class Threads(SimulatedExecutor):
    """A pool whose `map` overlaps its calls, and whose work is charged to its caller's function."""

    def __init__(self, clock: SimulatedClock, processors: Processors, size: int) -> None:
        super().__init__(clock)
        self._processors = processors
        self._size = size

    def submit(self, function: Callable[..., Any], /, *args: Any) -> Future[Any]:
        owner = self._processors.owner

        def run() -> Any:
            with self._processors.running(owner):
                return function(*args)

        future: Future[Any] = super().submit(run)
        return future

    def map(self, function: Callable[..., Any], *iterables: Iterable[Any], **_: Any) -> Any:
        if not self._processors.owner:
            return super().map(function, *iterables)
        calls = list(zip(*iterables, strict=True))
        waiting, results = enumerate(calls), {}

        def work() -> None:
            for number, arguments in waiting:
                results[number] = function(*arguments)

        for worker in [self.submit(work) for _ in calls[: self._size]]:
            if not worker.done():
                caller = greenlet.getcurrent()
                worker.add_done_callback(lambda _, it=caller: self._clock.spawn(it.switch))
                caller.parent.switch()
            worker.result()
        return (results[number] for number in range(len(calls)))


class MeteredDynamoDB(DynamoDB):
    def __init__(self, clock: SimulatedClock, usage: Usage) -> None:
        super().__init__(clock)
        self.stored_bytes = 0
        self._usage = usage
        self._transactional = False

    def get_item(self, **request: Any) -> Any:
        reply = super().get_item(**request)
        self._read([reply.get("Item", {})], consistent=request.get("ConsistentRead", False))
        return reply

    def batch_get_item(self, **request: Any) -> Any:
        reply = super().batch_get_item(**request)
        ((table, asked),) = request["RequestItems"].items()
        found = reply["Responses"][table]
        for item in found + [{}] * (len(asked["Keys"]) - len(found)):
            self._read([item], consistent=True)
        return reply

    def query(self, **request: Any) -> Any:
        reply = super().query(**request)
        self._read(reply["Items"], consistent=request.get("ConsistentRead", False))
        return reply

    def put_item(self, **request: Any) -> Any:
        if request["TableName"] == IDEMPOTENCY_TABLE:
            return self._stock_idempotency(request)
        with self._billing_refusal(1):
            return super().put_item(**request)

    update_item = delete_item = put_item

    def transact_write_items(self, **request: Any) -> Any:
        self._transactional = True
        try:
            with self._billing_refusal(2 * len(request["TransactItems"])):
                return super().transact_write_items(**request)
        finally:
            self._transactional = False

    def store(self, key: tuple[str, str], row: Row | None) -> None:
        old = self.rows.get(key)
        units = prices.write_units(old, row, transactional=self._transactional)
        self._usage[Item.WRITE_UNITS] += units
        self.stored_bytes += prices.stored_size(row) - prices.stored_size(old)
        super().store(key, row)

    def _stock_idempotency(self, request: dict[str, Any]) -> dict[str, Any]:
        """Its put and its update, of a small row. The workloads hold no duplicate to refuse."""
        row = decode(request.get("Item") or request["Key"])
        key = (row["id"], IDEMPOTENCY_TABLE)
        self.store(key, self.rows.get(key, row))
        return {}

    @contextmanager
    def _billing_refusal(self, units: int) -> Iterator[None]:
        try:
            yield
        except ClientError:
            self._usage[Item.WRITE_UNITS] += units
            raise

    def _read(self, items: list[Any], *, consistent: bool) -> None:
        total = sum(prices.size(decode(item)) for item in items)
        self._usage[Item.READ_UNITS] += prices.read_units(total, consistent=consistent)
