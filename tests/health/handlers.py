"""Runs the real Lambda handlers through an eventful hour, so that they print every metric.

It is a program, `python -m tests.health.handlers SELLERS`, because Powertools takes over the log.
"""

import json
import runpy
import sys
from types import SimpleNamespace

from spapi_inbox.runtime.clock import HOUR, MINUTE
from spapi_inbox.wiring.services import Services
from tests.health.watched import WatchedWorld

CONTEXT = SimpleNamespace(aws_request_id="request", get_remaining_time_in_millis=lambda: 60_000)


class HandlerWorld(WatchedWorld):
    def __init__(self):
        super().__init__()
        self.handlers = {}
        for name in ("ingest", "reconcile", "schedule"):
            Services.in_lambda = lambda name=name: self.functions[name]
            self.handlers[name] = runpy.run_path(f"functions/{name}.py")["handler"]

    def deliver(self, *messages):
        records = [{"messageId": "id", "body": json.dumps(message)} for message in messages]
        return self.handlers["ingest"]({"Records": records}, CONTEXT)["batchItemFailures"]

    def execute(self, state):
        while (state := self.handlers["reconcile"](state, CONTEXT))["again"]:
            self.run(state["wait_seconds"] + 0.05)

    def tick(self):
        self.handlers["schedule"]({}, CONTEXT)


def main(sellers):
    world = HandlerWorld()
    for seller in sellers:
        world.add_seller(seller)
        listing = world.amazon.create(seller, "US", f"SKU-{seller}")
        world.amazon.inject(429, seller=seller, times=1)
        world.run(MINUTE)
        for _ in range(20):  # each overtakes a read
            message = world.amazon.notification(listing)
            world.deliver(message, message)
            world.run(0.1)
        world.run(HOUR)
        world.amazon.edit(seller, "US", listing.sku, title="Unannounced")
        world.run(20 * MINUTE)
    world.notify(listing)
    world.run(5)
    health = world.health()
    print(json.dumps({"seconds_since_read": health.checked_at - health.last_read_at}))


if __name__ == "__main__":
    main([f"A{number}SELLER" for number in range(int(sys.argv[1]))])
