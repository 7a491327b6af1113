"""The change log's rules, one at a time. `tests/faults` tries them together, under faults."""

import json
import re
from dataclasses import replace
from itertools import islice

import pytest

from spapi_inbox import BadInput, CursorExpired, Inbox
from spapi_inbox.admin.changes import reader
from spapi_inbox.runtime.clock import DAY, HOUR
from spapi_inbox.store.change_log import LogEntry
from spapi_inbox.store.status import Survey
from spapi_inbox.wiring.services import Services
from tests.api.shop import CA, ODD_SKUS, OTHER, US, imported, json_rows, stock
from tests.faults.followers import Follower
from tests.faults.rows import the_copy
from tests.world import SELLER


@pytest.fixture
def inbox(world):
    return Inbox(world.services)


def read(inbox, after=None, limit=500):
    """Every item up to the head, and the last cursor."""
    items = []
    while True:
        page = inbox.changes(after, limit=limit)
        assert len(page.items) <= limit
        items, after = items + page.items, page.cursor
        if not page.more:
            return items, after


def head(world, inbox):
    world.events()
    return read(inbox)[1]


def ids(items):
    return [change.id for change in items]


def edit(world, *skus):
    for sku in skus:
        quantity = world.amazon.listing(SELLER, "US", sku).quantity + 1
        world.notify(world.amazon.edit(SELLER, "US", sku, quantity=quantity))
        world.run(5)
        world.events()


