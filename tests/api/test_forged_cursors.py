"""A cursor with a good checksum and impossible content is refused like any other bad one."""

import pytest

from spapi_inbox import BadInput, Inbox
from spapi_inbox.admin.paging import encode_cursor, unpack_cursor
from tests.api.shop import imported
from tests.triage.test_feeds import finish


def with_parts(cursor, *parts):
    return encode_cursor(unpack_cursor(cursor)[0], *parts)


@pytest.mark.parametrize("place", ["no separators", "#US#" + "x" * 2000])
def test_a_listings_cursor_must_name_a_possible_key(world, place):
    imported(world, ["A", "B"])
    inbox = Inbox(world.services)
    with pytest.raises(BadInput, match="cursor is not valid"):
        inbox.listings_page(with_parts(inbox.listings_page(limit=1).next, place))


@pytest.mark.parametrize("start", ["-1", "1e3", "9" * 10])
def test_a_cursor_of_feed_issues_must_be_a_small_number(world, start):
    world.add_seller(sweeps=False)
    id = finish(world, result={"issues": [{"severity": "ERROR"}] * 2})
    feeds = Inbox(world.services).feeds
    with pytest.raises(BadInput, match="cursor is not valid"):
        feeds.issues(id, after=with_parts(feeds.issues(id, limit=1).next, start))


def test_a_history_cursor_must_name_a_revision(world):
    imported(world, ["A"])
    listings = Inbox(world.services).records("listings")
    with pytest.raises(BadInput, match="cursor is not valid"):
        listings.history_page(world.key("A"), encode_cursor("history", "newest"), 10)
