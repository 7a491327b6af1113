"""How AWS runs the functions: Lambda, the queue, the state machine, the schedule and the stream.

The figures below are those that `infra/` deploys.
"""

import json
import random
from dataclasses import dataclass
from itertools import count

from botocore.exceptions import BotoCoreError, ClientError
from greenlet import getcurrent

from spapi_inbox.ingest.accept import Ingest
from spapi_inbox.reconcile.turns import RECONCILE_TIMEOUT
from spapi_inbox.runtime.clock import MINUTE, Clock
from spapi_inbox.wiring import schedule
from spapi_inbox.wiring.ingest import new_batch, new_router
from spapi_inbox.wiring.publish import publish
from spapi_inbox.wiring.reconcile import reconcile
from spapi_inbox.wiring.services import Services
from tests.faults.chaos import Chaos, Killed
from tests.faults.promises import Promises
from tests.world import World
from tests.world.aws import Sqs
from tests.world.clock import SimulatedExecutor

TIMEOUTS = {"ingest": 30, "reconcile": RECONCILE_TIMEOUT, "schedule": 50, "publish": 60}
MAX_RECEIVES = 5
VISIBILITY = 180
STREAM_RETRIES = 10
THROTTLED, FAILED = "Lambda.TooManyRequestsException", "States.ALL"
RETRIES = {THROTTLED: 6, FAILED: 2}
IDLE_HEARTBEAT_EVERY = 5 * MINUTE  # minutes in which nothing is due are mostly skipped, for speed
SHORTEST_SLEEP = 0.25  # oversleeping is allowed, and spares the worker most of its idle ticks


class Process(Clock):
    """One Lambda sandbox. Its caches last from one invocation to the next, until it dies."""

    def __init__(self, cloud, role, number):
        self.dead = False
        self.deadline = 0
        self.now = cloud.clock.now
        self._cloud = cloud
        self._name = f"{role}-{number}"
        self.services = Services(
            cloud.environment,
            cloud.aws.clients(self),
            transport=lambda *request: cloud.call_amazon(self, request),
            clock=self,
            rng=cloud.rng,
            executor=lambda threads: SimulatedExecutor(cloud.clock),
        )
        self.ingest = _NamingIngest(new_router(self.services), self.services.store, self)

    def __repr__(self):
        return self._name

    def sleep(self, seconds):
        self.pause(max(seconds, SHORTEST_SLEEP))

    def pause(self, seconds):
        """Every call and sleep of every thread comes through here, so none outlives a kill."""
        if not self.dead:
            self._cloud.clock.sleep(max(min(seconds, self.deadline - self.now()), 0))
        if not self.dead and self.now() >= self.deadline:
            self._cloud.chaos.count("Lambda's deadline", self)
            self.dead = True
        if self.dead:
            raise Killed

    def kill(self):
        self.dead = True
        raise Killed


class _NamingIngest(Ingest):
    """Tells the watcher which notification the next writes are for."""

    def accept(self, notification):
        getcurrent().notification_id = notification.id
        return super().accept(notification)


@dataclass(eq=False)
class Message:
    body: str
    receives: int = 0


class _Queues(Sqs):
    def __init__(self, cloud):
        super().__init__()
        self._cloud = cloud

    def get_queue_attributes(self, **request):
        cloud = self._cloud
        visible, hidden = {
            "queue": (len(cloud.visible), len(cloud.queue) - len(cloud.visible)),
            "dlq": (len(cloud.dlq), 0),
        }.get(request["QueueUrl"], (0, 0))
        name = "ApproximateNumberOfMessages"
        return {"Attributes": {name: str(visible), f"{name}NotVisible": str(hidden)}}


