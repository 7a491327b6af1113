"""Each file in events/, through `invoke`, Lambda's runtime client and the bundle, to its effect."""

import json

import pytest

from spapi_inbox.domain.work import Cause, Mark, WorkKey
from spapi_inbox.kinds.listings.work import ASIN, FEED, LISTING
from spapi_inbox.local.control import SELLER
from spapi_inbox.local.observer import wait_for
from spapi_inbox.notifications.parse import parse
from spapi_inbox.project import ROOT
from spapi_inbox.store.status import Surveys
from spapi_inbox.store.subscriptions import Subscription
from spapi_inbox.store.turns import PARTITION

pytestmark = pytest.mark.xdist_group("cdk")

EVENTS = ROOT / "events"
LANE, US = f"{SELLER}/na", "ATVPDKIKX0DER"
# What each sample marks. A report wakes only the sweep that asked for it.
MARKS = {
    "ingest-account-status-changed": [],
    "ingest-any-offer-changed": [],
    "ingest-application-oauth-client-secret-expiry": [],
    "ingest-branded-item-content-change": [(ASIN, "B033B4C6B2")],
    "ingest-fba-inventory-availability-changes": [],  # inventory is off by default
    "ingest-feed-processing-finished": [(FEED, "50000000001")],
    "ingest-item-product-type-change": [(ASIN, "B0B49A3641")],
    "ingest-listings-item-issues-change": [(LISTING, "SKU-000002")],
    "ingest-listings-item-mfn-quantity-change": [(LISTING, "SKU-000003")],
    "ingest-listings-item-status-change": [(LISTING, "SKU-000001")],
    "ingest-order-change": [],
    "ingest-report-processing-finished": [],
}
OTHERS = {"reconcile", "schedule", "publish-stopped-being-buyable"}


@pytest.fixture
def run(invoke, container):
    def run(sample):
        result = invoke(sample.partition("-")[0], EVENTS / f"{sample}.json")
        assert result.exit_code == 0, result.output
        return json.loads((container / "last.json").read_text())["response"]

    return run


def test_no_sample_is_left_out():
    assert {file.stem for file in EVENTS.iterdir()} == MARKS.keys() | OTHERS


def test_reconcile_takes_the_lanes_turn_and_reads_what_is_due(run, stack, amazon):
    services, key = stack.services, WorkKey(LANE, LISTING, US, "SKU-000020")
    services.store.work.mark(services.store.lanes.get(LANE), [Mark(key, Cause.OPERATOR)])
    services.turns.wake(LANE)  # Another worker has the turn.

    assert run("reconcile")["again"] is False
    truth = amazon.truth(SELLER, "US", services.settings.datasets)
    assert services.store.records.get([key])[key].item == truth[key.name]


def test_schedule_starts_a_lane_with_due_work_and_leaves_its_survey(run, stack):
    services, key = stack.services, WorkKey("A2OTHER/na", LISTING, US, "SKU")
    lane = services.store.lanes.register("A2OTHER", "na", [US], services.clock.now())
    services.store.work.mark(lane, [Mark(key, Cause.OPERATOR)])

    run("schedule")
    assert lane.id in {row["sk"] for row in services.store.table.query(PARTITION) if "turn" in row}
    assert Surveys(services.store.table).latest().dirty >= 1


@pytest.mark.parametrize(("sample", "marks"), MARKS.items())
def test_ingest_records_the_notification_and_marks_its_work(run, stack, sample, marks):
    [record] = json.loads((EVENTS / f"{sample}.json").read_text())["Records"]
    notification = parse(record["body"])
    if not notification.seller_id:  # Then only its subscription says whose it is.
        ours = Subscription(notification.subscription_id, LANE, notification.type, "1.0")
        stack.services.store.subscriptions.put(ours)

    assert run(sample) == {"batchItemFailures": []}
    [entry] = stack.services.store.inbox.find(notification.id)
    work = stack.services.store.work.tickets(entry.work).values()
    assert [(each.key.type, each.key.name) for each in work if each.dirty] == marks


def test_publish_puts_the_change_on_the_bus(run, stack):
    matched = stack.listen("changes", {"seller_id": [SELLER]})

    run("publish-stopped-being-buyable")
    [event] = wait_for("the event", matched)
    assert (event.sku, event.changes) == ("SKU-000001", ["stopped_being_buyable"])
