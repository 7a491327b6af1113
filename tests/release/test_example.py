"""examples/buyable_alert.py: its rule, against the events that the pipeline really publishes."""

import json
from textwrap import indent

import pytest

from spapi_inbox.local.emulator import emulator
from spapi_inbox.local.stack import client
from spapi_inbox.project import ROOT
from spapi_inbox.settings import Settings
from tests.world import SELLER

pytestmark = pytest.mark.xdist_group("cdk")


@pytest.fixture
def pattern(tmp_path):
    from aws_cdk import App, Stack

    from examples.buyable_alert import Shop

    shop = Shop(App(outdir=str(tmp_path / "cdk.out")), Settings(application_ids=("a",)))
    rule = shop.node.find_child("StoppedBeingBuyable").node.default_child
    return json.dumps(Stack.of(rule).resolve(rule.event_pattern))


def test_the_alert_is_for_a_listing_that_stops_being_buyable_and_no_other(pattern, world, tmp_path):
    world.add_seller(sweeps=False)
    before = {"stops": {}, "starts": {"buyable": False}, "stays off": {"buyable": False}}
    after = {
        "stops": {"buyable": False, "price": "5.00"},
        "starts": {"buyable": True},
        "stays off": {"price": "5.00"},
    }
    for change, skus in ((world.amazon.create, before), (world.amazon.edit, after)):
        world.notify(*(change(SELLER, "US", sku, **fields) for sku, fields in skus.items()))
        world.run(2)
    world.deliver(world.amazon.finish_feed(SELLER, "US"))
    world.run(2)
    assert (len(world.events()), len(world.events("Feed Finished"))) == (6, 1)

    published = [
        {
            "id": "1",
            "account": "111122223333",
            "region": "us-east-1",
            "time": "2027-01-01T00:00:00Z",
            "resources": [],
            "source": entry["Source"],
            "detail-type": entry["DetailType"],
            "detail": json.loads(entry["Detail"]),
        }
        for entry in world.aws.events.entries
    ]
    with emulator(tmp_path) as aws:
        bus = client(aws, "events")
        alerts = [
            event["detail"]
            for event in published
            if bus.test_event_pattern(EventPattern=pattern, Event=json.dumps(event))["Result"]
        ]
    assert [(alert["sku"], alert["after"]["buyable"]) for alert in alerts] == [("stops", False)]


def test_the_manual_shows_the_examples_own_code():
    shown = (ROOT / "docs" / "construct.md").read_text().split("```python\n")[1].split("```")[0]
    assert indent(shown, 8 * " ") in (ROOT / "examples" / "buyable_alert.py").read_text()