class Cloud(World):
    def __init__(self, seed, share, **settings):
        super().__init__(seed=seed, latency=0, **settings)
        self.chaos = Chaos(self.clock, random.Random(f"faults {seed}"), share)
        self.promises = Promises(self)
        self.queue = []  # every message, in flight or not
        self.dlq = []
        self.batch_size = 10
        self.invocations = 0  # running now
        self.visible = []
        self.workers_stopped = False
        self.publisher_stopped = False
        self.records_published = 0
        self._heartbeat_at = 0
        self._pollers = 0
        self._publishing = False
        self._warm = {role: [] for role in TIMEOUTS}
        self._numbers = count()
        self.aws.sqs = _Queues(self)
        self.aws.intercept = self.chaos.aws
        self.aws.dynamodb.index_lag = self.chaos.index_lag
        self.aws.dynamodb.on_change = self._on_change
        self.aws.events.refuses = lambda entry: self.chaos.strikes("event refused")

    @property
    def idle(self):
        return not (self.queue or self.invocations or self.aws.dynamodb.stream)

    def new_process(self, role):
        return Process(self, role, next(self._numbers))

    def invoke(self, role, function):
        """The result, or THROTTLED or FAILED. An error that no fault explains is a bug."""
        if self.chaos.strikes("invoke throttled", role):
            return THROTTLED
        warm = self._warm[role]
        cold = not warm or self.chaos.strikes("cold start", role)
        process = self.new_process(role) if cold else warm.pop()
        seconds = TIMEOUTS[role]
        if role == "reconcile" and self.chaos.strikes("little time left", process):
            seconds = self.rng.uniform(20, 23)
        process.deadline = self.clock.now() + seconds
        self.invocations += 1
        try:
            result = function(process)
        except Killed:
            result = FAILED
        except (ClientError, BotoCoreError) as error:
            self.promises.no_secret("an error", repr(error))
            result = FAILED
        self.invocations -= 1
        if process.dead:
            return FAILED
        warm.append(process)
        return result

    def call_amazon(self, process, request):
        return self.chaos.amazon(
            process, self.amazon, request, self.promises.reads.sent(request[1])
        )

    # The queue.

    def send(self, body, after=0):
        self.queue.append(message := Message(body))
        self.clock.spawn(lambda: self._show(message), after)

    def _show(self, message):
        if message.receives == MAX_RECEIVES:
            self.queue.remove(message)
            self.dlq.append(message)
            return
        self.visible.append(message)
        if self._pollers < self.services.settings.max_ingest_concurrency:
            self._pollers += 1
            self.clock.sleep(0.02)
            while self.visible:
                self._receive()
            self._pollers -= 1

    def _receive(self):
        self.rng.shuffle(self.visible)
        size = self.rng.randint(1, self.batch_size)
        batch = {str(next(self._numbers)): message for message in self.visible[:size]}
        del self.visible[:size]
        records = []
        for handle, message in batch.items():
            message.receives += 1
            attributes = {"ApproximateReceiveCount": str(message.receives)}
            ids = {"messageId": handle, "receiptHandle": handle}
            records.append(ids | {"body": message.body, "attributes": attributes})
        result = self.invoke(
            "ingest", lambda p: new_batch(p.services, p.ingest).run({"Records": records})
        )
        failed = batch
        if result not in (THROTTLED, FAILED):
            failed = [failure["itemIdentifier"] for failure in result["batchItemFailures"]]
        for handle, message in batch.items():
            if handle not in failed:
                self.promises.acknowledged(message.body)
            if handle in failed or self.chaos.strikes("delete lost"):
                hidden_for = self.aws.sqs.visibility.get(handle, VISIBILITY)
                self.clock.spawn(lambda message=message: self._show(message), hidden_for)
            else:
                self.queue.remove(message)

    # The state machine and its schedule.

    def execute(self, state):
        self.promises.no_secret("the state machine's input", json.dumps(state))
        if self.workers_stopped or self.chaos.strikes("lost wake-up", state["lane"]):
            return
        if self.chaos.strikes("execution runs twice", state["lane"]):
            self.clock.spawn(lambda: self._loop(**state), self.rng.random())
        if self.chaos.strikes("lease expires", state["lane"]):
            self.clock.spawn(lambda: self._expire_lease(state["lane"]), self.rng.random())
        self._loop(**state)

    def _loop(self, lane, turn):
        def work(process):
            if lane in self.running:
                self.chaos.count("two workers on a lane", lane)
            self.running.append(lane)
            try:
                return reconcile(process.services, lane, turn, process.deadline - process.now())
            finally:
                self.running.remove(lane)

        while (result := self._task("reconcile", work)) and result.again:
            self.clock.sleep(result.wait_seconds + 0.05)

    def _task(self, role, function):
        retries = dict.fromkeys(RETRIES, 0)
        while (result := self.invoke(role, function)) in (THROTTLED, FAILED):
            if retries[result] == RETRIES[result]:
                return None
            self.clock.sleep(self.rng.uniform(0, min(2 ** retries[result], 8)))
            retries[result] += 1
        return result

    def _expire_lease(self, lane):
        key = "turns", lane
        if "turn" in (row := self.aws.dynamodb.rows.get(key, {})):
            self.aws.dynamodb.store(key, row | {"lease_until": self.clock.now() - 1})
            self.tick()

    def tick(self):
        def heartbeat(process):
            schedule.tick(process.services)
            return True

        now, verdicts = self.clock.now(), self.promises.verdicts
        overdue = verdicts.overdue_troubles()
        if now >= self._heartbeat_at + IDLE_HEARTBEAT_EVERY or self.aws.dynamodb.has_work():
            self._heartbeat_at = now
            if self._task("schedule", heartbeat):
                verdicts.check(overdue)

    # The stream.

    def _on_change(self, old, new):
        self.promises.written(old or {}, new or {})
        self._wake_publisher()

    def start_publisher(self):
        self.publisher_stopped = False
        self._wake_publisher()

    def _wake_publisher(self):
        if self.aws.dynamodb.stream and not (self._publishing or self.publisher_stopped):
            self._publishing = True
            self.clock.spawn(self._read_stream, 2)

    def _read_stream(self):
        stream = self.aws.dynamodb.stream
        while not self.publisher_stopped and (batch := stream[:100]):
            self.publish_batch(batch)
            del stream[: len(batch)]
            self.records_published += len(batch)
        self._publishing = False

    def publish_batch(self, batch):
        def handler(process):
            if unpublished := publish(process.services, batch):
                process.services.store.unpublished.keep(unpublished)

        for failures in range(STREAM_RETRIES + 1):
            self.clock.sleep(failures)
            if not (self.invoke("publish", handler) or self.chaos.strikes("stream redelivers")):
                return
        self.services.store.unpublished.keep(batch)  # Lambda's failure destination
