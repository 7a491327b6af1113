"""Feeds are listed and shown whole, whatever their size or state."""

import json

import pytest

from spapi_inbox import BadInput, Inbox, NotFound
from spapi_inbox.local.simulator import Issue
from spapi_inbox.runtime.clock import MINUTE
from spapi_inbox.store.table import Key, Write
from tests.format.sample import restore
from tests.triage.samples import rows
from tests.world import SELLER, World


@pytest.fixture
def feeds(world):
    world.add_seller(sweeps=False)
    return Inbox(world.services).feeds


def finish(world, seller=SELLER, *, result=None, wait=1, **options):
    if result:
        options["content"] = json.dumps(result).encode()
    message = world.amazon.finish_feed(seller, "US", **options)
    assert world.deliver(message) == []
    if wait:
        world.run(wait)
    return message["payload"]["feedProcessingFinishedNotification"]["feedId"]


def every_page(fetch):
    page = fetch(None)
    return page.items + (every_page(lambda after: fetch(after or page.next)) if page.next else ())


def test_rejections_are_told_from_warnings_whatever_an_issue_names(world, feeds, cli):
    issues = [
        {"messageId": 1, "sku": "00123", "severity": "WARNING", "code": "1", "message": "Dim"},
        {"messageId": 1, "severity": "ERROR", "code": "2", "message": "No price"},
        {"messageId": 2, "severity": "ERROR", "code": 3, "message": "No SKU"},
        {"severity": "ERROR", "code": "4", "message": "Bad header"},
    ]
    id = finish(world, result={"issues": issues})
    (shown,) = rows(cli("feeds", "show", id, "--json"))
    assert (shown["rejected"], shown["errors"], shown["warnings"]) == (2, 3, 1)
    assert [each["issue"] for each in shown["issues"]] == issues
    assert [(i["scope"], i["message_id"], i["sku"], i["rejected"]) for i in shown["issues"]] == [
        ("message", 1, "00123", False),
        ("message", 1, "00123", True),
        ("message", 2, None, True),
        ("feed", None, None, True),
    ]
    text = cli("feeds", "show", f" {id} ", "--rejected").stdout
    assert [issue["message"] in text for issue in issues] == [False, True, True, True]


def test_a_result_of_25000_messages_is_paged_whole_and_listed_without_loading_it(world, feeds):
    issues = [
        {"messageId": n, "severity": ("ERROR", "WARNING")[n % 2], "message": str(n**5)}
        for n in range(1, 25_001)
    ]
    id = finish(world, result={"issues": issues})
    assert world.events("Feed Finished")[0]["truncated"]
    assert len(feeds.find(id).issues) == 25_000
    first = feeds.issues(id, rejected=True, limit=500)
    second = feeds.issues(id, rejected=True, limit=500, after=first.next)
    assert [each.message_id for each in first.items + second.items] == list(range(2, 2001, 2))

    def no_bucket(role, service, operation, request, proceed):
        assert service != "s3"
        return proceed()

    world.aws.intercept = no_bucket
    assert [(each.rejected, each.warnings) for each in feeds.search()] == [(12_500, 12_500)]
    with pytest.raises(AssertionError):
        feeds.find(id)


def test_feeds_in_every_state_are_listed_newest_first(world, feeds, cli):
    done = finish(world, issues={"A": Issue()}, accepted=["B"])
    dismissed, unreadable = (finish(world, content=b"<xml/>", wait=MINUTE) for _ in range(2))
    assert cli("inbox", "dismiss", dismissed).exit_code == 0
    waiting = finish(world, wait=0)
    listed = rows(cli("feeds", "list", "--json"))
    assert [(each["feed_id"], each["state"], each["accepted"]) for each in listed] == [
        (waiting, "waiting", None),
        (unreadable, "unreadable", None),
        (dismissed, "dismissed", None),
        (done, "done", 1),
    ]
    assert list(feeds.search()) == [feeds.get(each["feed_id"]) for each in listed]
    assert "can't be read" in cli("feeds", "show", unreadable).stdout
    assert [each.feed_id for each in feeds.search(state="waiting")] == [waiting]


def test_paging_gives_each_feed_once_while_they_finish_and_more_arrive(world, feeds):
    ids = [finish(world, wait=0) for _ in range(5)]

    def fetch(after):
        page = feeds.page(after=after, limit=2)
        world.run(1)
        finish(world)
        return page

    assert [each.feed_id for each in every_page(fetch)] == ids[::-1]


def test_a_seller_in_two_regions_has_each_feed_once(world):
    world.add_seller(marketplaces=["US", "DE"], sweeps=False)
    feeds = Inbox(world.services).feeds
    finish(world, wait=0)
    assert [each.state for each in feeds.search()] == ["waiting"]
    world.run(MINUTE)
    assert [each.state for each in feeds.search()] == ["done"]


def test_a_result_that_outlives_its_work_is_still_listed():
    world = World(history_retention_days=90)
    world.add_seller(sweeps=False)
    id = finish(world)
    table = world.services.store.table
    table.write(Write(Key(f"work#{world.lane().id}#tasks", f"feed##{id}")))
    assert [(each.feed_id, each.state) for each in Inbox(world.services).feeds.search()] == [
        (id, "done")
    ]


def test_a_feed_that_release_0_1_stored_is_listed_and_shown():
    feeds = Inbox(restore(1)[0].services).feeds
    assert [(each.feed_id, each.state, each.rejected) for each in feeds.search()] == [
        ("50001", "done", 1)
    ]
    assert [issue.sku for issue in feeds.find("50001", rejected=True).issues] == ["UNBUYABLE"]


def test_a_mistake_is_named(world, feeds):
    first, second = (finish(world, issues={"A": Issue(), "B": Issue()}) for _ in range(2))
    with pytest.raises(NotFound, match="no feed 7"):
        feeds.get("7")
    for call, cause in [
        (lambda: feeds.get("x" * 2000), "feed id"),
        (lambda: feeds.page(state="gone"), "not a state"),
        (lambda: feeds.page(limit=0), "limit"),
        (lambda: feeds.page(after="junk"), "cursor"),
        (lambda: feeds.issues(second, after=feeds.issues(first, limit=1).next), "cursor"),
    ]:
        with pytest.raises(BadInput, match=cause):
            call()
