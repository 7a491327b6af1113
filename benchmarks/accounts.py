"""An AWS account in simulated time that runs one side's functions and counts what they use."""

import io
import json
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stdout
from functools import partial
from types import SimpleNamespace
from typing import Any, TypeVar

from benchmarks.baseline import read, recipe, record
from benchmarks.conditions import AMAZON_LATENCY, AWS_LATENCY, SEED, queue_event
from benchmarks.metering import MeteredDynamoDB, Processors, Threads, Usage
from benchmarks.prices import Item, express_gb_seconds
from spapi_inbox.wiring import invocation, schedule
from spapi_inbox.wiring.ingest import new_batch, new_ingest
from spapi_inbox.wiring.publish import publish
from spapi_inbox.wiring.reconcile import reconcile
from spapi_inbox.wiring.services import Services
from tests.triage.queues import Queues
from tests.world import RECONCILE_TIMEOUT, World

T = TypeVar("T")

HOP = 0.05  # seconds from one service to the next: a workflow's start, and each of its steps
STREAM_POLL = 0.25
LOG_EVENT_BYTES = 26  # added to each line
PLATFORM_LOG_BYTES = 340  # an invocation's START, END and REPORT
CONTEXT = SimpleNamespace(aws_request_id="0" * 36, get_remaining_time_in_millis=lambda: 30_000)


class Account(World):
    """What both sides share. `cpu_per_call` stands for the HTTP client, which does not run here."""

    dirty_attribute: str  # which a work row has only while it is dirty

    def __init__(self, megabytes: dict[str, int], cpu_per_call: float, **settings: Any) -> None:
        super().__init__(seed=SEED, latency=0, **settings)
        self.usage: Usage = defaultdict(float)
        self.processors = Processors(self.clock, megabytes)
        self.aws.dynamodb = MeteredDynamoDB(self.clock, self.usage)
        self.aws.sqs = Queues(self.clock)
        self.aws.intercept = self._call_aws
        self._megabytes = megabytes
        self._cpu_per_call = cpu_per_call
        self._log = _Log(self.usage)
        for logger in (invocation.logger, recipe.logger):
            logger.registered_handler.setStream(self._log)
        self.functions = {role: self._metered_services(role) for role in self.functions}
        self.services, self.ingest = (
            self.functions["operator"],
            new_ingest(self.functions["ingest"]),
        )

    def _metered_services(self, role: str) -> Services:
        return Services(
            self.environment,
            self.aws.clients(role),
            transport=self.call_amazon,
            clock=self.clock,
            rng=self.rng,
            executor=partial(Threads, self.clock, self.processors),
        )

    def receive(self, messages: list[dict[str, Any]]) -> None:
        """One batch, from Amazon's partner bus through the queue to ingest."""
        self.usage[Item.EVENTS] += len(messages)
        self.usage[Item.SQS_REQUESTS] += len(messages) + 2  # sent singly, received, deleted
        event = queue_event(list(map(json.dumps, messages)))
        if self.invoke("ingest", partial(self.handle_queue, event))["batchItemFailures"]:
            raise RuntimeError("A notification was not recorded.")

    def handle_queue(self, event: dict[str, Any]) -> Any:
        raise NotImplementedError

    @contextmanager
    def stopped_clock(self) -> Iterator[None]:
        """Calls take no time, so a backlog can be built before anything reads it."""
        self.aws.intercept = lambda *call: call[-1]()
        yield
        self.aws.intercept = self._call_aws

    def is_clean(self) -> bool:
        rows = self.aws.dynamodb.rows.values()
        return not any(self.dirty_attribute in row for row in rows)

    def invoke(self, function: str, handler: Callable[[], T]) -> T:
        start = self.clock.now()
        with self.processors.running(function):
            result = handler()
            self.processors.catch_up()
        gigabytes = self._megabytes[function] / 1024
        self.usage[Item.INVOCATIONS] += 1
        self.usage[Item.LAMBDA_GB_SECONDS] += (self.clock.now() - start) * gigabytes
        self.usage[Item.LOG_BYTES] += PLATFORM_LOG_BYTES
        return result

    def call_amazon(self, *request: Any) -> Any:
        return self._call(partial(self.amazon.handle, *request), AMAZON_LATENCY)

    def _call_aws(self, role: str, service: str, _: str, request: Any, proceed: Any) -> Any:
        match service:
            case "events":
                self.usage[Item.EVENTS] += len(request["Entries"])
            case "sqs":
                self.usage[Item.SQS_REQUESTS] += 1
            case "secretsmanager":
                self.usage[Item.SECRET_READS] += 1
        return self._call(proceed, AWS_LATENCY)

    def _call(self, proceed: Callable[[], T], latency: float) -> T:
        self.processors.catch_up(self._cpu_per_call)
        with self.processors.running(None):
            try:
                return proceed()
            finally:
                self.clock.sleep(latency)


