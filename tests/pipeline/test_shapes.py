"""Amazon's less usual documents are read rightly, and only a change of the listing is news."""

from dataclasses import replace

import pytest

from spapi_inbox import Inbox
from spapi_inbox.local.simulator import Issue
from spapi_inbox.local.simulator.notifications import through_sns
from spapi_inbox.runtime.clock import DAY, HOUR, MINUTE
from tests.world import SELLER, World

SUPPRESSION = Issue("18027", "WARNING", enforcement="SEARCH_SUPPRESSED")


def start(*, sweeps=False, settings=None, **fields):
    """A world whose one listing is stored, and whose documents differ only in what is edited."""
    world = World(**settings or {})
    world.amazon.stamp_versions = False
    world.add_seller(sweeps=sweeps)
    world.notify(world.amazon.create(SELLER, "US", "SKU", **fields))
    world.run(HOUR)
    assert world.events()[0]["changes"][0] == "created"
    return world


def change(world, **fields):
    world.notify(world.amazon.edit(SELLER, "US", "SKU", **fields))
    world.run(2 * MINUTE)


def changes(world):
    return [event["changes"] for event in world.events()[1:]]


def suppressed(world):
    return [each.sku for each in Inbox(world.services).listings(suppressed=True)]


def test_an_enforcement_that_the_listing_is_exempt_from_is_no_suppression():
    world = start()
    change(world, issues=[replace(SUPPRESSION, exempt=True)])
    assert (changes(world), suppressed(world)) == ([["issue_raised"]], [])
    assert world.events()[-1]["issues_raised"][0]["enforcements"] == []

    change(world, issues=[SUPPRESSION])
    assert (changes(world)[1:], suppressed(world)) == ([["became_suppressed"]], ["SKU"])


def test_a_suppression_is_published_when_its_exemption_expires_with_no_word_from_amazon():
    world = start()
    change(world, issues=[replace(SUPPRESSION, exempt_until=world.clock.now() + 3 * HOUR)])
    world.run(3 * HOUR - 3 * MINUTE)
    assert (changes(world), suppressed(world)) == ([["issue_raised"]], [])
    world.run(5 * MINUTE)
    assert (changes(world)[1:], suppressed(world)) == ([["became_suppressed"]], ["SKU"])
    world.run(HOUR)
    assert (len(changes(world)), world.work("SKU").priority) == (2, None)


def test_an_exemption_that_expires_while_the_listing_is_missing_is_still_published():
    world = start()
    change(world, issues=[replace(SUPPRESSION, exempt_until=world.clock.now() + HOUR)])
    world.run(50 * MINUTE)
    world.amazon.inject("not_found")
    world.run_until(lambda: world.work("SKU").state == "missing", within=HOUR)
    world.amazon.clear_faults()
    world.run(HOUR)
    assert changes(world) == [["issue_raised"], ["became_suppressed"]]


def store_as_release_0_1_did(world, **row):
    ticket = world.work("SKU")
    outcome = replace(ticket.read(world.clock.now()), notified_at=None, **row)
    document = world.services.store.records.put(outcome, world.document("SKU").item, announce=False)
    assert world.services.store.work.complete(ticket, outcome, document)


def unannounced(world):
    return sum(event["unannounced"] for event in world.events("Sweep Finished"))


@pytest.mark.parametrize(
    ("fields", "row"),
    [
        ({"issues": [replace(SUPPRESSION, exempt=True)]}, "suppressed"),
        ({"locations": {"east": 4}}, "notifiable_digest"),
        ({"audiences": ("B2B", "ALL")}, "digest"),
    ],
)
def test_a_full_sweep_quietly_corrects_a_row_of_release_0_1(fields, row):
    world = start(sweeps=True, **fields)
    right = getattr(world.work("SKU"), row)
    store_as_release_0_1_did(world, **{row: f"{right}-old" if right else True})
    assert suppressed(world) == []
    world.run(DAY + HOUR)
    assert (getattr(world.work("SKU"), row), changes(world), unannounced(world)) == (right, [], 0)


def test_a_sweep_finds_the_expiry_of_an_exemption_that_release_0_1_stored():
    world = start(sweeps=True)
    change(world, issues=[replace(SUPPRESSION, exempt_until=world.clock.now() + 26 * HOUR)])
    store_as_release_0_1_did(world, suppressed=True)
    world.run(26 * HOUR + 5 * MINUTE)
    assert (changes(world)[1:], suppressed(world)) == ([["became_suppressed"]], ["SKU"])


