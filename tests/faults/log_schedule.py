"""A schedule for promise 9: racing publishers and faulty followers, while sellers come and go.

The other promises assume that a seller stays, so these schedules are apart from theirs.
"""

import random
from collections import deque
from contextlib import suppress
from functools import partial

from spapi_inbox import Inbox, Problem
from spapi_inbox.domain.lane import Status
from spapi_inbox.runtime.clock import DAY, HOUR, MINUTE
from spapi_inbox.store.status import Survey
from spapi_inbox.store.table import shard
from spapi_inbox.wiring.publish import publish
from tests.faults.chaos import LOG_CHANCES
from tests.faults.cloud import Cloud
from tests.faults.followers import Follower, follow_with_faults
from tests.world import World

SELLERS = {"A1MAIN": ["US", "CA", "DE"], "A2OTHER": ["US"]}
SKUS = ["PLAIN", "A,B #1/é", "THIRD"]
SHARDS = 3
SETTINGS = {"history_retention_days": 1, "full_sweep_hours": 168, "recent_sweep_minutes": 1440}
LONG_SPELL_EVERY = 5  # seeds


class ShardedCloud(Cloud):
    """Each shard of the stream has its own publisher. Faults strike only them and the followers."""

    execute = World.execute

    def __init__(self, seed, share):
        super().__init__(seed, share, **SETTINGS)
        self.chaos.add(LOG_CHANCES)
        self.calm = False
        self.shards = [deque() for _ in range(SHARDS)]  # of (when written, record)
        self._reading = set()

    def tick(self):
        World.tick(self)
        if self.clock.now() >= self._heartbeat_at + 2 * HOUR:
            self._heartbeat_at = self.clock.now()
            self.services.store.surveys.put(Survey(self.clock.now()))

    def _on_change(self, old, new):
        stream = self.aws.dynamodb.stream
        while stream:
            self.shards[shard(new["pk"], SHARDS)].append((self.clock.now(), stream.pop()))
            self._wake_publisher()

    def _wake_publisher(self):
        for number, records in enumerate(self.shards):
            if records and number not in self._reading and not self.publisher_stopped:
                self._reading.add(number)
                self.clock.spawn(partial(self._read_shard, number), self.rng.choice((0, 0, 1, 30)))

    def _read_shard(self, number):
        records = self.shards[number]
        while records and records[0][0] < self.clock.now() - DAY:
            self.chaos.count("the stream drops a record", records.popleft()[1]["eventName"])
        while records and not self.publisher_stopped:
            size = min(len(records), self.rng.choice((1, 3, 100)))
            batch = [records[index][1] for index in range(size)]
            if len(self._reading) > 1:
                self.chaos.count("publishers race")
            if self.chaos.strikes("a batch is kept unpublished"):
                self.services.store.unpublished.keep(batch)
            else:
                self.publish_batch(batch)
            for _ in batch:
                records.popleft()
        self._reading.remove(number)


class LogSchedule:
    def __init__(self, seed):
        self._rng = rng = random.Random(f"log schedule {seed}")
        self.cloud = ShardedCloud(seed, rng.choice((0.35, 0.7)))
        self.chaos, self.promises = self.cloud.chaos, self.cloud.promises
        self._inbox = Inbox(self.cloud.services)
        self._long_spell = seed % LONG_SPELL_EVERY == 0
        self._tokens = {}
        self._followers = []
        self._busy = 0

    def play(self):
        """Raises Broken."""
        with self.promises.reading_the_log():
            self._storm()
            self._settle()
        if self.promises.broken:
            raise self.promises.broken

    def _storm(self):
        rng, cloud = self._rng, self.cloud
        for seller, marketplaces in SELLERS.items():
            self._tokens[seller] = cloud.amazon.add_seller(seller, marketplaces)
            for marketplace in marketplaces:
                cloud.amazon.seed_catalogue(seller, marketplace, SKUS)
            cloud.clock.spawn(partial(self._add, seller), rng.uniform(0, 5))
        self._followers.append(Follower().catch_up(self._inbox))  # it then sleeps until the calm
        for start in (0, rng.uniform(0, 40)):
            self._followers.append(follower := Follower())
            naps = (HOUR, 12 * HOUR) if self._long_spell else (1, 5, 30)
            cloud.clock.spawn(partial(follow_with_faults, follower, cloud, rng, naps), start)
        self._burst()
        if self._long_spell:
            cloud.publisher_stopped = rng.random() < 0.5
            self._burst()
            cloud.run(rng.choice((26, 30)) * HOUR)
            cloud.start_publisher()
            self._burst()

    def _burst(self):
        happenings = {
            self._change: 8,
            self._remove: 2,
            self._add: 3,
            self._pause: 1,
            self._begin: 1,
        }
        for happen in self._rng.choices(list(happenings), happenings.values(), k=8):
            action = partial(self._operate, happen, self._rng.choice(list(SELLERS)))
            self.cloud.clock.spawn(action, self._rng.uniform(5, 40))
        self.cloud.run(70)

    def _operate(self, happen, seller):
        self._busy += 1
        with suppress(Problem):  # such as a seller who is not registered just now
            happen(seller)
        self._busy -= 1

    def _change(self, seller):
        amazon, rng = self.cloud.amazon, self._rng
        now = amazon.listing(*(key := (seller, rng.choice(SELLERS[seller]), rng.choice(SKUS))))
        edit = (
            {"deleted": not now.deleted}
            if now.deleted or rng.random() < 0.3
            else {"quantity": now.version}
        )
        self.cloud.notify(amazon.edit(*key, **edit))

    def _add(self, seller):
        if self.cloud.services.store.lanes.all(seller):
            self.chaos.count("a seller or marketplace is added again")
        marketplaces = SELLERS[seller]
        token = self._tokens[seller]
        self._inbox.add_seller(seller, self._rng.choice((marketplaces, marketplaces[-1:])), token)

    def _remove(self, seller):
        marketplaces = self._rng.choice((None, SELLERS[seller][:1]))
        self._inbox.remove_seller(seller, marketplaces)
        self.chaos.count("a marketplace is removed" if marketplaces else "a seller is removed")

    def _begin(self, seller):
        """A removal that is interrupted before it erases anything."""
        lanes = self.cloud.services.store.lanes
        for lane in lanes.registered(seller):
            self.chaos.count("a removal is interrupted")
            lanes.change(lane.id, status=Status.REMOVED)

    def _pause(self, seller):
        self._rng.choice((self._inbox.pause_seller, self._inbox.resume_seller))(seller)

    def _settle(self):
        cloud = self.cloud
        cloud.calm = True
        self.chaos.calm()
        cloud.run(MINUTE)
        cloud.run_until(lambda: not (self._busy or any(cloud.shards)), within=HOUR, step=7)
        kept = cloud.services.store.unpublished
        for name in list(kept.names()):
            publish(cloud.services, kept.records(name))
        for follower in self._followers:
            follower.catch_up(self._inbox).check(cloud, self.promises.require)
            self.chaos.fired["a cursor expires"] += follower.expiries