class ProductAccount(Account):
    dirty_attribute = "dirty_since"

    def __init__(self, megabytes: dict[str, int], cpu_per_call: float, **settings: Any) -> None:
        super().__init__(megabytes, cpu_per_call, **settings)
        self._publishing = False
        self.aws.dynamodb.on_change = self._watch_stream

    def stock(self, seller: str, listings: int, size: int) -> list[str]:
        """Add a seller, whose first sweep imports its listings."""
        self.amazon.add_seller(seller)
        skus: list[str] = self.amazon.seed_catalogue(seller, "US", listings, size=size)
        self.add_seller(seller)
        return skus

    def handle_queue(self, event: dict[str, Any]) -> Any:
        return self._observed("ingest", lambda it: new_batch(it, self.ingest).run(event))

    def execute(self, state: dict[str, str]) -> None:
        start = self.clock.now()
        turn = partial(
            reconcile, lane_id=state["lane"], turn_id=state["turn"], seconds_left=RECONCILE_TIMEOUT
        )
        while (step := self._step("reconcile", turn)).again:
            self.clock.sleep(step.wait_seconds)
        self._count_execution(start)

    def tick(self) -> None:
        start = self.clock.now()
        self._step("schedule", schedule.tick)
        self._count_execution(start)
        self.usage[Item.SCHEDULED_RUNS] += 1

    def _step(self, function: str, work: Callable[[Services], T]) -> T:
        result = self.invoke(function, partial(self._observed, function, work))
        self.clock.sleep(HOP)
        return result

    def _count_execution(self, start: float) -> None:
        self.usage[Item.EXECUTIONS] += 1
        self.usage[Item.EXPRESS_GB_SECONDS] += express_gb_seconds(self.clock.now() - start)

    def _observed(self, function: str, work: Callable[[Services], T]) -> T:
        """Do the work, then print its metrics as the deployed handler does."""
        services = self.functions[function]
        result = work(services)
        with redirect_stdout(self._log):
            invocation.observed(services)(lambda event, context: None)({}, CONTEXT)
        return result

    def _watch_stream(self, *rows: object) -> None:
        if self.aws.dynamodb.stream and not self._publishing:
            self._publishing = True
            self.clock.spawn(self._publish, after=STREAM_POLL)

    def _publish(self) -> None:
        stream = self.aws.dynamodb.stream
        batch, stream[:100] = stream[:100], []
        work = partial(self._observed, "publish", partial(publish, records=batch))
        if self.invoke("publish", work):
            raise RuntimeError("A change was not published.")
        self._publishing = False
        self._watch_stream()


class BaselineAccount(Account):
    dirty_attribute = "due_pk"

    def __init__(self, megabytes: dict[str, int], cpu_per_call: float) -> None:
        super().__init__(megabytes, cpu_per_call)
        dynamodb = self.aws.clients("baseline")("dynamodb")
        pool = Threads(self.clock, self.processors, recipe.THREADS)
        self._ingest = record.Ingest(dynamodb, self.clock.now)
        self._reconcile = read.Reconcile(
            dynamodb, self._get, pool, self.clock.now, self.clock.sleep
        )
        self._logins: dict[str, Any] = {}

    def stock(self, seller: str, listings: int, size: int) -> list[str]:
        """It has no import, so each listing is announced."""
        token = self.amazon.add_seller(seller)
        self._logins[seller] = self.services.login(lambda: token)
        skus: list[str] = self.amazon.seed_catalogue(seller, "US", listings, size=size)
        for sku in skus:
            self.receive([self.amazon.notification(self.amazon.listing(seller, "US", sku))])
        return skus

    def handle_queue(self, event: dict[str, Any]) -> Any:
        return self._ingest.run(event, CONTEXT)

    def tick(self) -> None:
        for seller in self._logins:
            self.usage[Item.SCHEDULED_RUNS] += 1
            run = partial(self._reconcile.run, seller)
            self.clock.spawn(partial(self.invoke, "reconcile", run))

    def _get(self, seller: str, path: str) -> tuple[int, bytes]:
        headers = {"x-amz-access-token": self._logins[seller].token(), "user-agent": "baseline/1"}
        reply = self.call_amazon("GET", f"http://127.0.0.1{path}", headers)
        return reply.status, reply.body


class _Log(io.StringIO):
    def __init__(self, usage: Usage) -> None:
        super().__init__()
        self._usage = usage

    def write(self, text: str) -> int:
        self._usage[Item.LOG_BYTES] += len(text.encode()) + LOG_EVENT_BYTES * text.count("\n")
        return len(text)
