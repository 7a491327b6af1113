import pytest

from spapi_inbox.admin.python_api import Inbox
from spapi_inbox.local.simulator import Issue
from spapi_inbox.runtime.clock import HOUR, MINUTE
from spapi_inbox.wiring.publish import publish
from tests.world import SELLER, World

LEAVER = "A2LEAVER"
SUPPRESSED = {"buyable": False, "issues": [Issue("90220", enforcement="LISTING_SUPPRESSED")]}


@pytest.fixture(scope="session")
def story():
    """A world that has published every type of event, truncated and redriven ones among them."""
    world = World()
    amazon, inbox = world.amazon, Inbox(world.services)

    def tell(*listings):
        world.notify(*listings)
        world.run(MINUTE)
        world.events()

    world.add_seller(SELLER)
    world.add_seller(LEAVER, sweeps=False)
    world.run_until(lambda: world.events("Import Finished"), HOUR, step=10)
    tell(*(amazon.create(SELLER, "US", sku) for sku in ("LATE", "FIXED", "GONE", "LARGE")))

    world.aws.events.refuses = lambda entry: True
    tell(amazon.edit(SELLER, "US", "LATE", **SUPPRESSED))
    world.aws.events.refuses = lambda entry: False
    tell(amazon.edit(SELLER, "US", "LATE", quantity=1, title="A new title"))
    unpublished = world.services.store.unpublished
    for name in unpublished.names():
        assert publish(world.services, unpublished.records(name)) == []

    tell(amazon.edit(SELLER, "US", "FIXED", **SUPPRESSED))
    tell(amazon.edit(SELLER, "US", "FIXED", buyable=True, issues=[]))
    warnings = [Issue(str(number), "WARNING", "x" * 3000) for number in range(50)]
    tell(amazon.edit(SELLER, "US", "LARGE", issues=warnings))
    tell(amazon.delete(SELLER, "US", "GONE"))
    world.run_until(lambda: "GONE" not in world.copy(), HOUR, step=MINUTE)

    tell(*(amazon.create(LEAVER, "US", sku) for sku in ("DROPPED", "BACK")))
    amazon.revoke(LEAVER)
    amazon.expire_access_tokens()
    tell(amazon.listing(LEAVER, "US", "BACK"))
    amazon.revoke(LEAVER, False)
    amazon.delete(LEAVER, "US", "DROPPED")
    inbox.resume_seller(LEAVER)
    world.run_until(lambda: world.events("Authorization Regained"), HOUR, step=1)
    inbox.remove_seller(LEAVER)
    world.add_seller(LEAVER, sweeps=False)
    tell(amazon.edit(LEAVER, "US", "BACK", quantity=2))

    noted = [amazon.message("NEW_TYPE", {"Text": "x" * size}, SELLER) for size in (1, 300_000)]
    world.deliver(*noted, amazon.finish_feed(SELLER, "US", issues={"FIXED": Issue()}))
    tell()

    world.deploy(subscriptions={"fba_inventory": True})
    for units in (5, 0):
        stock = amazon.set_stock(SELLER, "US", "FIXED", fulfillable=units)
        world.deliver(amazon.stock_notification(stock))
        tell()
    _lose_a_buy_box(world)

    world.deploy(subscriptions={"orders": True})
    world.deliver(amazon.orders.notification(amazon.orders.place(SELLER, "US")))
    tell()
    return world


def _lose_a_buy_box(world):
    world.deploy(subscriptions={"offers": True})
    asin = world.amazon.listing(SELLER, "US", "FIXED").asin
    for rivals in ({}, {"ARIVAL": "9.99"}):
        shown = world.amazon.change_offers(SELLER, "US", asin, rivals=rivals)
        world.deliver(world.amazon.offers_notification(shown))
        world.run(5)
    world.events()
