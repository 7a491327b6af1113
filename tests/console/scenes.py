"""Deployments worth looking at."""

import random

from spapi_inbox.local.simulator import Issue
from spapi_inbox.runtime.clock import MINUTE, iso
from spapi_inbox.wiring import schedule
from tests.health.watched import count_as_subscribed
from tests.triage.samples import new_secret, order, sent
from tests.world import SELLER

SKUS = ("MUG-RED-12OZ", "MUG-BLUE-12OZ", "KETTLE-1.7L", "TEAPOT/CAST-IRON", "SCALE-5KG", "TRAY-OAK")


def busy(world, minutes=20):
    """Changes on both channels, and orders, rising and falling."""
    chance = random.Random(1)
    world.tick = lambda: schedule.tick(world.functions["schedule"])
    count_as_subscribed(world.services, *world.add_seller())
    world.amazon.seed_catalogue(SELLER, "US", SKUS)
    for minute in range(minutes):
        for _ in range(chance.randint(1, 3) + abs(minute % 50 - 25) // 3):
            issues = [Issue(enforcement="LISTING_SUPPRESSED")] if chance.random() < 0.3 else []
            changes = {"quantity": chance.randint(1, 40), "issues": issues, "buyable": not issues}
            listing = world.amazon.edit(SELLER, "US", chance.choice(SKUS), **changes)
            world.run(chance.uniform(0.3, 2))
            types = ("LISTINGS_ITEM_STATUS_CHANGE", "LISTINGS_ITEM_MFN_QUANTITY_CHANGE")
            world.notify(listing, type=chance.choice(types))
        world.deliver(order(f"order-{minute}") | {"EventTime": iso(world.clock.now() - 0.4)})
        world.run(MINUTE - world.clock.now() % MINUTE + 5)
    world.events()


def failing(world):
    """Adds a failed read, holds and dead letters to a busy deployment."""
    fail(world, SKUS[0], "Amazon answered 500: We encountered an internal error.")
    world.deliver(sent("stranger", SellerId="A2STRANGER"), new_secret("secret"))
    world.aws.sqs.put("dlq", "not json")
    world.aws.sqs.put("dlq", sent("unstored"))


def fail(world, sku, error):
    work = ticket = world.work(sku)
    while not work.failed:
        work = work.fail(max(work.retry_at, world.clock.now()), error)
    assert world.services.store.work.complete(ticket, work)
