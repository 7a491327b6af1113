"""A finished feed's result is fetched once, within its small quota."""

import pytest

from spapi_inbox.local.simulator import Issue
from spapi_inbox.runtime.clock import DAY, HOUR, MINUTE
from tests.world import SELLER, World
from tests.world.answers import rewrite_answers

DOCUMENT = "getFeedDocument"


@pytest.fixture
def world():
    world = World()
    world.add_seller(marketplaces=["US", "CA"], sweeps=False)
    return world


def finish(world, **options):
    assert world.deliver(world.amazon.finish_feed(SELLER, "US", **options)) == []


def test_its_summary_and_issues_are_published_and_its_skus_read(world):
    skus = world.amazon.seed_catalogue(SELLER, "US", 450)
    finish(world, issues=dict.fromkeys(skus, Issue("8541")) | {None: Issue("1")})
    world.run(10)
    (event,) = world.events("Feed Finished")
    assert (event["status"], event["summary"]["errors"], event["skus"]) == ("DONE", 451, skus)
    assert [issue["code"] for issue in event["issues"]] == ["8541"] * 450 + ["1"]
    assert world.copy() == world.truth()
    assert world.work(skus[0], marketplace="CA") is None


def test_copies_of_its_notification_with_new_ids_cost_one_fetch(world):
    message = world.amazon.finish_feed(SELLER, "US")
    for number in range(10):
        message["notificationMetadata"]["notificationId"] = str(number)
        world.deliver(message)
        world.run(0.3)
    world.run(5)
    assert world.amazon.count(DOCUMENT) == len(world.events("Feed Finished")) == 1


def test_more_feeds_than_the_quota_allows_wait_their_turn_and_block_nothing(world):
    for _ in range(25):
        finish(world)
    world.run(1)
    world.notify(world.amazon.create(SELLER, "US", "SKU"))
    world.run_until(world.copy, within=2)
    world.run(30 * MINUTE)
    assert [event["error"] for event in world.events("Feed Finished")] == [None] * 25
    assert world.amazon.count(DOCUMENT, 429) == 0


@pytest.mark.parametrize(
    ("options", "field", "value", "fetches"),
    [
        ({"status": "CANCELLED"}, "status", "CANCELLED", 0),
        ({"status": "FATAL", "issues": {None: Issue()}}, "status", "FATAL", 1),
        ({"feed_type": "POST_ORDER_FULFILLMENT_DATA"}, "feed_type", "POST_ORDER", 0),
        ({"content": b"<xml/>"}, "error", "feed result can't be read", 1),
    ],
)
def test_failed_foreign_and_unreadable_feeds_finish_too(world, options, field, value, fetches):
    finish(world, **options)
    world.run(HOUR)
    (event,) = world.events("Feed Finished")
    assert value in event[field]
    assert world.amazon.count(DOCUMENT) == fetches


def test_an_error_page_in_place_of_the_result_is_tried_again_at_once(world):
    world.amazon.inject("not_json", operation="download", times=1)
    finish(world)
    world.run(MINUTE)
    assert [event["error"] for event in world.events("Feed Finished")] == [None]


def test_a_feed_that_amazon_does_not_know_ends_with_an_error(world):
    payload = {"feedProcessingFinishedNotification": {"sellerId": SELLER, "feedId": "404"}}
    world.deliver(world.amazon.message("FEED_PROCESSING_FINISHED", payload, SELLER))
    world.run(MINUTE)
    assert "404" in world.events("Feed Finished")[0]["error"]


def test_a_feed_that_the_application_may_not_read_ends_with_an_error_too(world):
    world.amazon.inject(403, operation="getFeed")
    finish(world)
    world.run(MINUTE)
    assert "403" in world.events("Feed Finished")[0]["error"]


def test_a_pile_of_feeds_costs_two_calls_and_a_few_writes_each(world):
    world.deliver(*(world.amazon.finish_feed(SELLER, "US") for _ in range(400)))
    writes = world.aws.dynamodb.writes
    world.run(1)
    world.notify(world.amazon.create(SELLER, "US", "SKU"))
    world.run_until(world.copy, within=10)
    # The quota alone allows 400 in five hours.
    world.run_until(lambda: len(world.events("Feed Finished")) == 400, 5.1 * HOUR, MINUTE)
    assert world.amazon.count("getFeed") == world.amazon.count(DOCUMENT) == 400
    assert world.aws.dynamodb.writes - writes < 12 * 400


def test_a_refused_result_is_tried_daily_and_published_once_it_is_read(world):
    world.amazon.inject(404, operation=DOCUMENT, times=5)
    finish(world)
    world.run(DAY + HOUR)
    assert len(list(world.services.store.work.in_trouble("failed"))) == 1
    world.run(DAY)
    assert [bool(event["error"]) for event in world.events("Feed Finished")] == [True, False]
    assert list(world.services.store.work.in_trouble("failed")) == []


def test_a_result_that_downloads_as_an_empty_object_is_not_taken_for_an_empty_result(world):
    world.amazon.inject("empty", operation="download", times=1)
    finish(world, issues={"SKU": Issue()})
    world.run(MINUTE)
    assert [event["skus"] for event in world.events("Feed Finished")] == [["SKU"]]


def test_a_feed_in_a_closed_marketplace_waits_until_it_reopens(world):
    message = world.amazon.finish_feed(SELLER, "US")
    world.amazon.close_marketplace(SELLER, "US")
    world.deliver(message)
    world.run(2 * HOUR)
    assert list(world.services.store.work.in_trouble("failed")) == []
    world.amazon.reopen_marketplace(SELLER, "US")
    world.run(HOUR + MINUTE)
    assert [event["error"] for event in world.events("Feed Finished")] == [None]


def test_a_result_that_is_not_an_object_ends_with_an_error(world):
    finish(world, content=b"[]")
    world.run(HOUR)
    assert "not a JSON object" in world.events("Feed Finished")[0]["error"]


def test_a_feed_that_still_shows_as_running_is_asked_for_again(world):
    running = {"processingStatus": "IN_PROGRESS"}
    with rewrite_answers(world, "/feeds/2021-06-30/feeds/", lambda body: body.update(running)):
        finish(world)
        world.run(2)
    assert (world.amazon.count("getFeed") > 0, world.events("Feed Finished")) == (True, [])
    world.run(MINUTE)
    assert [event["status"] for event in world.events("Feed Finished")] == ["DONE"]
