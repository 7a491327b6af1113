"""Each real change reaches the bus, in plain terms."""

import json
import re
from pathlib import Path

import pytest

from spapi_inbox import events
from spapi_inbox.events.schemas import MODELS
from spapi_inbox.local.simulator import Issue
from spapi_inbox.runtime.clock import DAY, HOUR
from spapi_inbox.wiring.publish import publish
from tests.world import SELLER, World
from tests.world.dynamodb import aws_error

DOCS = Path(__file__).parents[2] / "docs" / "events.md"
WARNING = Issue("18448", "WARNING")


@pytest.fixture
def world():
    world = World()
    world.amazon.stamp_versions = False
    world.add_seller(sweeps=False)
    world.notify(world.amazon.create(SELLER, "US", "SKU", issues=[WARNING]))
    world.run(2)
    world.events()
    return world


def change(world, **fields):
    world.notify(world.amazon.edit(SELLER, "US", "SKU", **fields))
    world.run(2)


@pytest.mark.parametrize(
    ("edit", "changes"),
    [
        ({"buyable": False}, ["stopped_being_buyable"]),
        ({"discoverable": False}, ["stopped_being_discoverable"]),
        ({"issues": []}, ["issue_cleared"]),
        ({"issues": [WARNING, Issue("1", "WARNING")]}, ["issue_raised"]),
        ({"issues": [Issue("18448", "ERROR")]}, ["issue_raised", "error_raised", "issue_cleared"]),
        (
            {"issues": [Issue("18448", "WARNING", enforcement="SEARCH_SUPPRESSED")]},
            ["became_suppressed"],
        ),
        ({"issues": [Issue("18448", "WARNING", "Reworded.")]}, ["other"]),
        ({"price": "5.00"}, ["price_changed"]),
        ({"quantity": 0}, ["quantity_changed"]),
    ],
)
def test_an_event_says_what_changed(world, edit, changes):
    change(world, **edit)
    _, event = world.events()
    assert [each for each in event["changes"] if each != "attributes_changed"] == changes
    assert event["revision"] == world.work("SKU").revision == 2


def test_a_duplicate_and_an_unchanged_read_publish_nothing(world):
    message = world.amazon.notification(world.amazon.listing(SELLER, "US", "SKU"))
    world.deliver(message, message)
    world.run(HOUR)
    assert (len(world.events()), world.work("SKU").revision) == (1, 4)


def test_history_keeps_each_change_once_newest_first_until_it_expires(world):
    change(world, title="A new title")
    records = list(world.aws.dynamodb.stream)
    assert publish(world.services, records * 2) == []

    def history():
        return list(world.services.store.history.of(world.key("SKU"), world.clock.now()))

    assert [entry["changes"][0] for entry in history()] == ["attributes_changed", "created"]
    world.clock._now += 31 * DAY
    assert history() == []


def test_an_entry_that_fails_inside_a_200_is_retried(world):
    refusals = iter([True, True])
    world.aws.events.refuses = lambda entry: next(refusals, False)
    change(world, buyable=False)
    assert (len(world.events()), list(world.services.store.unpublished.names())) == (2, [])


def test_an_entry_that_keeps_failing_is_kept_whole_and_its_mates_go_out_once(world):
    world.aws.events.refuses = lambda entry: "stopped_being_buyable" in entry["Detail"]
    change(world, buyable=False)
    change(world, price="1.00")
    assert [event["revision"] for event in world.events()] == [1, 3]

    world.aws.events.refuses = lambda entry: False
    (name,) = world.services.store.unpublished.names()
    assert publish(world.services, world.services.store.unpublished.records(name)) == []
    assert [event["revision"] for event in world.events()] == [1, 3, 2]


def test_an_outage_fails_the_batch_so_that_the_stream_delivers_it_again(world):
    def intercept(role, service, operation, request, proceed):
        if service == "events":
            raise aws_error("InternalException")
        return proceed()

    change(world, buyable=False)
    world.aws.intercept = intercept
    with pytest.raises(Exception, match="InternalException"):
        world.events()


def test_a_noted_payload_keeps_its_numbers_and_a_huge_one_is_left_in_the_inbox(world, cli):
    number = "0.12345678901234567890123"
    small = json.dumps(world.amazon.message("NEW_TYPE", {"Amount": "@"}, SELLER))
    large = [
        world.amazon.message("NEW_TYPE", {"Text": "x" * n}, SELLER) for n in [190_000] * 8 + [10**6]
    ]
    world.deliver(small.replace('"@"', number), *large)
    published = world.events("Notification Received")
    assert f'"amount":{number}' in world.aws.events.entries[1]["Detail"]
    assert [event["truncated"] for event in published] == [False] * 9 + [True]
    assert events.NotificationReceived(**published[-1]).payload is None
    assert "x" * 10**6 in cli(*published[-1]["rest"].split()[1:], "--json").stdout


def test_the_docs_show_each_event_with_exactly_its_fields_and_every_change():
    text = DOCS.read_text()
    examples = dict(
        re.findall(r"^## ([\w ]+)\n(?:(?!^## ).)*?```json\n(.*?)```", text, re.S | re.M)
    )
    for model in MODELS:
        example = json.loads(examples[model.detail_type])
        assert model(**example).model_dump(mode="json") == example
    assert all(f"`{change}`" in text for change in events.Change)
