import json
import re

import pytest

from spapi_inbox.admin.sellers import registry
from spapi_inbox.domain.lane import Status
from spapi_inbox.local.simulator import Issue
from spapi_inbox.runtime.clock import DAY, HOUR
from tests.triage.samples import order, rows, sent
from tests.world import SELLER


@pytest.fixture(autouse=True)
def seller(world):
    world.add_seller(sweeps=False)
    world.amazon.create(SELLER, "US", "SKU-1")


@pytest.fixture
def found(cli):
    def ids(*options):
        return [row["notification_id"] for row in rows(cli("inbox", "list", "--json", *options))]

    return ids


def deliver_orders(world, count):
    for number in range(count):
        world.deliver(order(f"o{number}"))
        world.run(0.01)


def test_each_filter_narrows_the_list(world, found):
    world.add_seller("A2OTHER", sweeps=False)
    world.deliver(sent("old"))
    world.run(2 * HOUR)
    world.deliver(order("order", Note='A 12" Café'))
    world.run(1)
    world.deliver(sent("new", SellerId="A2OTHER", Sku="sku-1"))
    assert found() == ["new", "order", "old"]
    assert found("--type", "order_change") == found("--state", "noted") == ["order"]
    assert found("--search", '12" CAFÉ') == found("--search", '"note":"a') == ["order"]
    assert found("--seller", "A2OTHER") == found("--state", "pending") == ["new"]
    assert found("--sku", "SKU-1") == found("--until", "1h") == found("--state", "done") == ["old"]
    assert found("--since", "1h") == ["new", "order"]


def test_a_notification_stays_done_when_a_later_one_dirties_its_key(world, found):
    world.deliver(sent("first"))
    world.run(5)
    world.deliver(sent("second"))
    assert (found("--state", "done"), found("--state", "pending")) == (["first"], ["second"])


def test_a_notification_whose_read_ran_out_of_attempts_is_failed(world, cli, found):
    registry.pause(world.services, world.lane())
    world.deliver(sent("n1"))
    work = ticket = world.work("SKU-1")
    while not work.failed:
        work = work.fail(work.retry_at, "Amazon said no")
    world.services.store.work.complete(ticket, work)
    assert found("--state", "failed") == ["n1"]
    assert "Amazon said no" in cli("inbox", "show", "n1").stdout


@pytest.mark.parametrize("bound", ["--look", "--limit"])
def test_a_search_says_how_far_it_looked_and_can_go_on_from_there(world, cli, found, bound):
    deliver_orders(world, 8)
    note = cli("inbox", "list", bound, "5").stderr
    assert "the newest 5" in note
    assert f"raise {bound}" in note
    rest = found("--until", re.search(r"--until (\S+)", note)[1])
    assert found(bound, "5") + rest == [f"o{number}" for number in reversed(range(8))]
    assert "all 8" in cli("inbox", "list", bound, "8").stderr


def test_a_search_by_type_fetches_no_row_of_another_type(world, found):
    deliver_orders(world, 50)
    world.deliver(sent("n1"))
    before = world.aws.dynamodb.items_read
    assert found("--type", "LISTINGS_ITEM_STATUS_CHANGE") == ["n1"]
    assert world.aws.dynamodb.items_read - before == 51 + 2  # the index, its row and its work


def test_an_expired_row_that_is_not_yet_removed_is_not_shown(world, cli, found):
    world.deliver(order("o1"))
    (row,) = (row for row in world.aws.dynamodb.rows.values() if row["pk"] == "inbox#o1")
    row["expires"] -= 30 * DAY
    assert found() == []
    assert "There is no notification o1" in cli("inbox", "show", "o1").stderr


def test_show_gives_exact_numbers_provenance_delay_and_work(world, cli):
    message = sent("n1", Amount="?") | {"EventTime": "2027-01-15T07:59:58.5Z"}
    world.deliver(json.dumps({"detail": message}).replace('"?"', "0.12345678901234567890"))
    world.run(2)
    result = cli("inbox", "show", "n1", "--json")
    (row,) = rows(result)
    assert (row["channel"], row["subscription_id"]) == ("eventbridge", "subscription")
    assert row["delay_seconds"] == 1.5
    assert [(work["name"], work["state"]) for work in row["work"]] == [("SKU-1", "done")]
    assert "0.12345678901234567890" in result.stdout
    assert '"amount": 0.12345678901234567890' in cli("inbox", "show", "n1").stdout


