"""`Listing Changed` stands alone, says what changed, and keeps the meanings of release 0.1."""

import json
import shlex
from dataclasses import replace

import pytest

from spapi_inbox.admin.python_api import Inbox
from spapi_inbox.domain.record import State
from spapi_inbox.events import Facts, FlatListing, ListingChanged
from spapi_inbox.kinds.listings.changes import describe_change
from spapi_inbox.kinds.listings.flat import flatten
from spapi_inbox.local.simulator import Issue
from spapi_inbox.publish.detail import MAX_DETAIL_BYTES, bus_detail
from spapi_inbox.runtime.clock import DAY
from tests.world import SELLER, World

SKU = "-A 'SKU'"


@pytest.fixture
def world():
    world = World()
    world.amazon.stamp_versions = False
    world.add_seller(sweeps=False)
    world.notify(world.amazon.create(SELLER, "US", SKU, title="Lamp", issues=[Issue()]))
    world.run(2)
    return world


def change(world, **fields):
    world.notify(world.amazon.edit(SELLER, "US", SKU, **fields))
    world.run(5)
    return world.events()[-1]


def shown(record, **summary):
    """The record as it would be if Amazon alone had changed its summary."""
    summaries = [record.item["summaries"][0] | summary]
    return replace(record, item=record.item | {"summaries": summaries})


def test_after_is_the_whole_flat_record_with_the_issues_that_did_not_change(world):
    event = change(world, quantity=1)
    assert event["after"] == flatten(world.document(SKU)).model_dump(mode="json")
    assert (len(event["after"]["issues"]), event["issues_raised"]) == (1, [])
    assert isinstance(ListingChanged(**event).after, FlatListing)


def test_a_deleted_listing_has_no_price_or_quantity(world):
    world.notify(world.amazon.create(SELLER, "US", "WITNESS"))
    world.run(2)
    world.notify(world.amazon.delete(SELLER, "US", SKU))
    world.run_until(lambda: "deleted" in world.events()[-1]["changes"], DAY, step=60)
    after = world.events()[-1]["after"]
    assert not any(after[name] for name in Facts.model_fields)
    assert (after["state"], after["title"]) == ("deleted", "Lamp")


def test_an_edit_names_its_attributes_and_gives_both_titles(world):
    event = change(world, title="Desk lamp", attributes={"color": "red"})
    assert event["changes"] == ["attributes_changed", "title_changed"]
    assert event["changed_attributes"] == ["color", "item_name"]
    assert event["title_change"] == {"old": "Lamp", "new": "Desk lamp"}
    assert (event["image_change"], event["submitted_title"]) == (None, None)


def test_a_new_image_is_given_with_the_old_one_and_is_still_other(world):
    old = world.document(SKU)
    event = describe_change(old, shown(old, mainImage={"link": "https://images.example/new.jpg"}))
    assert (event.changes, event.changed_attributes) == (["other", "image_changed"], [])
    assert event.image_change.old == flatten(old).image_url
    assert event.image_change.new == event.after.image_url == "https://images.example/new.jpg"


def test_a_title_that_amazon_shows_in_place_of_the_submitted_one_is_told_once(world):
    ours = world.document(SKU)
    theirs, another = shown(ours, itemName="Light"), shown(ours, itemName="Lantern")
    steps = [(ours, theirs), (theirs, another), (another, shown(ours, itemName=" Lamp "))]
    events = [describe_change(*step) for step in steps]
    assert [(event.changes[2:], event.submitted_title) for event in events] == [
        (["title_overridden"], "Lamp"),
        ([], "Lamp"),
        (["title_override_ended"], None),
    ]


def test_a_truncated_event_keeps_its_worst_issues_and_says_where_the_rest_is(world, cli):
    issues = [Issue(f"1{number:03}", "WARNING", "é" * 2000) for number in range(150)]
    event = change(world, issues=[*issues, Issue("9", "ERROR", enforcement="LISTING_SUPPRESSED")])
    assert event["truncated"]
    assert len(world.aws.events.entries[-1]["Detail"].encode()) <= MAX_DETAIL_BYTES
    assert event["after"]["issues"][0]["code"] == event["issues_raised"][0]["code"] == "9"
    assert len(event["issues_cleared"]) == 1

    rest = json.loads(cli(*shlex.split(event["rest"])[1:]).stdout)
    assert len(rest["item"]["issues"]) == 151
    inbox = Inbox(world.services)
    assert len(next(inbox.history(inbox.listing(SKU))).issues_raised) == 151


def test_history_pays_nothing_for_issues_that_did_not_change(world):
    change(world, issues=[Issue(str(n), message=f"{3**900 * (n + 7) ** 90:x}") for n in range(9)])
    change(world, quantity=1)
    rows = {sk: row for (pk, sk), row in world.aws.dynamodb.rows.items() if "history#" in pk}
    assert len(rows[max(rows)]["body"]) < 600


def test_an_event_of_release_0_1_claims_no_title_issues_or_attributes(world):
    event = change(world, title="Desk lamp")
    kept = ("seller_id", "marketplace_id", "sku", "asin", "revision", "changed_at", "before")
    old = {name: event[name] for name in kept} | {"after": event["before"], "changes": ["other"]}
    opened = ListingChanged(**old).model_dump()
    assert (opened["after"], opened["changed_attributes"]) == (event["before"], None)


def test_a_listing_that_returns_with_another_title_says_so(world):
    last = world.document(SKU)
    event = describe_change(replace(last, state=State.DELETED), shown(last, itemName="Kettle"))
    assert {"returned", "title_changed"} <= set(event.changes)
    assert (event.title_change.old, event.title_change.new) == ("Lamp", "Kettle")


def test_an_event_holds_no_character_that_sqs_refuses(world):
    last, title = world.document(SKU), "\0\ud800 \ufffe\uffff"
    detail = bus_detail(describe_change(last, shown(last, itemName=title)))
    assert detail.isascii()
    assert detail.isprintable()
    assert json.loads(detail)["after"]["title"] == title
