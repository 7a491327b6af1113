"""Crashes, rivals, outages and expired cursors."""

from itertools import islice

import pytest
from botocore.exceptions import ClientError, EndpointConnectionError

from spapi_inbox import Inbox
from spapi_inbox.runtime.clock import DAY, iso
from spapi_inbox.runtime.errors import CursorExpired, Unavailable
from spapi_inbox.sync.follower import HEARTBEAT_SECONDS, POLL_SECONDS
from tests.api.shop import OTHER, imported, stock
from tests.sync.following import edit, pages, sync, the_copy


def failing(world, errors):
    """The change log, which first raises each of these."""
    errors = iter(errors)

    def changes(after):
        if error := next(errors, None):
            raise error
        return Inbox(world.services).changes(after, limit=3)

    return changes


def test_each_run_goes_on_from_the_last_page_committed(world, tables):
    imported(world, 7)
    world.events()
    written = [page.changes for _ in range(4) for page in islice(pages(world, tables), 1)]
    assert written == [3, 3, 2, 0]
    assert tables.listings() == the_copy(world)


def test_a_page_that_another_sync_has_passed_is_not_written(world, tables):
    imported(world, 1)
    sync(world, tables)
    edit(world, "SKU-000000", title="Old")
    overtaken = []

    def slow_changes(after):
        page = Inbox(world.services).changes(after)
        if not overtaken:
            edit(world, "SKU-000000", title="New")
            overtaken.append(sync(world, tables))
        return page

    assert sync(world, tables, changes=slow_changes) == 0
    assert tables.column("SELECT title FROM spapi_listings") == ["New"]


def test_an_expired_cursor_refills_in_place_and_leaves_no_stale_row(world, tables):
    stock(world)
    sync(world, tables)
    before, notes = tables.listings(), []
    Inbox(world.services).remove_seller(OTHER)
    world.events()
    refill = pages(world, tables, changes=failing(world, [CursorExpired()]), notes=notes)
    assert next(refill).refilling
    refill.close()  # and a crash in the middle of it
    assert tables.listings() == before
    sync(world, tables)
    assert tables.listings() == the_copy(world) != before
    assert OTHER not in tables.column("SELECT seller_id FROM spapi_sellers")
    assert "expired" in notes[0]


def test_an_outage_of_aws_is_waited_out_but_a_denial_is_not(world, tables):
    def error(code, status):
        reply = {"Error": {"Code": code}, "ResponseMetadata": {"HTTPStatusCode": status}}
        return ClientError(reply, "Query")

    imported(world, 2)
    outage = [EndpointConnectionError(endpoint_url="x"), error("Throttling", 400), error("", 500)]
    sync(world, tables, changes=failing(world, outage))
    assert tables.listings() == the_copy(world)
    with pytest.raises(ClientError):
        sync(world, tables, changes=failing(world, [error("AccessDeniedException", 400)]))


def test_only_a_follower_waits_for_ever(world, tables):
    outage, start = [Unavailable("Down.")] * 100, world.clock.now()
    with pytest.raises(Unavailable):
        sync(world, tables, changes=failing(world, outage))
    assert world.clock.now() - start < DAY / 24 / 20
    assert not next(pages(world, tables, follow=True, changes=failing(world, outage))).more


def test_a_quiet_follower_seldom_writes_but_still_says_how_current_it_is(world, tables):
    following = pages(world, tables, follow=True)
    next(following)
    [first] = tables.sql("SELECT * FROM spapi_sync")
    list(islice(following, int(HEARTBEAT_SECONDS / POLL_SECONDS) + 2))
    [later] = tables.sql("SELECT * FROM spapi_sync")
    assert later["_batch"] == first["_batch"] + 1
    assert later["current_as_of"] > iso(world.clock.now() - 2)
