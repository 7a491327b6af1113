"""Triage from Python. The commands' tests cover the rest, since they make the same calls."""

import json
from datetime import UTC, datetime

import pytest

from spapi_inbox import BadInput, Inbox, NotFound
from spapi_inbox.domain.work import Cause, Mark
from spapi_inbox.runtime import exact_json
from spapi_inbox.runtime.clock import HOUR, iso
from tests.triage.queues import Queues
from tests.triage.samples import order, sent
from tests.triage.test_feeds import finish
from tests.world import SELLER


@pytest.fixture
def inbox(world):
    world.aws.sqs = Queues(world.clock)
    return Inbox(world.services)


def test_a_search_takes_a_datetime_or_an_age(world, inbox):
    world.add_seller(sweeps=False)
    world.deliver(order("old"))
    world.run(2 * HOUR)
    world.deliver(order("new"))
    between = datetime.fromtimestamp(world.clock.now() - HOUR, UTC)
    assert [each.notification_id for each in inbox.notifications.search(until=between)] == ["old"]
    assert [each.notification_id for each in inbox.notifications.search(since="1h")] == ["new"]


def test_a_record_has_datetimes_and_its_dict_has_text_and_the_payload_as_written(world, inbox):
    world.add_seller(sweeps=False)
    world.deliver(json.dumps(order("o1", Price="PRICE")).replace('"PRICE"', "1.10"))
    (found,) = inbox.notifications.find("o1")
    values = found.as_dict()
    assert values["received_at"] == iso(found.received_at.timestamp())
    assert '"price":1.10' in exact_json.dumps(values)
    assert list(values)[-3:] == ["reprocessed_at", "work", "payload"]


def test_an_action_is_done_even_if_its_result_is_never_read(world, inbox):
    world.deliver(sent("n1"))
    world.add_seller(sweeps=False)
    (hold,) = inbox.holds.search()
    inbox.holds.release(hold.id)
    inbox.notifications.reprocess(inbox.notifications.find("n1"))
    assert world.work("SKU-1").generation == 2


def test_an_empty_list_of_ids_matches_nothing(world, inbox):
    world.deliver(sent("n1"))
    world.aws.sqs.put("dlq", "junk")
    assert (len(list(inbox.holds.search())), list(inbox.holds.search([]))) == (1, [])
    assert inbox.dead_letters.drop(inbox.dead_letters.search([])) == []
    assert world.aws.sqs.bodies("dlq") == ["junk"]


def test_only_a_feed_can_be_dismissed(world, inbox):
    world.add_seller(sweeps=False)
    world.amazon.create(SELLER, "US", "SKU-1")
    world.amazon.inject(500, sku="SKU-1")
    world.deliver(sent("n1"))
    world.run(120)
    (result,) = inbox.failed_work.dismiss(inbox.failed_work.reads())
    assert (result.outcome, world.work("SKU-1").dirty) == ("skipped", True)


@pytest.mark.parametrize(
    ("error", "call"),
    [
        (NotFound, lambda inbox: inbox.notifications.find("nothing")),
        (NotFound, lambda inbox: inbox.holds.find("nothing")),
        (NotFound, lambda inbox: inbox.dead_letters.search("nothing")),
        (NotFound, lambda inbox: inbox.failed_work.feeds("nothing")),
        (BadInput, lambda inbox: inbox.dead_letters.search(source="nothing")),
        (BadInput, lambda inbox: inbox.notifications.search(since="nothing")),
        (TypeError, lambda inbox: inbox.notifications.search(nothing=1)),
    ],
)
def test_a_mistake_is_classed_and_named(inbox, error, call):
    with pytest.raises(error, match="nothing"):
        call(inbox)


def test_a_feed_that_is_marked_again_while_it_is_dismissed_stays(world, inbox):
    world.add_seller(sweeps=False)
    finish(world, content=b"<xml/>", wait=60)
    feeds = list(inbox.failed_work.reads())
    world.services.store.work.mark(world.lane(), [Mark(feeds[0].ticket.key, Cause.OPERATOR)])
    (result,) = inbox.failed_work.dismiss(feeds)
    assert (result.outcome, "marked again" in result.reason) == ("skipped", True)


def test_a_notification_that_leaves_the_inbox_while_it_is_reprocessed_is_skipped(world, inbox):
    world.add_seller(sweeps=False)
    world.deliver(sent("n1"))
    found = inbox.notifications.find("n1")
    (listed,) = world.services.store.inbox.summaries()
    assert listed.notification_id == "n1"

    def expire_first(role, service, operation, request, proceed):
        if operation == "transact_write_items":
            world.aws.dynamodb.store(tuple(listed.key), None)
        return proceed()

    world.aws.intercept = expire_first
    (result,) = inbox.notifications.reprocess(found)
    assert (result.outcome, result.reason) == ("skipped", "It has just left the inbox.")
    assert world.work("SKU-1").generation == 1
