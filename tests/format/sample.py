"""A saved table and bucket. `python -m tests.format.sample` saves the current format's, once.

A sample is never edited or saved again: it stands for the tables that users have.
"""

import base64
import json
from pathlib import Path
from unittest.mock import patch

from spapi_inbox import Inbox
from spapi_inbox.domain.work import Cause, Mark, WorkKey
from spapi_inbox.kinds.registry import AUDIT
from spapi_inbox.local.simulator import Issue
from spapi_inbox.runtime.clock import HOUR, MINUTE
from spapi_inbox.store import bodies, schema
from spapi_inbox.store.table import decode, encode
from spapi_inbox.wiring import schedule
from tests.health.watched import Depths
from tests.world import SELLER, World

ODD_SKU = "A,B #1/é"
SKUS = ("PLAIN", ODD_SKU, "LARGE", "UNBUYABLE", "DELETED", "MISSING", "FAILED", "RETRYING", "DIRTY")


def path(format):
    return Path(__file__).with_name(f"format-{format}.json")


def restore(format):
    """A world that holds the sample, at the time of its saving, and the messages that it got."""
    saved, world = json.loads(path(format).read_text(encoding="utf-8")), World()
    world.aws.sqs = Depths()
    world.run(saved["saved_at"] - world.clock.now())
    for row in map(decode, saved["items"]):
        body = {"body": base64.b64decode(row["body"])} if "body" in row else {}
        world.aws.dynamodb.store((row["pk"], row["sk"]), row | body)
    world.aws.dynamodb.stream.clear()
    world.aws.s3.objects = {name: base64.b64decode(data) for name, data in saved["objects"].items()}
    return world, saved["messages"]


def save():
    world = World()
    messages = live_through_events(world)
    items = [encode(row) for _, row in sorted(world.aws.dynamodb.rows.items())]
    saved = {
        "saved_at": world.clock.now(),
        "items": items,  # as DynamoDB sends them
        "objects": world.aws.s3.objects,
        "messages": messages,
    }
    with path(schema.FORMAT).open("x", encoding="utf-8") as file:
        json.dump(saved, file, indent=1, default=lambda data: base64.b64encode(data).decode())
        file.write("\n")


def live_through_events(world):
    """A day and a half that leaves every kind of row, and stops in the middle of a sweep."""
    messages = []
    world.aws.sqs = Depths()
    amazon, services, inbox = world.amazon, world.services, Inbox(world.services)

    def deliver(message):
        messages.append(message)
        assert world.deliver(message) == []
        world.run(10)
        world.events()

    def edit(sku, type="LISTINGS_ITEM_STATUS_CHANGE", **fields):
        deliver(amazon.notification(amazon.edit(SELLER, "US", sku, **fields), type))

    amazon.add_seller(SELLER)
    amazon.seed_catalogue(SELLER, "US", SKUS)
    (lane,) = world.add_seller()
    world.add_seller("A2REMOVED", sweeps=False)
    assert inbox.remove_seller("A2REMOVED") == []
    for type in ("ITEM_PRODUCT_TYPE_CHANGE", "ACCOUNT_STATUS_CHANGED"):
        world.subscribe(lane, type)
    amazon.inject(500, sku="FAILED")
    edit("FAILED", quantity=1)
    edit("DELETED", deleted=True)
    world.run(34 * HOUR)

    edit("PLAIN", "ITEM_PRODUCT_TYPE_CHANGE", product_type="SHOES")
    edit(ODD_SKU, quantity=7)
    edit("UNBUYABLE", buyable=False, issues=[Issue()])
    edit("MISSING", deleted=True)
    amazon.inject(500, sku="RETRYING")
    edit("RETRYING", quantity=1)
    status = {"accountStatusChangeNotification": {"currentAccountStatus": "AT_RISK"}}
    world.aws.events.refuses = lambda entry: True
    deliver(amazon.message("ACCOUNT_STATUS_CHANGED", status, SELLER))
    world.aws.events.refuses = lambda entry: False
    deliver(amazon.message("ORDER_CHANGE", {"SellerId": "A2REMOVED"}, "A2REMOVED"))

    # Readers know nothing of the limit, so bodies in the bucket can be small.
    with patch.object(bodies, "MAX_INLINE_BYTES", 0):
        edit("LARGE", quantity=9)
        deliver(amazon.finish_feed(SELLER, "US", issues={"UNBUYABLE": Issue()}))
        amazon.add_seller("A3STRANGER")
        deliver(amazon.notification(amazon.create("A3STRANGER", "US", "HELD")))

    world.add_seller("A4REVOKED", ["DE"], sweeps=False)
    amazon.revoke("A4REVOKED")
    deliver(amazon.notification(amazon.create("A4REVOKED", "DE", "UNREAD")))
    world.run(MINUTE)

    inbox.start_sweep(SELLER)
    world.run_until(lambda: inbox.sweeps(SELLER)[0].phase == "comparing", within=10, step=0.01)
    messages.append(amazon.notification(amazon.edit(SELLER, "US", "DIRTY", quantity=3)))
    world.deliver(messages[-1])
    services.store.subscriptions.put_destination("na", "queue", "destination-1")
    services.store.table.write(
        services.store.subscriptions.put_drift(lane.id, ["ORDER_CHANGE (missing)"])
    )
    services.store.work.mark(lane, [Mark(WorkKey(lane.id, AUDIT), Cause.OPERATOR)])
    services.store.last_read.note(world.clock.now())
    schedule.tick(services)
    return messages


if __name__ == "__main__":
    save()
