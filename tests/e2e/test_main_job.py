"""From the queue to the table and the bus, through the real functions and state machine."""

import json
import re
from pathlib import Path

import pytest

from spapi_inbox.cli.demo import tell
from spapi_inbox.local.demo import Demo
from spapi_inbox.local.observer import notification_id, wait_for
from spapi_inbox.store.subscriptions import Subscription
from tests.amazon_models import models_folder

pytestmark = pytest.mark.xdist_group("e2e")
README = Path(__file__).parents[2] / "README.md"


def test_amazons_example_becomes_a_stored_listing_by_a_batched_read_with_no_schedule(stack):
    schema = models_folder() / "schemas/notifications/ListingsItemStatusChangeNotification.json"
    [example] = json.loads(schema.read_text())["examples"]
    seller, sku = example["Payload"]["SellerId"], example["Payload"]["Sku"]
    id = example["NotificationMetadata"]["SubscriptionId"]
    lane = stack.add_lane(seller)
    stack.services.store.subscriptions.put(
        Subscription(id, lane.id, example["NotificationType"], "1.0")
    )
    stack.amazon.seed_catalogue(seller, "US", [sku])

    stack.send([example])

    assert stack.clean(sku, seller).state == "present"
    assert not stack.differences(stack.amazon, seller, "US")
    assert stack.amazon.count("searchListingsItems", seller=seller) == 1
    assert stack.amazon.count("getListingsItem", seller=seller) == 0


def test_junk_reaches_the_dlq_after_five_receives_and_its_batch_mates_are_accepted(stack):
    stack.add_lane("A1JUNK")
    listings = [stack.amazon.create("A1JUNK", "US", sku) for sku in ("BEFORE", "AFTER")]
    before, after = map(stack.amazon.notification, listings)
    sqs, dlq = stack.aws("sqs"), {"QueueUrl": stack.environment.dlq_url}

    with stack.queue_unread():
        stack.send([before, '{"hello": "world"}', after])

    [dead] = wait_for("the DLQ", lambda: sqs.receive_message(**dlq).get("Messages"))
    sqs.delete_message(**dlq, ReceiptHandle=dead["ReceiptHandle"])
    assert dead["Body"] == '{"hello": "world"}'
    refusals = stack.logged("Ingest", message="Rejected", message_id=dead["MessageId"])
    assert len(refusals) == 5
    assert all("notificationType" in line["reason"] for line in refusals)
    for message in (before, after):
        [line] = stack.logged("Ingest", notification_id=notification_id(message))
        assert (line["message"], line["request_id"]) == ("Accepted", refusals[0]["request_id"])


def test_a_change_reaches_a_users_rule_if_it_matches(stack):
    take = stack.listen("off-sale", {"seller_id": ["A1BUS"], "changes": ["stopped_being_buyable"]})
    stack.add_lane("A1BUS")
    stack.send([stack.amazon.notification(stack.amazon.create("A1BUS", "US", "MUG"))])
    stack.clean("MUG", "A1BUS")

    stack.send([stack.amazon.notification(stack.amazon.edit("A1BUS", "US", "MUG", buyable=False))])

    [event] = wait_for("the event", take)
    assert (event.sku, event.revision) == ("MUG", stack.clean("MUG", "A1BUS").revision)
    assert (event.before.buyable, event.after.buyable) == (True, False)


def test_the_demo_tells_the_story_that_the_readme_shows(stack, capsys, monkeypatch):
    monkeypatch.setattr(stack.amazon, "stamp_versions", False)  # as in the demo
    tell(Demo(stack, stack.amazon))

    stack.take(stack.environment.dlq_url)
    shown = re.search(r"(?ms)^1\. A seller.*?(?=^```)", README.read_text(encoding="utf-8"))[0]
    told = capsys.readouterr().out
    # How a burst falls into batches depends on timing.
    assert re.sub(r"\d+ calls", "", told).split() == re.sub(r"\d+ calls", "", shown).split()
