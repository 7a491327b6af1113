"""The real ingest, reconcile, schedule and publish code, between a fake AWS and the simulator.

world = World()
world.add_seller("A1SELLER", ["US"])
world.notify(world.amazon.create("A1SELLER", "US", "SKU-1"))
world.run(seconds=2)  # simulated: a day takes a moment
assert world.copy("A1SELLER", "US") == world.truth("A1SELLER", "US")
"""

import json
import random
from itertools import count

from spapi_inbox.admin.sellers import registry
from spapi_inbox.domain.lane import lane_id
from spapi_inbox.domain.marketplaces import find_marketplace
from spapi_inbox.domain.record import State
from spapi_inbox.domain.work import WorkKey
from spapi_inbox.kinds.listings.work import LISTING
from spapi_inbox.kinds.registry import KINDS
from spapi_inbox.local.simulator import Simulator
from spapi_inbox.reconcile.turns import RECONCILE_TIMEOUT
from spapi_inbox.reconcile.wakeups import due_work
from spapi_inbox.runtime.clock import MINUTE
from spapi_inbox.runtime.environment import Environment
from spapi_inbox.store.secrets import Credentials
from spapi_inbox.store.subscriptions import Subscription
from spapi_inbox.wiring.ingest import new_batch, new_ingest
from spapi_inbox.wiring.publish import publish
from spapi_inbox.wiring.reconcile import reconcile
from spapi_inbox.wiring.schedule import start_first_loads, wake_due_lanes
from spapi_inbox.wiring.services import Services
from tests.world.aws import Aws
from tests.world.clock import SimulatedClock, SimulatedExecutor

APPLICATION = "amzn1.sp.solution.simulator"
SELLER = "A1SELLER"
ROLES = ("operator", "ingest", "reconcile", "schedule", "publish")


def backstop(services):
    """The half of the schedule that the pipeline needs. The other half reports health."""
    due = due_work(services.store.work, services.clock, 1)
    wake_due_lanes(services, services.store.lanes.registered(), due)


