"""The Python API names what is wrong with an argument."""

import pytest

from spapi_inbox import BadInput, Inbox, NotFound
from spapi_inbox.admin.paging import encode_cursor, unpack_cursor
from tests.api.shop import OTHER, imported
from tests.triage.test_feeds import finish
from tests.world import SELLER


@pytest.mark.parametrize(
    ("call", "error", "words"),
    [
        (lambda inbox: inbox.records("parcels"), NotFound, "no parcels. It keeps listings"),
        (lambda inbox: inbox.find_listings(sku="B"), NotFound, "'B'"),
        (lambda inbox: inbox.listings_page(search="x" * 5000), BadInput, "search is longer"),
        (lambda inbox: inbox.notifications.search(look=0), BadInput, "look must be at least 1"),
    ],
)
def test_a_bad_argument_is_named(world, call, error, words):
    imported(world, ["A"])
    with pytest.raises(error, match=words):
        call(Inbox(world.services))


def test_a_cursor_of_notifications_must_name_one_of_their_lists(world):
    imported(world, ["A", "B"])
    world.notify(*(world.amazon.edit(SELLER, "US", sku, quantity=0) for sku in "AB"))
    notifications = Inbox(world.services).notifications
    of, *position = unpack_cursor(notifications.page(limit=1).next)
    with pytest.raises(BadInput, match="cursor is not valid"):
        notifications.page(after=encode_cursor(of, *("elsewhere" for _ in position)))


def test_a_feed_id_that_two_sellers_have_needs_its_seller(world):
    for seller in (SELLER, OTHER):
        world.add_seller(seller, sweeps=False)
    id = finish(world)
    message = world.amazon.finish_feed(OTHER, "US")
    message["payload"]["feedProcessingFinishedNotification"]["feedId"] = id
    assert world.deliver(message) == []
    feeds = Inbox(world.services).feeds
    with pytest.raises(BadInput, match=f"Several sellers have a feed {id}"):
        feeds.get(id)
    assert feeds.get(id, seller_id=SELLER).seller_id == SELLER
