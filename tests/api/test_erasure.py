import base64
import random
import re
import zlib

import pytest
from botocore.exceptions import ClientError

from spapi_inbox import Inbox, Problem
from spapi_inbox.store.bodies import MAX_INLINE_BYTES
from spapi_inbox.store.subscriptions import Subscription
from tests.api.shop import OTHER
from tests.triage.samples import sent
from tests.world import SELLER
from tests.world.dynamodb import aws_error

STATUS = "ACCOUNT_STATUS_CHANGED"
STUBS = {("lanes", f"{SELLER}/na"), ("lanes", f"{SELLER}/eu")}
LOOKALIKE = f"{SELLER}2"


def subscribe(world, seller):
    id = world.amazon.subscribe(seller, STATUS, region="na")
    world.services.store.subscriptions.put(Subscription(id, f"{seller}/na", STATUS, "2021-01-01"))


def furnish(world, seller):
    """Leave every kind of row and object that a seller can have."""
    amazon = world.amazon
    noise = base64.b64encode(random.Random(0).randbytes(80_000)).decode()
    amazon.add_seller(seller, ["US", "DE"])
    amazon.seed_catalogue(seller, "US", 20)
    amazon.create(seller, "DE", "LARGE", attributes={"noise": noise})
    world.add_seller(seller, ["US", "DE"])
    subscribe(world, seller)
    world.run(30)
    world.notify(amazon.edit(seller, "US", "SKU-000001", buyable=False))
    amazon.add_seller(seller, ["CA"])
    world.notify(amazon.create(seller, "CA", "HELD"))
    change = {"currentAccountStatus": "AT_RISK", "noise": noise}
    status = {"accountStatusChangeNotification": change}
    notice = amazon.message(STATUS, status, seller, world.key("").marketplace_id)
    world.deliver(notice, amazon.finish_feed(seller, "US", accepted=["SKU-000002"]))
    world.run(30)


def mentions(world, seller):
    """The rows, objects and readable secrets that name a seller, even in a compressed body."""

    def text(value):
        if not isinstance(value, bytes):
            return str(value)
        return (value if value.startswith(b"{") else zlib.decompress(value)).decode()

    def names(*values):
        return re.search(rf"\b{seller}\b", " ".join(map(text, values)))

    aws = world.aws
    secrets = aws.secretsmanager.values.keys() - aws.secretsmanager.deleted
    return (
        {key: row for key, row in aws.dynamodb.rows.items() if names(*row.values())}
        | {key: body for key, body in aws.s3.objects.items() if names(key, body)}
        | {name: None for name in secrets if names(name)}
    )


def kinds(found):
    return {(k[0].split("#")[0] if isinstance(k, tuple) else k.split("/")[0]) for k in found}


@pytest.fixture
def inbox(world):
    furnish(world, SELLER)
    return Inbox(world.services)


def test_only_the_stubs_are_left_and_other_sellers_are_untouched(world, inbox):
    furnish(world, LOOKALIKE)
    furnish(world, OTHER)
    world.aws.events.refuses = lambda entry: entry["DetailType"] != "Listing Changed"
    world.events()
    rows = {"lanes", "work", "listing", "history", "results", "notices", "hold", "subscription"}
    assert kinds(mentions(world, SELLER)) >= rows | {"inbox", "sellers", "aws", "spapi-inbox"}

    def others():
        found = mentions(world, LOOKALIKE) | mentions(world, OTHER)
        return {k: v for k, v in found.items() if kinds([k]) - {"aws", "surveys", "changes"}}

    def logged(seller):
        entries = (e for batch in world.services.store.change_log.since(0) for e in batch.entries)
        return [each for each in entries if each and each.lane.startswith(f"{seller}/")]

    def unpublished():
        store = world.services.store.unpublished
        return [record for name in store.names() for record in store.records(name)]

    for seller in (LOOKALIKE, OTHER):
        inbox.pause_seller(seller)
    before, kept_before, logged_before = others(), unpublished(), logged(OTHER)
    assert inbox.remove_seller(SELLER) == []
    left = mentions(world, SELLER)
    assert {key for key in left if key[0] != "changes"} == STUBS
    # The change log still names the seller, for its followers, and none of its records.
    assert {each.type for each in logged(SELLER)} == {"seller"}
    assert logged(OTHER) == logged_before != []
    assert others() == before
    assert len(unpublished()) == len(kept_before) * 2 / 3
    assert {seller.seller_id for seller in inbox.sellers()} == {LOOKALIKE, OTHER}