def test_a_sweep_stores_a_field_that_amazon_adds_and_counts_no_change():
    world = start(sweeps=True)
    world.amazon.edit(SELLER, "US", "SKU", new_field="origin", touch=False)
    world.run(DAY + HOUR)
    assert (world.copy(), changes(world), unannounced(world)) == (world.truth(), [], 0)


def test_stock_is_summed_over_the_sellers_locations():
    world = start(locations={"east": 4, "west": 9})
    change(world, locations={"east": 0, "west": 0})
    event = world.events()[-1]
    assert changes(world) == [["quantity_changed"]]
    assert (event["before"]["quantity"], event["after"]["quantity"]) == (13, 0)


def test_stock_that_amazon_fulfils_is_not_the_sellers_quantity():
    assert start(channel="AMAZON_NA").events()[0]["after"]["quantity"] is None


def test_the_old_key_for_a_currency_is_read_and_is_no_change():
    world = start()
    change(world, currency_key="currency", touch=False)
    assert (changes(world), world.copy()) == ([], world.truth())
    change(world, price="5.00")
    assert (changes(world), world.events()[-1]["after"]["currency"]) == ([["price_changed"]], "USD")


def test_offers_in_another_order_are_neither_stored_nor_announced():
    world = start(audiences=("ALL", "B2B"))
    before = world.document("SKU")
    change(world, audiences=("B2B", "ALL"), touch=False)
    assert (changes(world), world.document("SKU")) == ([], before)


def test_a_field_that_amazon_adds_everywhere_is_stored_and_not_announced():
    world = start(issues=[SUPPRESSION], audiences=("ALL", "B2B"))
    change(world, new_field="origin", touch=False)
    assert (changes(world), world.copy()) == ([], world.truth())


@pytest.mark.parametrize(
    ("edit", "expected"),
    [
        ({"attributes": {"color": "Red"}}, "attributes_changed"),
        ({"quantity": 1}, "quantity_changed"),
    ],
)
def test_a_real_change_beside_a_new_field_is_announced_alone(edit, expected):
    world = start()
    change(world, new_field="origin", **edit)
    assert changes(world) == [[expected]]


@pytest.mark.parametrize(
    ("datasets", "expected"),
    [
        (["summaries", "issues"], ["became_suppressed", "issue_raised"]),
        (["summaries", "offers"], ["price_changed"]),
        (["summaries", "fulfillmentAvailability"], ["quantity_changed"]),
        (["summaries", "productTypes"], ["other"]),
    ],
)
@pytest.mark.parametrize("narrowed", [True, False])
def test_a_change_of_datasets_compares_those_that_both_copies_have(datasets, expected, narrowed):
    first, second = ({}, {"datasets": datasets})[:: 1 if narrowed else -1]
    world = start(settings=first)
    world.deploy(**second)
    change(world, issues=[SUPPRESSION], price="5.00", quantity=1)
    assert changes(world) == [expected]


def test_a_change_of_datasets_alone_announces_nothing():
    world = start(settings={"datasets": ["summaries"]}, issues=[SUPPRESSION])
    world.deploy()
    change(world, touch=False)
    assert (changes(world), world.copy()) == ([], world.truth())


@pytest.mark.parametrize(
    ("edit", "expected"), [({}, []), ({"quantity": 1}, [["quantity_changed"]])]
)
def test_a_change_of_locale_compares_all_but_the_wording(edit, expected):
    world = start(issues=[Issue(), Issue(code="")])
    world.deploy(issue_locale="de_DE")
    german = [Issue(message="Es fehlt."), Issue(code="", message="Es fehlt.")]
    change(world, issues=german, touch=False, **edit)
    assert (changes(world), world.copy()) == (expected, world.truth())


@pytest.mark.parametrize("channel", ["sqs", "eventbridge"])
def test_a_notification_in_an_sns_envelope_is_read(channel):
    world = start()
    edited = world.amazon.edit(SELLER, "US", "SKU", buyable=False)
    message = world.amazon.notification(edited, channel=channel)
    assert world.deliver(through_sns(message, "arn:aws:sns:us-east-1:000000000000:topic")) == []
    world.run(2 * MINUTE)
    assert changes(world) == [["stopped_being_buyable"]]
