"""One schedule: a storm of changes and faults, then calm, in which the copy must converge."""

import json
import random
from functools import partial
from unittest.mock import patch

from spapi_inbox import Inbox
from spapi_inbox.domain.marketplaces import find_marketplace
from spapi_inbox.local.simulator import Issue
from spapi_inbox.runtime.clock import DAY, HOUR, MINUTE
from spapi_inbox.store import bodies
from spapi_inbox.wiring import health
from spapi_inbox.wiring.publish import publish
from tests.faults.broken import CONVERGENCE, ISOLATION, NOTHING_LOST
from tests.faults.chaos import COMMANDS
from tests.faults.cloud import Cloud
from tests.faults.followers import Follower
from tests.faults.long_faults import LONG_FAULTS
from tests.health.watched import count_as_subscribed

MAIN, OTHER = "A1MAIN", "A2OTHER"
US, CA, DE = (find_marketplace(country).id for country in ("US", "CA", "DE"))
# An ordinary listing, one that can't be batched, and one that search leaves out.
SKUS = {"PLAIN": {}, "A,B #1/é": {}, "HIDDEN": {"searchable": False}}
SETTINGS = {"full_sweep_hours": 1, "recent_sweep_minutes": 60, "recheck_after_seconds": [45]}
NEW_SECRET = {"applicationOAuthClientNewSecret": {"newClientSecret": "amzn1.oa2-cs.v1.next"}}
ISSUES = Issue(), Issue("8541", enforcement="LISTING_SUPPRESSED"), Issue("18448", "WARNING")
MORE_THAN_A_PAGE = [f"SKU-{number}" for number in range(24)]
POISONED = MAIN, US, "POISON"  # its reads fail until every other listing has converged
LONGEST_LAG = 2 * MINUTE
FALSE_404S_FOR = 9 * MINUTE  # for longer, one SKU's can't be told from a deletion
EDITS_DURING_READS = 4
CONVERGE_WITHIN = DAY
HOT_KEY_EVERY = 23  # seeds
LONG_FAULT_EVERY = 10  # seeds. The kinds take turns, so that a short run has them all.


def seeds_like(seed):
    """This seed, and later ones that have the same long fault if it has one."""
    step = 1 if seed % LONG_FAULT_EVERY else LONG_FAULT_EVERY * len(LONG_FAULTS)
    return range(seed, seed + 1000 * step, step)


