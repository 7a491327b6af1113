"""This release opens a table of format 1 whole, and carries on from where it stopped."""

import json

import pytest

from spapi_inbox import Inbox
from spapi_inbox.domain.drift import Drift, SubscriptionState
from spapi_inbox.events import Facts
from spapi_inbox.kinds.listings.kind import LISTINGS
from spapi_inbox.kinds.listings.listing import View
from spapi_inbox.kinds.listings.work import MISSING
from spapi_inbox.kinds.registry import AUDIT
from spapi_inbox.runtime.clock import HOUR
from spapi_inbox.store.work_rows import FAILED, RETRYING
from spapi_inbox.wiring import health
from spapi_inbox.wiring.publish import publish
from tests.format.sample import ODD_SKU, SKUS, restore
from tests.world import SELLER

LANE, US = f"{SELLER}/na", "ATVPDKIKX0DER"


@pytest.fixture
def saved():
    return restore(1)


@pytest.fixture
def world(saved):
    return saved[0]


def test_sellers_listings_and_their_history_are_read(world):
    inbox = Inbox(world.services)
    assert [(each.seller_id, each.marketplaces, each.fault) for each in inbox.sellers()] == [
        (SELLER, ("US",), None),
        ("A4REVOKED", ("DE",), "token"),
    ]
    listings = {each.sku: each for each in inbox.listings()}
    assert {sku: each.item["sku"] for sku, each in listings.items()} == {sku: sku for sku in SKUS}
    for filters, skus in [
        ({"state": "deleted"}, ["DELETED"]),
        ({"state": "missing"}, ["MISSING"]),
        ({"not_buyable": True}, ["MISSING", "UNBUYABLE"]),
        ({"failed": True}, ["FAILED"]),
        ({"dirty": True}, ["DIRTY", "FAILED", "RETRYING", "UNREAD"]),
    ]:
        assert [each.sku for each in inbox.listings(**filters)] == skus
    for sku, quantity in [(ODD_SKU, 7), ("LARGE", 9)]:
        (event,) = inbox.history(listings[sku])
        assert (event.sku, event.after.quantity) == (sku, quantity)
        assert (type(event.after), event.changed_attributes) == (Facts, None)


def test_a_stored_document_still_has_its_digest_so_an_upgrade_announces_nothing(world):
    for sku in SKUS:
        digest = View.of(world.services.settings).digest(world.document(sku).item)
        assert digest == world.document(sku).digest == world.work(sku).digest


def test_work_and_its_results_are_read(world):
    services = world.services
    rows = [row for (pk, _), row in world.aws.dynamodb.rows.items() if pk.startswith("work#")]
    works = services.store.work.tickets(map(services.store.types.key, rows))
    assert (len(works), {key.type for key in works}) == (
        len(rows),
        {AUDIT, *LISTINGS.work_types} - {LISTINGS.import_task, MISSING},
    )
    for name, sku in ((FAILED, "FAILED"), (RETRYING, "RETRYING")):
        assert [work.key.name for work in services.store.work.in_trouble(name)] == [sku]
    assert [sweep.phase for sweep in Inbox(services).sweeps(SELLER)] == ["comparing", "idle"]
    assert services.store.results.get(LANE, "feed", "50001")["skus"] == ["UNBUYABLE"]
    assert "PLAIN" in services.store.results.get(LANE, "report", US)
    assert services.store.results.get(LANE, "sweep", US)["first_import"] is False


def test_each_message_is_in_the_inbox_or_held_and_a_redelivery_adds_nothing(saved):
    world, messages = saved
    services, rows = world.services, world.aws.dynamodb.rows
    entries = services.store.inbox.entries(each.key for each in services.store.inbox.summaries())
    held = list(services.store.holds.all())
    assert [each.hold.cause for each in held] == ["unregistered-seller", "removed-seller"]
    assert len(entries) + len(held) == len(messages)
    for each in (*entries, *held):
        assert sum(each.notification.id in json.dumps(message) for message in messages) == 1

    before = dict(rows)
    assert world.deliver(*messages) == []
    assert {key[0] for key, row in rows.items() if before.get(key) != row} == {"counts"}


def test_subscriptions_and_health_are_read(world):
    services = world.services
    types = [each.type for each in services.store.subscriptions.of_lane(LANE)]
    assert types == ["ACCOUNT_STATUS_CHANGED", "ITEM_PRODUCT_TYPE_CHANGE"]
    assert services.store.subscriptions.destinations("na") == {"queue": "destination-1"}
    assert services.store.subscriptions.drift() == {
        LANE: [Drift("ORDER_CHANGE", SubscriptionState.MISSING)]
    }
    assert services.store.notices.latest()[LANE].value == "AT_RISK"
    assert [day.accepted() for day in services.store.counts.since(0)] == [2, 10]
    assert services.store.surveys.latest().received == 10
    assert services.store.last_read.get() == pytest.approx(world.clock.now(), abs=0.001)
    rules = {reason.rule for reason in health.check(services).reasons}
    assert {"failed-work", "unpublished", "holds"} <= rules


def test_a_record_that_was_not_published_can_be_now(world):
    (name,) = world.services.store.unpublished.names()
    assert publish(world.services, world.services.store.unpublished.records(name)) == []
    assert [e["type"] for e in world.events("Notification Received")] == ["ACCOUNT_STATUS_CHANGED"]


def test_work_carries_on_to_convergence_with_higher_revisions(world):
    services, amazon = world.services, world.amazon
    services.store.secrets.set_refresh_token(
        LANE, amazon.add_seller(SELLER)
    )  # secrets are not saved
    amazon.seed_catalogue(SELLER, "US", set(SKUS) - {"MISSING"}, title="Since edited")
    revisions = {sku: world.work(sku).revision for sku in SKUS}

    world.run(HOUR)  # the lease runs out, and the sweep resumes
    assert world.copy() == world.truth()
    assert {event["sku"] for event in world.events()} == set(SKUS)
    assert all(event["revision"] > revisions[event["sku"]] for event in world.events())
    assert len(world.events("Sweep Finished")) == 1
    assert list(services.store.work.in_trouble(FAILED)) == []

    assert world.add_seller("A2REMOVED", sweeps=False)[0].first_revision == 10**9
    world.add_seller("A3STRANGER", sweeps=False)
    amazon.create("A3STRANGER", "US", "HELD")
    Inbox(services).holds.release([each.id for each in services.store.holds.all()])
    world.run(5)
    assert (list(services.store.holds.all()), list(world.copy("A3STRANGER"))) == ([], ["HELD"])
