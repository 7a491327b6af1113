import base64
import random

import pytest
from botocore.exceptions import ClientError

from spapi_inbox import Inbox, Problem
from spapi_inbox.store.table import Key, Write
from tests.api.shop import CA, DE, US, json_rows
from tests.api.test_erasure import subscribe
from tests.world import SELLER
from tests.world.dynamodb import aws_error

NOISE = base64.b64encode(random.Random(0).randbytes(80_000)).decode()


@pytest.fixture
def inbox(world):
    """A seller with listings, large bodies, history and notifications in three marketplaces."""
    countries = ["US", "CA", "DE"]
    world.amazon.add_seller(SELLER, countries)
    for country in countries:
        world.amazon.create(SELLER, country, "A")
        world.amazon.create(SELLER, country, "LARGE", attributes={"noise": NOISE})
    world.add_seller(SELLER, countries)
    subscribe(world, SELLER)
    world.run(120)
    world.notify(*(world.amazon.edit(SELLER, each, "A", buyable=False) for each in countries))
    world.run(30)
    world.events()
    return Inbox(world.services)


def stored(world, marketplace_id):
    """The keys of the rows that name a marketplace, and their objects."""
    rows = {
        key: row
        for key, row in world.aws.dynamodb.rows.items()
        if key[0] != "lanes" and marketplace_id in f"{key[1]} {row.get('work')}"
    }
    return set(rows), {row["body_object"] for row in rows.values() if "body_object" in row}


def test_only_the_named_marketplace_is_erased_and_it_stays_so(world, inbox):
    (rows, objects), kept = stored(world, CA), stored(world, US)
    assert {pk.split("#")[0] for pk, _ in rows} >= {
        "work",
        "listing",
        "history",
        "results",
        "inbox",
    }
    assert objects
    world.notify(world.amazon.edit(SELLER, "CA", "LARGE", quantity=77))  # replaces its object
    world.run(30)
    objects |= stored(world, CA)[1]
    assert inbox.plan_removal(SELLER, "CA").listings == 2
    assert inbox.remove_seller(SELLER, marketplaces=["CA"]) == []
    assert stored(world, US)[0] >= kept[0]
    assert objects.isdisjoint(world.aws.s3.objects)
    world.notify(world.amazon.edit(SELLER, "US", "A", quantity=1))
    world.run(3600)
    assert stored(world, CA) == (set(), set())
    assert [seller.marketplaces for seller in inbox.sellers()] == [("DE",), ("US",)]
    assert world.copy() == world.truth() != {}


def test_a_marketplace_that_amazon_refuses_leaves_no_work_in_trouble(world, inbox):
    listing = world.amazon.edit(SELLER, "CA", "A", quantity=3)
    world.amazon.accounts.sellers[SELLER].marketplace_ids.remove(CA)
    world.notify(listing)
    world.run(60)
    assert list(inbox.listings(marketplace="CA", dirty=True))
    assert inbox.remove_seller(SELLER, "CA") == []
    assert stored(world, CA) == (set(), set())
    assert world.lane().closed_marketplace_ids == ()


def test_an_object_that_another_marketplace_shares_is_kept(world, inbox):
    lane, results = f"{SELLER}/na", world.services.store.results
    write = results.put(lane, "report", US, [NOISE], world.clock.now())
    world.services.store.table.write(write)
    world.services.store.table.write(Write(Key(write.key.pk, f"report#{CA}"), write.row))
    inbox.remove_seller(SELLER, "CA")
    assert [results.get(lane, "report", id) for id in (US, CA)] == [[NOISE], None]


def test_only_its_unpublished_events_are_erased(world, inbox):
    world.notify(*(world.amazon.edit(SELLER, each, "A", quantity=9) for each in ("US", "CA")))
    world.run(30)
    unpublished = world.services.store.unpublished
    unpublished.keep(list(world.aws.dynamodb.stream))
    inbox.remove_seller(SELLER, "CA")
    left = str([unpublished.records(name) for name in unpublished.names()])
    assert (f"{US}#A" in left, f"{CA}#A" in left) == (True, False)


def test_a_change_that_is_published_afterwards_leaves_no_history(world, inbox):
    world.notify(world.amazon.edit(SELLER, "CA", "A", quantity=9))
    world.run(30)
    inbox.remove_seller(SELLER, "CA")
    world.events()
    assert stored(world, CA) == (set(), set())


def test_an_interrupted_removal_is_finished_by_repeating_it(world, inbox, monkeypatch):
    def refuse(writes):
        raise aws_error("InternalServerError")

    with monkeypatch.context() as patch:
        patch.setattr(world.services.store.table, "write_many", refuse)
        with pytest.raises(ClientError):
            inbox.remove_seller(SELLER, "CA")
    world.add_seller(SELLER, ["US"])
    assert inbox.remove_seller(SELLER, "CA") == []
    assert stored(world, CA) == (set(), set())


def test_revisions_never_repeat_when_a_marketplace_is_added_again(world, inbox):
    for _ in range(2):
        before = inbox.listing("A", marketplace="CA").revision
        inbox.remove_seller(SELLER, "CA")
        world.add_seller(SELLER, ["CA"])
        world.run(120)
        assert inbox.listing("A", marketplace="CA").revision > before + 1000


def test_the_last_marketplace_takes_its_lane_and_no_other(world, inbox):
    for _ in range(2):
        assert inbox.remove_seller(SELLER, "DE") == []
    assert [seller.region for seller in inbox.sellers()] == ["na"]
    assert stored(world, DE) == (set(), set())
    assert [name[-2:] for name in world.aws.secretsmanager.deleted] == ["eu"]
    assert len(world.services.store.subscriptions.of_lane(f"{SELLER}/na")) == 1
    assert world.copy() == world.truth() != {}
    assert inbox.remove_seller(SELLER, "US,CA") == []
    assert inbox.sellers() == world.services.store.subscriptions.of_lane(f"{SELLER}/na") == []


def test_an_empty_or_unregistered_value_erases_nothing(world, inbox, cli):
    before = dict(world.aws.dynamodb.rows)
    for value in ("", ",", "MX", "CA,MX", "XX"):
        assert cli("sellers", "remove", SELLER, "--marketplaces", value, "--yes").exit_code == 1
    with pytest.raises(Problem, match="at least one"):
        inbox.remove_seller(SELLER, [])
    assert world.aws.dynamodb.rows == before
    (row,) = json_rows(cli("sellers", "remove", SELLER, "--marketplaces", "ca", "--yes", "--json"))
    assert (row["listings"], row["subscriptions"], row["erased"]) == (2, 0, True)
