"""The soak: a long stream of deliveries to the deployed local stack, whose functions are killed.

Run it with `make soak`. It exits with 1 unless every notification is in the inbox once and marked
its listing, only junk is in the DLQ, and the copy equals the simulator's.
"""

import argparse
import json
import os
import random
import signal
import subprocess
import sys
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from spapi_inbox.local.observer import Observer, notification_id, wait_for
from spapi_inbox.local.sandbox import default_settings, simulated_stack
from spapi_inbox.local.signals import interruptible
from spapi_inbox.local.simulator import Issue, Simulator
from spapi_inbox.runtime.batching import chunks

DUPLICATES, JUNK = 0.2, 0.001  # shares of the deliveries
LONGEST_BURST = 200  # notifications in a row for one seller, as after a feed
BACKLOG = 500  # The emulator's SQS slows with its depth, so it is fed as it drains.
HIDDEN_FOR = 35  # seconds, for a killed batch: just over ingest's timeout, where the stack has 180
PATIENCE = 1200  # seconds; ingest puts a message off for 900 if its second receive fails
CHANGES = (
    lambda listing: {"buyable": not listing.buyable},
    lambda listing: {"quantity": listing.quantity + 1},
    lambda listing: {"issues": [] if listing.issues else [Issue()]},
)


class Soak:
    def __init__(self, stack, amazon, *, sellers, listings, seed=0):
        self.stack, self.amazon, self.chance = stack, amazon, random.Random(seed)
        self.sellers = [f"A{number:02}SOAK" for number in range(sellers)]
        self.skus = {}  # by seller
        self._senders = self._bursts()
        self.sent = []  # each notification once
        self.marks = Counter()  # by (seller, SKU)
        self.junk = []
        self.kills = 0
        stack.services.aws("sqs").set_queue_attributes(
            QueueUrl=stack.services.environment.queue_url,
            Attributes={"VisibilityTimeout": str(HIDDEN_FOR)},
        )
        for seller in self.sellers:
            token = amazon.add_seller(seller, ["US"])
            self.skus[seller] = amazon.seed_catalogue(seller, "US", listings)
            stack.inbox.add_seller(seller, ["US"], token)
        for seller in self.sellers:
            wait_for("the import", lambda s=seller: self._settled(s), PATIENCE, every=2)

    def deliver(self, deliveries, kill_every, report=lambda sent: None):
        """Send the stream, and kill a function's process after every `kill_every` deliveries."""
        kinds = ["duplicate"] * round(deliveries * DUPLICATES)
        kinds += ["junk"] * max(round(deliveries * JUNK), 1)
        kinds += ["new"] * (deliveries - len(kinds) - 1)
        self.chance.shuffle(kinds)
        queue, sent = self.stack.services.environment.queue_url, 0
        for batch in chunks(["new", *kinds], 100):
            wait_for("the queue", lambda: self.stack.depth(queue) < BACKLOG, PATIENCE, every=0.25)
            self.stack.send([self._message(kind) for kind in batch])
            sent += len(batch)
            if kill_every and sent % kill_every == 0:
                self._kill()
            report(sent)
        wait_for("an empty queue", lambda: not self.stack.depth(queue), PATIENCE, every=1)
        for seller in self.sellers:
            wait_for("the reads", lambda s=seller: self._clean(s), PATIENCE, every=1)

    def faults(self):
        """What is wrong at the end."""
        stack, services = self.stack, self.stack.services
        ids = [notification_id(json.loads(body)) for body in self.sent]
        rows = Counter(
            entry.notification_id
            for entry in services.store.inbox.summaries(page=20_000)
            if entry.seller_id in self.sellers
        )
        listings = [one for s in self.sellers for one in stack.inbox.listings(seller_id=s)]
        # Sweeps mark too, so only a generation that is too low proves a fault.
        found = {
            "not in the inbox once": [id for id in ids if rows[id] != 1],
            "marked too seldom": [
                one.sku for one in listings if one.generation <= self.marks[one.seller_id, one.sku]
            ],
            "unlike the simulator's": [
                sku
                for seller in self.sellers
                for sku in stack.differences(self.amazon, seller, "US")
            ],
        }
        dead, junk = Counter(stack.take(services.environment.dlq_url)), Counter(self.junk)
        found |= {"in the DLQ but not junk": [*dead - junk], "junk not in the DLQ": [*junk - dead]}
        return [f"{len(each)} {name}, such as {each[0]}" for name, each in found.items() if each]

    def _message(self, kind):
        if kind == "junk":
            self.junk.append(f"junk {len(self.junk)}")
            return self.junk[-1]
        if kind == "duplicate":  # half of them hard on the heels of the first delivery
            return self.chance.choice(self.chance.choice([self.sent[-10:], self.sent]))
        seller = next(self._senders)
        sku = self.chance.choice(self.skus[seller])
        change = self.chance.choice(CHANGES)(self.amazon.listing(seller, "US", sku))
        [message] = self.amazon.notifications_for(self.amazon.edit(seller, "US", sku, **change))
        self.marks[seller, sku] += 1
        self.sent.append(json.dumps(message))
        return self.sent[-1]

    def _bursts(self):
        while True:
            for seller in self.chance.sample(self.sellers, len(self.sellers)):
                yield from [seller] * self.chance.randint(1, LONGEST_BURST)

    def _clean(self, seller):
        return not any(listing.dirty for listing in self.stack.inbox.listings(seller_id=seller))

    def _settled(self, seller):
        return not self.stack.differences(self.amazon, seller, "US")

    def _kill(self):
        if victims := function_processes():
            with suppress(ProcessLookupError):
                os.kill(self.chance.choice(victims), signal.SIGKILL)
                self.kills += 1