class Schedule:
    settings = SETTINGS

    def __init__(self, seed, share=None):
        self._rng = rng = random.Random(f"schedule {seed}")
        share = rng.choice((0.15, 0.35, 0.7)) if share is None else share
        self.cloud = Cloud(seed, share, max_running_lanes=rng.choice((1, 5)), **self.settings)
        self.chaos, self.promises = self.cloud.chaos, self.cloud.promises
        self.keys = []
        self._has_hot_key = seed % HOT_KEY_EVERY == 1
        turn, rest = divmod(seed, LONG_FAULT_EVERY)
        self._long_fault = None if rest else list(LONG_FAULTS)[turn % len(LONG_FAULTS)]
        self.lag = 0  # of every change, while a long fault lasts
        self._amazon = self.cloud.amazon
        self._edits_during_reads = EDITS_DURING_READS
        self._false_404s = None
        self._poison = None
        self._follower = Follower().catch_up(Inbox(self.cloud.services))  # from the empty log

    def play(self):
        """Raises Broken."""
        # Some schedules keep every body in the bucket, as if it were large.
        inline = 0 if self._rng.random() < 0.1 else bodies.MAX_INLINE_BYTES
        with self.promises.reading_the_log(), patch.object(bodies, "MAX_INLINE_BYTES", inline):
            self._storm()
            self.settle()

    def add_seller(self, seller, marketplaces, skus, subscribed=True):
        self._amazon.add_seller(seller, marketplaces)
        for marketplace in marketplaces:
            for sku in skus:
                self._amazon.seed_catalogue(seller, marketplace, [sku], **SKUS.get(sku, {}))
                self.keys.append((seller, marketplace, sku))
            self.promises.verdicts.importing.add((seller, marketplace))
        for lane in self.cloud.add_seller(seller, marketplaces):
            if subscribed:
                self.cloud.subscribe(lane, "ITEM_PRODUCT_TYPE_CHANGE")
                count_as_subscribed(self.cloud.services, lane)
            else:
                self.promises.verdicts.unsubscribed.add(seller)

    def run(self, seconds):
        self.cloud.run(seconds)
        if self.promises.broken:
            raise self.promises.broken

    def settle(self):
        """No more faults or changes. The operator confirms deletions, redrives and republishes."""
        cloud = self.cloud
        self.chaos.calm()
        self._amazon.after_answer = None
        if self._false_404s:
            self._false_404s.clear()
        if OTHER in self._amazon.accounts.sellers and self._amazon.accounts.sellers[OTHER].revoked:
            self._converge(ISOLATION, [key for key in self.keys if key[0] != OTHER])
            self._amazon.reauthorize(OTHER)
        if self._poison:
            self._converge(CONVERGENCE, self.keys)
            self._poison.clear()
            self.keys.append(POISONED)
        self._converge(CONVERGENCE, self.keys)
        if dead := [message for message in cloud.dlq if not self.promises.is_junk(message.body)]:
            self.chaos.count("dead letter redriven")
            for message in dead:
                cloud.dlq.remove(message)
                cloud.send(message.body)
            self._converge(CONVERGENCE, self.keys)
        junk_only = all(self.promises.is_junk(message.body) for message in cloud.dlq)
        self.promises.require(junk_only, NOTHING_LOST, "a redriven message came back")
        kept = cloud.services.store.unpublished
        for name in list(kept.names()):
            self.promises.no_secret("the bucket", cloud.aws.s3.objects[name].decode())
            assert publish(cloud.services, kept.records(name)) == []
        self.promises.check_events()
        self._follower.catch_up(Inbox(cloud.services)).check(cloud, self.promises.require)
        for scope in dict.fromkeys(key[:2] for key in self.keys):
            self.promises.require(cloud.copy(*scope) == cloud.truth(*scope), CONVERGENCE, scope)
        self.run(0)

    def tidy_up(self):
        """After `settle`, the operator drops junk and holds, and subscribes every seller."""
        services = self.cloud.services
        self.cloud.dlq.clear()
        for held in list(services.store.holds.all()):
            services.store.holds.delete(held.id)
        for lane in services.store.lanes.registered():
            count_as_subscribed(services, lane)
        self.promises.verdicts.unsubscribed.clear()

    def _converge(self, promise, keys):
        started, step = self.cloud.clock.now(), 5
        spared = POISONED[2] if POISONED not in self.keys else None
        while not self.cloud.idle or self.promises.differences(keys, spared):
            if self.cloud.clock.now() - started > CONVERGE_WITHIN:
                self.promises.require(False, promise, self.promises.differences(keys, spared))
            self.run(step)
            if step > 5 * MINUTE:
                self._confirm_deletions()
            step = min(step * 2, 5 * MINUTE + 7)

    def _confirm_deletions(self):
        """Only when `health` asks for it, as it must where no listing is left to give proof."""
        if any(copy.state == "missing" for copy in self.promises.copies.of.values()):
            reasons = health.check(self.cloud.services).reasons
            if any("confirm-deleted" in reason.command + reason.text for reason in reasons):
                self.chaos.count("operator confirms deletions")
                self.promises.copies.confirmed_at = self.cloud.clock.now()
                Inbox(self.cloud.services).confirm_deleted()

    def _storm(self):
        rng, clock = self._rng, self.cloud.clock
        skus = ["PLAIN", *(sku for sku in SKUS if sku != "PLAIN" and rng.random() < 0.4)]
        if rng.random() < 0.04:
            skus += MORE_THAN_A_PAGE
        self.add_seller(MAIN, [US, CA] if rng.random() < 0.15 else [US], skus)
        if rng.random() < 0.2:
            self.add_seller(OTHER, [DE], ["PLAIN"], subscribed=rng.random() < 0.7)
            if rng.random() < 0.5:
                clock.spawn(self._revoke, rng.uniform(0, 10))
        if rng.random() < 0.1:
            self.chaos.count("a listing that can't be read")
            self._amazon.create(*POISONED)
            self._poison = self._amazon.inject(rng.choice((400, 500)), sku=POISONED[2])
        self._amazon.after_answer = self._after_answer
        if rng.random() < 0.25 and not self._long_fault:
            clock.spawn(self._begin_false_404s, rng.uniform(0, 10))
        if self._has_hot_key:
            clock.spawn(self._heat, rng.uniform(0, 6))
        # A burst during the import or just after, and sometimes one when deletions fall due.
        bursts = [rng.choice((0, 6))] + [10 * MINUTE + rng.uniform(0, 70)] * (rng.random() < 0.15)
        for start in bursts:
            self._burst(start)
        if self._long_fault:
            self.run(rng.choice((0, 7, 70)))
            self._suffer(self._long_fault)
        else:
            self.run(bursts[-1] + rng.choice((10, 70)))

    def _burst(self, start):
        rng = self._rng
        happenings = {
            self.change: 12,
            self.finish_feed: 1,
            self._noted: 1,
            self._unwelcome: 2,
            self._operate: 2,
        }
        for happen in rng.choices(list(happenings), happenings.values(), k=rng.randint(2, 5)):
            self.cloud.clock.spawn(happen, start + rng.uniform(0, 3))

    def _suffer(self, long_fault):
        """Changes go on while it lasts. Now and then the other faults do too."""
        rng, clock = self._rng, self.cloud.clock
        lasts = rng.choice((0.75, 0.75, 1.5, 3, 7)) * HOUR
        self.chaos.count(long_fault)
        clock.spawn(self.chaos.calm, rng.choice((MINUTE, 15 * MINUTE, HOUR)))
        if rng.random() < 0.5:
            clock.spawn(partial(self.change, self.keys[0], only="deleted"), rng.uniform(0, 60))
        for _ in range(rng.randint(2, 4)):
            clock.spawn(self.change, rng.uniform(0, lasts))
        clock.spawn(
            partial(Inbox(self.cloud.services).refresh, seller_id=MAIN), rng.uniform(0, 600)
        )
        with LONG_FAULTS[long_fault](self, rng):
            self.run(lasts)
        self.chaos.note("the end of", long_fault)

    def _heat(self):
        """One listing changes faster than it can be read."""
        self.chaos.count("a hot key", key := self.keys[0])
        for _ in range(40):
            self.change(key, only="quantity")
            self.cloud.clock.sleep(self._rng.uniform(0.05, 0.2))

    def change(self, key=None, only=None):
        rng, amazon = self._rng, self._amazon
        lag = rng.uniform(0, LONGEST_LAG) if self.chaos.strikes("Amazon lags") else self.lag
        if key is None and rng.random() < 0.1:
            self.keys.append(key := (*rng.choice(self.keys)[:2], f"NEW-{len(self.keys)}"))
            listing = amazon.create(*key, lag=lag)
        else:
            now = amazon.listing(*(key := key or rng.choice(self.keys)))
            edits = {
                "deleted": True,
                "buyable": not now.buyable,
                "discoverable": not now.discoverable,
                "quantity": now.quantity + 1,
                "issues": () if now.issues else [rng.choice(ISSUES)],
                "product_type": f"TYPE_{now.version}",
                "price": f"{now.version}.00",  # Amazon announces no price
            }
            name = only or rng.choice(list(edits))
            edit = {"deleted": False} if now.deleted else {name: edits[name]}
            listing = amazon.edit(*key, lag=lag, **edit)
        self.chaos.note("Amazon has", key, listing.version, "deleted" * listing.deleted, lag)
        subscribed = key[0] not in self.promises.verdicts.unsubscribed
        for message in amazon.notifications_for(listing) if subscribed else ():
            if not self.chaos.strikes("notification lost"):
                seller, marketplace, sku = key
                text = json.dumps(message)
                name = listing.asin if "PRODUCT_TYPE_CHANGE" in text else sku
                subject = seller, marketplace if marketplace in text else None, name
                self._send(message, "read", subject)

    def finish_feed(self):
        seller, marketplace, sku = self._rng.choice(self.keys)
        message = self._amazon.finish_feed(seller, marketplace, issues={sku: Issue()})
        feed_id = message["payload"]["feedProcessingFinishedNotification"]["feedId"]
        self._send(message, "read", (seller, "", feed_id))

    def _operate(self):
        inbox, rng = Inbox(self.cloud.services), self._rng
        self.chaos.count(what := rng.choice(COMMANDS))
        if what == "operator refreshes":
            inbox.refresh(seller_id=MAIN)
        elif what == "operator starts a sweep":
            inbox.start_sweep(MAIN)
        else:
            inbox.pause_seller(MAIN)
            self.cloud.clock.sleep(rng.uniform(0, 5))
            inbox.resume_seller(MAIN)

    def _noted(self):
        self._send(
            self._amazon.message("A_NEW_TYPE", {"SellerId": MAIN} | NEW_SECRET, MAIN), "note"
        )

    def _unwelcome(self):
        message = self._amazon.notification(self._amazon.listing(*self.keys[0]), channel="sqs")
        match self._rng.choice(("junk", "unregistered", "secret", "conflict")):
            case "junk":
                self.promises.expect(body := json.dumps(NEW_SECRET)[:-1], "junk", "reject")
                self.cloud.send(body)
            case "unregistered":
                message["Payload"]["SellerId"] = "A3STRANGER"
                self._send(message, "hold")
            case "secret":
                type = "APPLICATION_OAUTH_CLIENT_NEW_SECRET"
                self._send(self._amazon.message(type, NEW_SECRET, MAIN), "hold")
            case "conflict":
                self._send(message, "read", self.keys[0], expires=False)
                id = message["NotificationMetadata"]["NotificationId"]
                self.cloud.clock.sleep(5)
                if self.promises.recorded[id]:
                    message["Payload"]["Sku"] = "ANOTHER"
                    self._send(message, "hold", expires=False)

    def _send(self, message, outcome, subject=None, expires=True):
        bare, body = message.get("detail", message), json.dumps(message)
        metadata = bare.get("NotificationMetadata") or bare["notificationMetadata"]
        id = metadata.get("NotificationId") or metadata["notificationId"]
        self.promises.expect(body, id, outcome, subject)
        self.chaos.note("Amazon sends", id, outcome, subject)
        self.cloud.send(body, self._rng.uniform(0, 8) if self.chaos.strikes("reordering") else 0)
        if self.chaos.strikes("duplicate"):
            # It comes by the other channel, if the first was EventBridge.
            self.promises.expect(again := json.dumps(bare), id, outcome, subject)
            self.cloud.send(again, delay := self._rng.choice((0, 0.05, 2, 6)))
            if expires and delay > 1:
                self.cloud.clock.spawn(partial(self._expire, id), delay - 0.5)

    def _expire(self, id):
        table = self.cloud.aws.dynamodb
        for key in [key for key in table.rows if key[0] == f"inbox#{id}"]:
            if self.chaos.strikes("inbox row removed", id):
                self.promises.removed[id] += 1
                table.store(key, None)
            elif self.chaos.strikes("inbox row expired", id):
                table.rows[key] = table.rows[key] | {"expires": int(self.cloud.clock.now()) - DAY}

    def _after_answer(self, call, response):
        if self._false_404s and self._false_404s.hits:
            self.chaos.count("false 404")
            self._false_404s.hits = 0
        asked = call.seller_id, call.query.get("marketplaceIds")
        keys = [key for key in self.keys if key[:2] == asked and key[2] in call.skus]
        if keys and self._edits_during_reads and self.chaos.strikes("edit during a read"):
            self._edits_during_reads -= 1
            self.change(self._rng.choice(keys))

    def _begin_false_404s(self):
        sku = self._rng.choice((None, "PLAIN"))
        self._false_404s = self._amazon.inject("not_found", sku=sku, probability=0.8)
        self.cloud.clock.spawn(self._false_404s.clear, self._rng.uniform(5, FALSE_404S_FOR))

    def _revoke(self):
        self.chaos.count("token revoked")
        self._amazon.revoke(OTHER)