def test_the_plan_counts_and_changes_nothing(world, inbox):
    writes = world.aws.dynamodb.writes
    plan = inbox.plan_removal(SELLER)
    assert (plan.listings, plan.holds, plan.subscriptions) == (21, 1, 1)
    assert world.aws.dynamodb.writes == writes


def test_reads_and_notifications_in_flight_leave_nothing_behind(world, inbox):
    world.amazon.latency = 15
    world.aws.dynamodb.index_lag = lambda: 0.4
    for after in (0, 3, 6):
        edited = world.amazon.edit(SELLER, "US", "SKU-000003", quantity=after)
        world.clock.spawn(lambda edited=edited: world.notify(edited), after)
    world.run(2)
    assert world.running
    world.amazon.latency = 0
    assert inbox.remove_seller(SELLER) == []
    world.run(120)
    assert mentions(world, SELLER).keys() == STUBS


def test_an_interrupted_removal_is_finished_by_running_it_again(world, inbox):
    def break_midway(role, service, operation, request, proceed):
        if operation == "batch_write_item" and "listing#" in str(request):
            raise aws_error("InternalServerError")
        return proceed()

    usual, world.aws.intercept = world.aws.intercept, break_midway
    with pytest.raises(ClientError):
        inbox.remove_seller(SELLER)
    assert {(each.status, each.removal) for each in inbox.sellers()} == {("removing", "stuck")}
    assert "listing" in kinds(mentions(world, SELLER))
    world.aws.intercept = usual
    assert inbox.remove_seller(SELLER) == []
    assert mentions(world, SELLER).keys() == STUBS


def test_a_failed_unsubscribe_keeps_only_its_row_for_the_next_run(world, inbox):
    with world.amazon.inject(500, operation="deleteSubscriptionById"):
        (failure,) = inbox.remove_seller(SELLER)
    assert STATUS in failure
    assert kinds(mentions(world, SELLER)) == {"lanes", "subscription", "removals"}
    assert inbox.remove_seller(SELLER) == []
    assert mentions(world, SELLER).keys() == STUBS


def test_events_after_adding_again_have_higher_revisions(world, inbox):
    old = max(event["revision"] for event in world.events())
    inbox.remove_seller(SELLER)
    world.add_seller()
    world.run(30)
    world.notify(world.amazon.edit(SELLER, "US", "SKU-000001", buyable=True))
    world.run(5)
    assert "became_buyable" in world.events()[-1]["changes"]
    assert world.events()[-1]["revision"] > old + 1
    assert world.copy() == world.truth()


def test_erasure_stops_if_the_seller_is_added_again_meanwhile(world, inbox):
    world.clock.spawn(world.add_seller, after=2)
    with pytest.raises(Problem, match="added again"):
        inbox.remove_seller(SELLER)
    assert world.services.store.secrets.refresh_token(f"{SELLER}/na")


@pytest.mark.parametrize("seller_id", ["", "A1", "A1NOBODY"])
def test_no_other_id_removes_a_seller(world, seller_id):
    world.add_seller()
    with pytest.raises(Problem, match="not registered"):
        Inbox(world.services).remove_seller(seller_id)
    assert world.lane().status == "active"


def test_removing_a_marketplace_erases_its_large_notifications_from_the_bucket(world, inbox):
    world.add_seller(marketplaces=["US", "CA"], sweeps=False)
    before = set(world.aws.s3.objects)
    world.deliver(sent("large", Note=random.Random(0).randbytes(2 * MAX_INLINE_BYTES).hex()))
    (body,) = world.aws.s3.objects.keys() - before
    assert inbox.remove_seller(SELLER, ["US"]) == []
    assert body not in world.aws.s3.objects