def test_markup_and_control_characters_stay_text_in_the_terminal(world, cli):
    world.deliver(sent("n1", Sku="[red]x\x1b[2J\x9b\u202e"))
    for result in cli("inbox", "list"), cli("inbox", "show", "n1"):
        assert r"[red]x\u001b[2J\u009b\u202e" in result.stdout
        assert result.stdout.replace("\n", "").isprintable()


def test_reprocessing_reads_again_and_the_first_record_stands(world, cli, found):
    world.deliver(sent("n1"))
    world.run(5)
    (before,) = rows(cli("inbox", "list", "--json"))
    world.amazon.edit(SELLER, "US", "SKU-1", title="New")
    assert cli("inbox", "reprocess", "n1").exit_code == 0
    assert found("--state", "pending") == ["n1"]
    world.run(2)
    assert world.copy() == world.truth()
    (after,) = rows(cli("inbox", "list", "--json"))
    assert after | {"reprocessed_at": None} == before
    world.deliver(sent("n1"))
    assert world.work("SKU-1").generation == 2


def test_reprocessing_publishes_a_noted_notification_each_time(world, cli):
    world.deliver(order("o1"), sent("n1"))
    assert "Would reprocess 2" in cli("inbox", "reprocess", "--dry-run").stderr
    for _ in range(2):
        assert cli("inbox", "reprocess", "--state", "noted", "--yes").exit_code == 0
    first, *again = world.events("Notification Received")
    assert again == [first, first]
    assert world.work("SKU-1").generation == 1


def test_reprocessing_skips_what_is_no_longer_trusted(world, cli):
    world.deliver(sent("n1"))
    world.services.store.lanes.change(world.lane().id, status=Status.REMOVED)
    result = cli("inbox", "reprocess", "n1")
    assert (result.exit_code, "was removed" in result.stdout) == (1, True)
    assert world.work("SKU-1").generation == 1


def test_mistakes_name_their_cause(cli):
    assert "is not a time" in cli("inbox", "list", "--since", "lately").stderr
    assert "starts after it ends" in cli("inbox", "list", "--since", "1h", "--until", "2h").stderr
    assert "not both" in cli("inbox", "reprocess", "n1", "--sku", "A").stderr


def finish_feed(world, **options):
    world.deliver(world.amazon.finish_feed(SELLER, "US", **options))
    world.run(60)
    return world.events("Feed Finished")[-1]["feed_id"]


def test_an_unreadable_feed_result_is_failed_until_it_is_dismissed(world, cli, found):
    feed_id = finish_feed(world, content=b"<xml/>")
    (id,) = found("--state", "failed")
    assert [work.key.name for work in world.services.store.work.in_trouble("failed")] == [feed_id]
    assert cli("inbox", "dismiss", feed_id, "unknown").exit_code == 1
    assert found("--state", "failed") == [id]

    assert cli("inbox", "dismiss", feed_id).exit_code == 0
    world.run(2 * DAY)
    assert found("--state", "dismissed") == [id]
    assert list(world.services.store.work.in_trouble("failed")) == []
    assert world.amazon.count("getFeedDocument") == 1


def test_reprocessing_a_feed_fetches_its_result_and_reads_its_skus_again(world, cli, found):
    finish_feed(world, issues={"SKU-1": Issue()})
    world.run(DAY)
    world.amazon.edit(SELLER, "US", "SKU-1", buyable=False)
    assert cli("inbox", "reprocess", *found()).exit_code == 0
    assert found("--state", "pending") == found()
    world.run(10)
    assert world.amazon.count("getFeedDocument") == len(world.events("Feed Finished")) == 2
    assert world.copy() == world.truth()


def test_a_reprocessing_that_fails_says_so_and_keeps_the_stored_result(world, cli, found):
    feed_id = finish_feed(world, issues={"SKU-1": Issue()})
    world.amazon.inject(404, operation="getFeedDocument")
    cli("inbox", "reprocess", *found())
    world.run(60)
    assert found("--state", "failed") == found()
    assert world.services.store.results.get(world.lane().id, "feed", feed_id)["skus"] == ["SKU-1"]
