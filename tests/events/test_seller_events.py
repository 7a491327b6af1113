"""An import's end, a lost and regained authorization, and a removal are each told once."""

from spapi_inbox.admin.python_api import Inbox
from spapi_inbox.domain.marketplaces import find_marketplace
from spapi_inbox.runtime.clock import DAY, HOUR, MINUTE
from tests.world import SELLER

US, CA = (find_marketplace(name).id for name in ("US", "CA"))


def begin_import(world, listings, marketplaces=("US",)):
    world.add_seller(marketplaces=marketplaces)
    for marketplace in marketplaces:
        world.amazon.seed_catalogue(SELLER, marketplace, listings)


def wait_for(world, detail_type, count=1, within=HOUR, step=5):
    world.run_until(lambda: len(world.events(detail_type)) >= count, within, step)
    return world.events(detail_type)[-1]


def test_an_import_is_finished_only_once_its_listings_are_stored(world, monkeypatch):
    monkeypatch.setattr("spapi_inbox.reconcile.imports.ROWS_PER_STEP", 25)
    begin_import(world, 20)
    for number in range(40):  # search can't return these in a batch, so their reads are slow
        world.amazon.create(SELLER, "US", f"A,{number}")
    world.amazon.set_quota(SELLER, 0.1, 1, operations=["getListingsItem"])
    wait_for(world, "Sweep Finished")
    assert len(world.copy()) < 60
    assert world.events("Import Finished") == []

    event = wait_for(world, "Import Finished")
    assert world.copy() == world.truth()
    assert (event["stored"], event["unread"], event["error"]) == (60, 0, None)


def test_an_import_is_told_once_and_again_only_after_a_removal(world):
    begin_import(world, 2, ("US", "CA"))
    wait_for(world, "Import Finished", 2)
    inbox = Inbox(world.services)
    inbox.start_sweep()
    wait_for(world, "Sweep Finished", 4)
    world.run(MINUTE)
    assert len(world.events("Import Finished")) == 2

    inbox.remove_seller(SELLER, ["CA"])
    world.add_seller(marketplaces=("US", "CA"))
    assert wait_for(world, "Import Finished", 3)["marketplace_id"] == CA


def test_a_listing_that_cannot_be_read_is_counted_and_holds_up_no_import(world):
    begin_import(world, 3)
    world.amazon.create(SELLER, "US", "A,B")
    world.amazon.inject(500, operation="getListingsItem", sku="A,B")
    event = wait_for(world, "Import Finished")
    assert (event["stored"], event["unread"]) == (3, 1)


def test_authorization_is_lost_once_and_regained_once(world):
    world.add_seller(sweeps=False)
    listing = world.amazon.create(SELLER, "US", "SKU")
    world.amazon.revoke(SELLER)
    world.notify(listing)
    world.run(HOUR)
    (lost,) = world.events("Authorization Lost")
    assert (lost["fault"], lost["marketplace_ids"]) == ("token", [US])
    assert world.events("Authorization Regained") == []

    world.amazon.revoke(SELLER, False)
    assert wait_for(world, "Authorization Regained", within=DAY, step=MINUTE)["at"] > lost["at"]
    world.run(MINUTE)
    assert [len(world.events(f"Authorization {name}")) for name in ("Lost", "Regained")] == [1, 1]


def test_a_removal_names_its_marketplaces_and_is_no_regained_authorization(world):
    world.add_seller(marketplaces=("US", "CA"), sweeps=False)
    listing = world.amazon.create(SELLER, "US", "SKU")
    world.amazon.revoke(SELLER)
    world.notify(listing)
    wait_for(world, "Authorization Lost")
    inbox = Inbox(world.services)
    inbox.remove_seller(SELLER, ["CA"])
    inbox.remove_seller(SELLER)
    inbox.remove_seller(SELLER)
    assert [
        (event["marketplace_ids"], event["remaining_marketplace_ids"])
        for event in world.events("Seller Removed")
    ] == [([CA], [US]), ([US], [])]
    assert world.events("Authorization Regained") == []
