"""Notifications and holds are paged exactly, and found by SKU or order number however old."""

import re

import pytest

from spapi_inbox import BadInput, Inbox
from spapi_inbox.admin.triage import search
from tests.format.sample import restore
from tests.triage.samples import order, rows, sent
from tests.world import SELLER

ORDER = "112-1234567-7654321"
STRANGER = "A9STRANGER"


@pytest.fixture
def inbox(world):
    world.add_seller(sweeps=False)
    return Inbox(world.services)


def ids(found):
    return [each.notification_id for each in found]


@pytest.mark.parametrize("limit", [1, 7])
def test_paging_repeats_and_skips_nothing_that_shares_a_millisecond(world, inbox, limit):
    for second in range(2):
        world.deliver(*(order(f"o{second}{n}", Note="x") for n in range(10)))
        world.deliver(*(order(f"h{second}{n}", Note="x", SellerId=STRANGER) for n in range(3)))
        world.run(1)
    whole = ids(inbox.notifications.search(text="note"))
    paged, after = [], None
    while True:
        page = inbox.notifications.page(text="note", limit=limit, after=after)
        paged += ids(page.items)
        if not (after := page.next):
            break
        world.deliver(order(f"new{len(paged)}", Note="x"))
    assert paged == whole
    assert len(set(paged)) == 26


def test_the_commands_say_which_cursor_goes_on(world, inbox, cli):
    world.deliver(*(order(f"o{n}") for n in range(5)))
    world.deliver(*(order(f"h{n}", SellerId=STRANGER) for n in range(5)))
    for command in "inbox", "holds":
        first = cli(command, "list", "--json", "--limit", "2")
        after = re.search(r"--after (\S+)", first.stderr)[1]
        rest = cli(command, "list", "--json", "--after", after)
        assert rows(first) + rows(rest) == rows(cli(command, "list", "--json"))
        assert len(rows(rest)) == 3


def test_holds_are_paged_through_to_the_samples_while_they_are_dropped(world, inbox):
    world.deliver(*(sent(f"sample{n}", MarketplaceId="A2EUQ1WTGCTBG2") for n in range(3)))
    world.deliver(*(order(f"kept{n}", SellerId=STRANGER) for n in range(3)))
    paged, after = [], None
    for _ in range(3):
        page = inbox.holds.page(limit=2, after=after)
        inbox.holds.drop(page.items[-1].id)
        paged, after = paged + ids(page.items), page.next
    assert (len(set(paged)), after) == (6, None)
    assert [id[:4] for id in paged] == ["kept"] * 3 + ["samp"] * 3


@pytest.mark.parametrize(
    "option", [("--order", f" {ORDER}\n"), ("--search", f" {ORDER} "), ("--sku", "MUG ")]
)
def test_an_old_order_is_found_held_or_not_and_no_other_row_is_fetched(
    world, inbox, cli, monkeypatch, option
):
    monkeypatch.setattr(search, "MAX_EXAMINED", 5)
    about = {"AmazonOrderId": ORDER, "Summary": {"OrderItems": [{"SellerSKU": "MUG"}]}}
    world.deliver(order("old", **about))
    world.run(1)
    world.deliver(order("held", SellerId=STRANGER, **about))
    world.run(1)
    world.deliver(*(order(f"o{n}", AmazonOrderId=f"112-0000000-000000{n}") for n in range(10)))
    before = world.aws.dynamodb.items_read
    found = rows(cli("inbox", "list", "--json", *option))
    assert world.aws.dynamodb.items_read - before == 12 + 2  # the index, and the two rows
    assert [(row["notification_id"], row["state"], row["order_id"]) for row in found] == [
        ("held", "held", ORDER),
        ("old", "noted", ORDER),
    ]
    assert [row["id"] for row in rows(cli("holds", "list", "--json", *option))] == [
        found[0]["hold_id"]
    ]
    assert ORDER in cli("inbox", "list", *option).stdout
    assert "Reprocessed 1." in cli("inbox", "reprocess", "--yes", *option).stderr


def test_a_sku_with_a_space_and_an_order_of_many_items_are_found(world, inbox):
    items = [{"SellerSKU": f"SKU-{n}"} for n in range(30)]
    world.deliver(sent("spaced", Sku=" A "), order("large", Summary={"OrderItems": items}))
    assert ids(inbox.notifications.search(sku=" A ")) == ["spaced"]
    assert ids(inbox.notifications.search(sku="SKU-29")) == ["large"]


def test_what_release_0_1_stored_is_found():
    notifications = Inbox(restore(1)[0].services).notifications
    assert [each.state for each in notifications.search(sku="HELD")] == ["held"]
    named = [each for each in notifications.search() if each.skus]
    assert named
    for each in named:
        assert each in notifications.search(sku=each.skus[0])


def test_a_held_notification_is_not_reprocessed(world, inbox):
    world.deliver(order("held", SellerId=STRANGER), order("kept", SellerId=SELLER))
    (result,) = inbox.notifications.reprocess(inbox.notifications.search(state="held"))
    assert (result.outcome, "holds release" in result.reason) == ("skipped", True)


def test_a_mistake_is_named(world, inbox):
    world.deliver(*(order(f"h{n}", SellerId=STRANGER) for n in range(2)))
    for arguments, cause in [
        ({"after": "junk"}, "cursor"),
        ({"after": inbox.holds.page(limit=1).next}, "cursor"),
        ({"text": "  "}, "blank"),
        ({"state": "gone"}, "not a state"),
        ({"limit": 0}, "limit"),
    ]:
        with pytest.raises(BadInput, match=cause):
            inbox.notifications.page(**arguments)
