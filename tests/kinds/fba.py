"""A seller with FBA stock, for the tests of inventory."""

from spapi_inbox import Inbox
from spapi_inbox.local.simulator.inventory import FIGURES
from spapi_inbox.runtime.clock import MINUTE
from tests.world import SELLER, World

SUMMARIES = "getInventorySummaries"


def stocked(skus=("A", "B"), marketplaces=("US",), *, fields=None, make=World, **settings):
    """A world in which the first load is over. Each SKU has 10 fulfillable units."""
    world = make(subscriptions={"fba_inventory": True}, **settings)
    world.amazon.add_seller(SELLER, marketplaces)
    world.amazon.pool_stock(SELLER, marketplaces)
    world.amazon.seed_stock(SELLER, marketplaces[0], skus, **fields or {})
    world.add_seller(SELLER, marketplaces)
    world.run(MINUTE)
    return world


def change(world, sku, marketplace="US", **fields):
    stock = world.amazon.set_stock(SELLER, marketplace, sku, **fields)
    assert world.deliver(world.amazon.stock_notification(stock)) == []


def rows(world, **filters):
    found = Inbox(world.services).records("inventory").select(filters).all()
    return [each.as_dict() for each in found]


def copy(world, marketplace="US"):
    found = rows(world, marketplace=marketplace, state="present")
    return {row["sku"]: {name: row[name] for name in FIGURES} for row in found}


def is_true(world, marketplace="US"):
    return copy(world, marketplace) == world.amazon.stock_truth(SELLER, marketplace)


def changes(world):
    return [(event["sku"], *event["changes"]) for event in world.events("Inventory Changed")]
