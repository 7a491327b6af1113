"""Each notification is recorded once, together with its work."""

import base64
import json
import random

import pytest

from spapi_inbox.domain.quota import Priority
from spapi_inbox.runtime.clock import DAY, HOUR
from spapi_inbox.store.notices import SECRET
from tests.world import SELLER
from tests.world.dynamodb import aws_error

MFN = "LISTINGS_ITEM_MFN_QUANTITY_CHANGE"
CANARY = "canary-1f3b9c"


@pytest.fixture
def message(world):
    world.add_seller(sweeps=False)
    return world.amazon.notification(world.amazon.create(SELLER, "US", "SKU"))


def inbox(world):
    store = world.services.store.inbox
    return store.entries(each.key for each in store.summaries())


def fail_transactions(world, *errors):
    errors = list(errors)

    def intercept(role, service, operation, request, proceed):
        if operation == "transact_write_items" and errors:
            raise errors.pop(0)
        return proceed()

    world.aws.intercept = intercept


def cancelled(code):
    reasons = [{"Code": "None"}, {"Code": code}]
    return aws_error("TransactionCanceledException", CancellationReasons=reasons)


def test_a_redelivery_on_either_channel_raises_no_generation(world, message):
    resent = json.loads(json.dumps(message["detail"]))
    resent["NotificationMetadata"]["PublishTime"] = "2030-01-01T00:00:00Z"
    assert world.deliver(message, message, message | {"id": "another envelope"}, resent) == []
    assert world.work("SKU").generation == 1
    assert len(inbox(world)) == 1
    assert list(world.services.store.holds.all()) == []


def test_a_row_that_has_expired_but_is_still_there_marks_a_duplicate(world, message):
    world.deliver(message)
    (key,) = [entry.key for entry in inbox(world)]
    world.aws.dynamodb.rows[key]["expires"] = 1
    assert world.deliver(message) == []
    assert world.work("SKU").generation == 1


def test_the_same_identity_with_other_content_is_held_and_the_first_stands(world, message):
    world.deliver(message)
    message["detail"]["Payload"]["Sku"] = "OTHER"
    assert world.deliver(message, message) == []
    assert [held.hold.cause for held in world.services.store.holds.all()] == ["identity-conflict"]
    assert [entry.notification.skus for entry in inbox(world)] == [("SKU",)]
    assert world.work("OTHER") is None


def test_the_same_event_through_a_second_subscription_shares_one_read(world, message):
    world.deliver(message)
    message["detail"]["NotificationMetadata"]["SubscriptionId"] = "second"
    world.deliver(message)
    world.run(2)
    assert world.work("SKU").applied_generation == 2
    assert world.amazon.count("searchListingsItems") == len(world.events()) == 1


def test_the_inbox_row_has_its_provenance_and_expires(world, message):
    world.deliver(message)
    metadata = message["detail"]["NotificationMetadata"]
    (entry,) = world.services.store.inbox.find(metadata["NotificationId"])
    row = world.aws.dynamodb.rows[entry.key]
    assert row["channel"] == "eventbridge"
    assert row["subscription_id"] == metadata["SubscriptionId"]
    assert row["application_id"] == metadata["ApplicationId"]
    assert row["publish_time"] == metadata["PublishTime"]
    assert row["expires"] - row["received_at"] == 30 * DAY
    assert entry.work == (world.key("SKU"),)


def test_inbox_and_work_rows_each_cost_one_write_unit(world, message):
    world.deliver(message)
    world.run(2)
    for (partition, _), row in world.aws.dynamodb.rows.items():
        if partition.startswith(("inbox#", "work#")):
            values = (v if isinstance(v, bytes) else str(v) for v in row.values())
            assert sum(map(len, row)) + sum(map(len, values)) < 1024


def test_a_failed_transaction_leaves_neither_inbox_row_nor_work(world, message):
    fail_transactions(world, aws_error("InternalServerError"))
    assert len(world.deliver(message)) == 1
    assert (inbox(world), world.work("SKU")) == ([], None)
    assert world.deliver(message) == []
    assert world.work("SKU").generation == 1


def test_a_conflict_is_retried_and_never_taken_for_a_duplicate(world, message):
    fail_transactions(world, cancelled("TransactionConflict"), cancelled("ThrottlingError"))
    assert world.deliver(message) == []
    assert world.work("SKU").generation == 1

    fail_transactions(world, *[cancelled("TransactionConflict")] * 100)
    assert (
        len(world.deliver(world.amazon.notification(world.amazon.edit(SELLER, "US", "SKU")))) == 1
    )


def test_five_receives_outlast_an_outage_of_hours(world, message):
    fail_transactions(world, *[aws_error("InternalServerError")] * 4)
    waits = [world.aws.sqs.visibility[world.deliver(message, receives=n)[0]] for n in (1, 2, 3, 4)]
    assert waits == sorted(waits)
    assert sum(waits) > 8 * HOUR