def heartbeats(world, hours, every=12):
    """Canaries pass through the publisher. The clock jumps, so nothing else runs."""
    for _ in range(hours // every):
        world.clock._now += every * HOUR
        world.services.store.surveys.put(Survey(world.clock.now()))
        world.events()


def logged(world):
    batches = world.services.store.change_log.since(0)
    return [entry for batch in batches for entry in batch.entries if entry]


def equals_the_copy(follower, world):
    return follower.held == the_copy(world.aws.dynamodb.rows, world.aws.s3.objects)


@pytest.mark.parametrize("limit", [1, 3, 500])
def test_with_no_cursor_every_seller_and_record_comes_once(world, inbox, limit):
    stock(world)
    world.events()
    items, _ = read(inbox, limit=limit)
    keys = [(change.seller_id, change.marketplace_id, change.id) for change in items]
    assert len(keys) == 10
    assert set(keys) == set(the_copy(world.aws.dynamodb.rows, {}))


def test_an_import_and_a_missing_listing_are_entries_and_no_events(world, inbox):
    start = head(world, inbox)
    imported(world, ODD_SKUS)
    world.notify(world.amazon.delete(SELLER, "US", ODD_SKUS[0]))
    assert world.events() == []
    items, cursor = read(inbox, start)
    assert sorted(ids(items)) == sorted(["na", *ODD_SKUS])
    assert all(json.loads(change.as_json()) == change.as_dict() for change in items[1:])
    world.run(5)
    assert world.events() == []
    assert [change.record["state"] for change in read(inbox, cursor)[0]] == ["missing"]


def test_each_items_cursor_resumes_exactly_after_it(world, inbox):
    start = head(world, inbox)
    imported(world, 20)
    edit(world, "SKU-000003", "SKU-000004", "SKU-000003")
    for after in (None, start):
        items, _ = read(inbox, after)
        assert len(items) == 21
        for number, change in enumerate(items, 1):
            assert re.fullmatch(r"\w[\w-]+", change.cursor, re.ASCII)
            assert ids(read(inbox, change.cursor)[0]) == ids(items[number:])


def test_catching_up_reads_each_changed_record_once_and_no_other(world, inbox):
    imported(world, 60)
    cursor = head(world, inbox)
    edit(world, *["SKU-000001", "SKU-000002"] * 3)
    requests = []

    def intercept(role, service, operation, request, proceed):
        requests.append((operation, request))
        return proceed()

    world.aws.intercept = intercept
    assert ids(inbox.changes(cursor).items) == ["SKU-000001", "SKU-000002"]
    assert [operation for operation, _ in requests] == ["query", "get_item", "batch_get_item"]
    assert len(requests[-1][1]["RequestItems"]["table"]["Keys"]) == 2


def test_a_page_says_how_far_behind_it_is(world, inbox):
    imported(world, 3)
    cursor = head(world, inbox)
    edit(world, "SKU-000000", "SKU-000001", "SKU-000002")
    assert inbox.changes(cursor, limit=1).behind == pytest.approx(5)
    assert inbox.changes(cursor).behind == 0


def test_a_sellers_status_is_an_entry_and_its_pace_is_not(world, inbox):
    (lane,) = world.add_seller(sweeps=False)
    cursor = head(world, inbox)
    world.services.store.lanes.change(lane.id, pace='{"rate": 1}')
    assert world.aws.dynamodb.stream == []
    inbox.resume_seller(SELLER)
    world.events()
    assert read(inbox, cursor)[0] == []
    inbox.pause_seller(SELLER)
    world.events()
    assert [change.record["status"] for change in read(inbox, cursor)[0]] == ["paused"]


def test_a_removal_logged_after_the_next_import_loses_nothing(world, inbox):
    imported(world, 3)
    world.events()
    follower = Follower().catch_up(inbox)
    inbox.remove_seller(SELLER)
    stream = world.aws.dynamodb.stream
    world.amazon.delete(SELLER, "US", "SKU-000001")
    world.add_seller()
    world.run(60)
    stream.reverse()
    world.events()
    assert equals_the_copy(follower.catch_up(inbox), world)
    assert sorted(key[2] for key in follower.held) == ["SKU-000000", "SKU-000002", "na"]


@pytest.mark.parametrize(("marketplaces", "left"), [(None, set()), (["US"], {CA})])
def test_erasure_leaves_no_sku_in_the_log_and_moves_no_cursor(world, inbox, marketplaces, left):
    start = head(world, inbox)
    stock(world)
    world.events()
    follower = Follower()
    follower.cursor = start
    follower.step(inbox, limit=4)
    world.notify(world.amazon.edit(SELLER, "US", "OFF", buyable=True))
    world.run(5)  # this change is still in the stream when the seller goes
    inbox.remove_seller(SELLER, marketplaces)
    world.events()
    named = [entry for entry in logged(world) if entry.name]
    assert {entry.marketplace_id for entry in named if SELLER in entry.lane} == left
    assert any(OTHER in entry.lane for entry in named)
    assert equals_the_copy(follower.catch_up(inbox), world)


@pytest.mark.parametrize("action", ["redrive", "drop"])
def test_a_batch_that_lambda_gave_up_on_is_logged_when_it_is_cleared(world, inbox, action):
    imported(world, 1)
    cursor = head(world, inbox)
    world.notify(world.amazon.edit(SELLER, "US", "SKU-000000", buyable=False))
    world.run(5)
    world.services.store.unpublished.keep(world.aws.dynamodb.stream)
    world.aws.dynamodb.stream.clear()
    letters = inbox.dead_letters
    names = list(world.services.store.unpublished.names())
    getattr(letters, action)(letters.search(names, source="unpublished"))
    assert ids(read(inbox, cursor)[0]) == ["SKU-000000"]


def test_the_head_survives_a_quiet_month_and_an_older_cursor_expires(world, inbox):
    world.add_seller(sweeps=False)
    old = head(world, inbox)
    log, entry = world.services.store.change_log, LogEntry("seller", f"{SELLER}/na")
    log.append([entry], world.clock.now())
    newest = read(inbox, old)[1]
    heartbeats(world, (inbox.history_retention_days + 2) * 24)
    log.append([entry], world.clock.now())
    heartbeats(world, 12)
    assert [batch.number for batch in log.since(1)] == [2, 3]
    assert ids(read(inbox, newest)[0]) == ["na"]
    with pytest.raises(CursorExpired, match="no longer holds it"):
        inbox.changes(old)


def test_cursors_expire_if_the_publisher_was_away_for_longer_than_the_stream_keeps(world, inbox):
    heartbeats(world, 12)
    cursor = head(world, inbox)
    heartbeats(world, 23, every=23)
    assert not inbox.changes(cursor).more
    heartbeats(world, 25, every=25)
    with pytest.raises(CursorExpired, match="publisher was stopped"):
        inbox.changes(cursor)
    fresh = head(world, inbox)
    heartbeats(world, 12)
    assert inbox.changes(fresh).cursor == fresh


def test_cursors_expire_if_the_publisher_first_runs_over_a_day_after_a_seller_came(world, inbox):
    world.add_seller(sweeps=False)
    cursor = read(inbox)[1]
    heartbeats(world, 25, every=25)
    with pytest.raises(CursorExpired, match="publisher was stopped"):
        inbox.changes(cursor)


def test_a_cursor_expires_if_the_table_was_restored_to_before_it(world, inbox):
    log, entry = world.services.store.change_log, LogEntry("seller", f"{SELLER}/na")
    log.append([entry], world.clock.now())
    cursor = head(world, inbox)
    world.aws.dynamodb.store(("changes", f"{1:020}"), None)
    log.append([entry], world.clock.now() + DAY)
    with pytest.raises(CursorExpired):
        inbox.changes(cursor)


def test_a_mangled_or_foreign_cursor_gets_one_line(world, inbox, cli):
    cursor = head(world, inbox)
    other = Inbox(Services(replace(world.environment, bucket="other"), world.aws.clients("other")))
    mangled = ["", "é", "W10", cursor[:-3], cursor[:30] + cursor[30:].swapcase()]
    for text in [*mangled, other.changes().cursor]:
        result = cli("changes", "--after", text)
        assert (result.exit_code, result.stdout, result.stderr.count("\n")) == (1, "", 1)
        assert ("not a cursor" if text in mangled else "another stack") in result.stderr
    for limit in (0, 1.5, "5"):
        with pytest.raises(BadInput, match="limit"):
            inbox.changes(limit=limit)


def test_follow_waits_at_the_head(world, inbox):
    imported(world, 2)
    cursor = head(world, inbox)
    world.clock.spawn(lambda: edit(world, "SKU-000001", "SKU-000000"), 30)
    assert ids(islice(inbox.follow(cursor), 2)) == ["SKU-000001", "SKU-000000"]


def test_the_command_prints_rows_and_where_to_go_on(world, cli):
    imported(world, 2)
    world.events()
    cursor = cli("changes").stderr.split()[-1]
    edit(world, "SKU-000001")
    (row,) = json_rows(cli("changes", "--after", cursor, "--json"))
    assert (row["kind"], row["marketplace_id"], row["revision"]) == ("listing", US, 2)
    assert row["record"]["item"]["sku"] == row["id"] == "SKU-000001"
    table = cli("changes", "--after", cursor).stdout.splitlines()
    assert table[1].split() == ["listing", SELLER, US, "SKU-000001", "2", "present"]
    assert cli("changes", "--after", row["cursor"], "--json").stdout == ""


def test_a_page_ends_after_many_batches_and_the_next_goes_on(world, inbox, monkeypatch):
    monkeypatch.setattr(reader, "MAX_BATCHES", 1)
    world.add_seller(sweeps=False)
    cursor = head(world, inbox)
    for sku in "ABC":
        world.notify(world.amazon.create(SELLER, "US", sku))
        world.run(2)
        world.events()
    page = inbox.changes(cursor)
    assert page.more
    assert ids(page.items + read(inbox, page.cursor)[0]) == ["A", "B", "C"]


@pytest.mark.parametrize(("options", "succeeds"), [((), False), (("--follow",), True)])
def test_ctrl_c_is_a_normal_end_only_when_following(world, cli, options, succeeds):
    def interrupt(*_):
        raise KeyboardInterrupt

    world.aws.intercept = interrupt
    assert (cli("changes", *options).exit_code == 0) is succeeds