def function_processes():
    """The ids of the Python processes under the emulator that this process started."""
    table = subprocess.check_output(["ps", "-Aww", "-o", "pid=,ppid=,args="], text=True)
    rows = [
        (int(id), int(parent), args) for id, parent, *args in map(str.split, table.splitlines())
    ]
    ours = {id for id, parent, args in rows if parent == os.getpid() and "ministack" in args}
    return [id for id, parent, args in rows if parent in ours and "python" in Path(args[0]).name]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--deliveries", type=int, default=100_000)
    parser.add_argument("--sellers", type=int, default=20)
    parser.add_argument("--listings", type=int, default=100, help="of each seller")
    parser.add_argument("--kill-every", type=int, default=500, help="deliveries: a multiple of 100")
    parser.add_argument("--seed", type=int, default=0)
    asked = parser.parse_args()
    amazon, began = Simulator(seed=asked.seed, latency=0.2), time.monotonic()

    def say(text):
        print(f"{time.monotonic() - began:6.0f} s  {text}", flush=True)

    with (
        interruptible(),
        TemporaryDirectory(prefix="spapi-inbox-soak-") as folder,
        simulated_stack(Path(folder), default_settings(), amazon) as variables,
    ):
        stack = Observer(variables)
        soak = Soak(stack, amazon, sellers=asked.sellers, listings=asked.listings, seed=asked.seed)
        say(f"Imported {asked.listings} listings for each of {asked.sellers} sellers.")
        soak.deliver(
            asked.deliveries,
            asked.kill_every,
            lambda sent: sent % 1000 or say(f"{sent:,} sent, {soak.kills} processes killed"),
        )
        duplicates = asked.deliveries - len(soak.sent) - len(soak.junk)
        say(
            f"Drained {len(soak.sent):,} notifications, {duplicates:,} duplicates and "
            f"{len(soak.junk):,} junk, through {soak.kills} kills."
        )
        faults = soak.faults()
    say("FAILED: " + "; ".join(faults) if faults else "Passed.")
    return 1 if faults else 0


if __name__ == "__main__":
    try:
        sys.exit(main())
    except KeyboardInterrupt:
        sys.exit("Stopped.")