def test_junk_fails_alone_with_its_cause_logged(world, message, caplog):
    assert world.deliver("<html>", message) == ["0"]
    assert world.work("SKU").generation == 1
    assert "not JSON" in next(r.reason for r in caplog.records if r.message == "Rejected")
    assert world.deliver("{}") == ["2"]
    assert world.deliver("{}", receives=2) == ["3"]
    assert world.services.store.counts.since(0)[0].counts["rejected"] == 2


def test_a_lost_wake_up_fails_nothing_and_the_schedule_makes_it_good(world, message):
    def intercept(role, service, operation, request, proceed):
        if (role, service) == ("ingest", "stepfunctions"):
            raise aws_error("ThrottlingException")
        return proceed()

    world.aws.intercept = intercept
    assert world.deliver(message) == []
    assert world.run_until(lambda: world.document("SKU"), within=62) > 2


def test_a_storm_keeps_a_keys_place_and_a_mark_pulls_a_recheck_forward(world, message):
    listing = world.amazon.listing(SELLER, "US", "SKU")
    world.deliver(message)
    world.run(10)
    assert world.work("SKU").priority is Priority.TIMED
    world.services.store.lanes.change(world.lane().id, status="paused")
    first = world.clock.now()
    for _ in range(3):
        world.notify(listing)
        world.run(10)
    work = world.work("SKU")
    assert (work.priority, work.due_at, work.generation) == (Priority.NOTIFIED, first, 4)


def test_with_no_marketplace_it_marks_where_the_sku_is_known_or_else_everywhere(world):
    world.add_seller(marketplaces=["US", "CA", "MX"], sweeps=False)
    listing = world.amazon.create(SELLER, "CA", "SKU")

    def generations():
        return [world.work("SKU", marketplace=each).generation for each in ("US", "CA", "MX")]

    world.notify(listing, type=MFN)
    assert generations() == [1, 1, 1]
    world.run(5)
    world.notify(listing, type=MFN)
    assert generations() == [1, 2, 1]
    assert world.document("SKU", marketplace="US") is None
    assert world.amazon.count("getListingsItem") == 0


def test_a_message_of_a_megabyte_is_stored_whole(world, message):
    noise = base64.b64encode(random.Random(1).randbytes(785_000)).decode()
    message["detail"]["Payload"]["Noise"] = noise
    assert 1_040_000 < len(json.dumps(message)) <= 2**20
    assert world.deliver(message) == []
    assert inbox(world)[0].notification.document["payload"]["noise"] == noise


def test_a_client_secret_and_a_postal_code_reach_no_row_object_log_or_event(world, caplog):
    world.add_seller(sweeps=False)
    caplog.set_level("DEBUG", "spapi-inbox")
    secret = {"applicationOAuthClientNewSecret": {"clientId": "id", "newClientSecret": CANARY}}
    order = {"SellerId": SELLER, "Summary": {"DestinationPostalCode": CANARY, "OrderStatus": "New"}}
    messages = [
        world.amazon.message("APPLICATION_OAUTH_CLIENT_NEW_SECRET", secret, SELLER),
        world.amazon.message("A_TYPE_FROM_THE_FUTURE", secret, SELLER),
        world.amazon.message("ORDER_CHANGE", {"OrderChangeNotification": order}, SELLER),
    ]
    assert len(world.deliver(*messages, json.dumps(messages[0])[:-1])) == 1

    assert len(world.events("Notification Received")) == 2
    assert [held.hold.cause for held in world.services.store.holds.all()] == ["client-secret"]
    rows = world.aws.dynamodb.rows.values()
    bodies = [world.services.store.bodies.unpack(row) for row in rows if "body" in row]
    assert len(bodies) == 3
    logged = [vars(record) for record in caplog.records]
    assert CANARY not in repr(
        [rows, bodies, world.aws.s3.objects, world.aws.events.entries, logged]
    )


def test_a_late_account_status_does_not_replace_a_newer_one(world):
    (lane,) = world.add_seller(sweeps=False)
    world.subscribe(lane, "ACCOUNT_STATUS_CHANGED")

    def status(value, age):
        payload = {"accountStatusChangeNotification": {"currentAccountStatus": value}}
        when = world.clock.now() - age
        return world.amazon.message("ACCOUNT_STATUS_CHANGED", payload, SELLER, happened_at=when)

    world.deliver(status("AT_RISK", age=10), status("NORMAL", age=500))
    assert world.services.store.notices.latest()[lane.id].value == "AT_RISK"


def test_the_secrets_expiry_leaves_a_notice(world):
    payload = {"applicationOAuthClientSecretExpiry": {"clientSecretExpiryTime": "2027-04-03"}}
    world.deliver(world.amazon.message("APPLICATION_OAUTH_CLIENT_SECRET_EXPIRY", payload, SELLER))
    assert world.services.store.notices.latest()[SECRET].value == "2027-04-03"