class World:
    """Keyword arguments are settings. `services` is the operator's; each function has its own."""

    def __init__(self, *, seed=0, latency=0.2, lag=0, kinds=KINDS, **settings):
        self.kinds = kinds
        self.clock = SimulatedClock()
        self.amazon = Simulator(clock=self.clock, seed=seed, latency=latency, lag=lag)
        self.aws = Aws(
            self.clock, lambda state: self.clock.spawn(lambda: self.execute(state), 0.05)
        )
        self.aws.secretsmanager.values["application"] = "a placeholder"
        self.rng = random.Random(seed)
        self.running = []  # the lanes that are in an invocation now
        self._message_ids = count()
        self._unswept = set()  # sellers
        self.deploy(**settings)
        credentials = Credentials(self.amazon.client_id, self.amazon.client_secret)
        self.services.store.secrets.set_credentials(credentials)
        self.clock.spawn(self._every_minute, after=MINUTE)

    def deploy(self, **settings):
        """Start every function afresh with these settings."""
        self.environment = Environment(
            settings=json.dumps({"application_ids": [APPLICATION]} | settings),
            name="spapi-inbox",
            table="table",
            bucket="bucket",
            queue_url="queue",
            dlq_url="dlq",
            rule_dlq_url="rule-dlq",
            bus="bus",
            state_machine_arn="machine",
            application_secret="application",
            amazon_endpoint="http://127.0.0.1/{region}",
            token_url="http://127.0.0.1/auth/o2/token",
        )
        self.functions = {role: self.new_services(role) for role in ROLES}
        self.services = self.functions["operator"]
        self.ingest = new_ingest(self.functions["ingest"])

    def new_services(self, role):
        return Services(
            self.environment,
            self.aws.clients(role),
            kinds=self.kinds,
            transport=lambda *request: self.amazon.handle(*request),
            clock=self.clock,
            rng=self.rng,
            executor=lambda threads: SimulatedExecutor(self.clock),
        )

    def add_seller(self, seller=SELLER, marketplaces=("US",), *, sweeps=True):
        """Register a seller on both sides. Without `sweeps`, only notifications cause reads."""
        token = self.amazon.add_seller(seller, marketplaces)
        if sweeps:
            return registry.add_seller(self.services, seller, marketplaces, token)
        self._unswept.add(seller)
        found = list(map(find_marketplace, marketplaces))
        lanes = []
        for region in dict.fromkeys(marketplace.region for marketplace in found):
            ids = [marketplace.id for marketplace in found if marketplace.region == region]
            self.services.store.secrets.set_refresh_token(lane_id(seller, region), token)
            lanes.append(self.services.store.lanes.register(seller, region, ids, self.clock.now()))
        return lanes

    def subscribe(self, lane, type):
        """Subscribe on both sides, as `subscriptions reconcile` would."""
        id = self.amazon.subscribe(lane.seller_id, type, region=lane.region)
        self.services.store.subscriptions.put(Subscription(id, lane.id, type, "1.0"))

    def deliver(self, *messages, receives=1):
        """One invocation of ingest. Returns the ids, also receipt handles, of what failed."""
        records = [
            {
                "messageId": (id := str(next(self._message_ids))),
                "receiptHandle": id,
                "body": message if isinstance(message, str) else json.dumps(message),
                "attributes": {"ApproximateReceiveCount": str(receives)},
            }
            for message in messages
        ]
        response = new_batch(self.functions["ingest"], self.ingest).run({"Records": records})
        return [failure["itemIdentifier"] for failure in response["batchItemFailures"]]

    def notify(self, *listings, type="LISTINGS_ITEM_STATUS_CHANGE"):
        """Deliver a notification about each of the simulator's listings, in full batches."""
        messages = [self.amazon.notification(listing, type) for listing in listings]
        for start in range(0, len(messages), 10):
            assert self.deliver(*messages[start : start + 10]) == []

    def run(self, seconds):
        self.clock.sleep(seconds)

    def run_until(self, condition, within, step=1):
        """Returns the seconds that it took."""
        start = self.clock.now()
        while not condition():
            assert self.clock.now() - start < within, (
                f"still false after {within} simulated seconds"
            )
            self.run(step)
        return self.clock.now() - start

    def execute(self, state):
        """What the state machine does for a lane."""
        while True:
            self.running.append(state["lane"])
            try:
                services = self.functions["reconcile"]
                result = reconcile(services, state["lane"], state["turn"], RECONCILE_TIMEOUT)
            finally:
                self.running.remove(state["lane"])
            if not result.again:
                return
            self.clock.sleep(result.wait_seconds + 0.05)

    def tick(self):
        """The schedule. A minute in which it would find nothing is skipped, for speed."""
        if self.aws.dynamodb.has_work():
            backstop(self.functions["schedule"])
        if any(kind.switched_by for kind in self.functions["schedule"].kinds_on):
            lanes = self.functions["schedule"].store.lanes.registered()
            swept = [lane for lane in lanes if lane.seller_id not in self._unswept]
            start_first_loads(self.functions["schedule"], swept)

    def events(self, detail_type="Listing Changed"):
        """Publish what the stream holds, and return the details of all such events so far."""
        services, stream = self.functions["publish"], self.aws.dynamodb.stream
        while stream:
            batch = stream[:100]
            if unpublished := publish(services, batch):
                services.store.unpublished.keep(unpublished)
            del stream[: len(batch)]
        entries = self.aws.events.entries
        return [json.loads(e["Detail"]) for e in entries if e["DetailType"] == detail_type]

    def key(self, name, seller=SELLER, marketplace="US", kind=LISTING):
        found = find_marketplace(marketplace)
        return WorkKey(
            lane_id(seller, found.region), kind, found.id if kind.per_marketplace else "", name
        )

    def work(self, *where, **options):
        key = self.key(*where, **options)
        return self.services.store.work.tickets([key]).get(key)

    def document(self, *where, **options):
        key = self.key(*where, **options)
        return self.services.store.records.get([key]).get(key)

    def lane(self, seller=SELLER, marketplace="US"):
        return self.services.store.lanes.get(self.key("", seller, marketplace).lane)

    def copy(self, seller=SELLER, marketplace="US"):
        """Our documents by SKU, less the deleted ones."""
        scope = self.key("", seller, marketplace)
        keys = [
            work.key
            for work in self.services.store.work.scan(LISTING, scope.lane, scope.marketplace_id)
        ]
        documents = self.services.store.records.get(keys).values()
        return {d.key.name: d.item for d in documents if d.state is not State.DELETED}

    def truth(self, seller=SELLER, marketplace="US"):
        return self.amazon.truth(seller, marketplace, self.services.settings.datasets)

    def _every_minute(self):
        self.clock.spawn(self._every_minute, after=MINUTE)
        self.amazon.tick()
        self.tick()
