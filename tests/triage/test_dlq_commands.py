import json

import pytest

from tests.triage.queues import Queues
from tests.triage.samples import SECRET, fail_once, new_secret, order, rows, sent


@pytest.fixture(autouse=True)
def queues(world):
    world.aws.sqs = Queues(world.clock)
    return world.aws.sqs


@pytest.fixture
def unpublished(world):
    """Two events in one kept object. The bus still refuses the second."""
    world.add_seller(sweeps=False)
    world.deliver(order("o1"), order("o2"))
    world.aws.events.refuses = lambda entry: True
    assert world.events("Notification Received") == []
    world.aws.events.refuses = lambda entry: '"o2"' in entry["Detail"]


def test_list_says_why_each_was_refused_and_leaves_it_visible(cli, queues, unpublished):
    queues.put("dlq", "not json")
    queues.put("dlq", sent("n1"))
    queues.put("rule-dlq", {"detail": sent("n2")}, ERROR_CODE="NO_PERMISSIONS", ERROR_MESSAGE="No")
    junk, unstored, undelivered, event = rows(cli("dlq", "list", "--json"))
    assert (junk["junk"], "not JSON" in junk["reason"]) == (True, True)
    assert (unstored["notification_id"], "failed to store" in unstored["reason"]) == ("n1", True)
    assert "(NO_PERMISSIONS): No" in undelivered["reason"]
    assert event["source"] == "unpublished"
    assert (len(queues.visible("dlq")), len(queues.visible("rule-dlq"))) == (2, 1)


def test_no_command_prints_a_secret_from_a_dead_letter(cli, queues):
    body = json.dumps(new_secret("n1"))
    queues.put("dlq", body)
    queues.put("dlq", body[:-20])
    queues.put("rule-dlq", body, ERROR_CODE="INVALID_JSON", ERROR_MESSAGE=f"Near {SECRET}")
    commands = [
        ("list",),
        ("list", "--json"),
        ("redrive", "-y", "--json"),
        ("drop", "-y", "--json"),
    ]
    for command in commands:
        output = cli("dlq", *command).output
        assert "message-" in output
        assert "canary" not in output


def test_listing_ends_on_a_big_queue_even_if_messages_come_round_again(world, cli, queues):
    for _ in range(50):
        queues.put("dlq", "junk")
    result = cli("dlq", "list", "--look", "25", "--json")
    assert (len(rows(result)), "Raise --look" in result.stderr) == (25, True)
    world.aws.intercept = lambda *call: (world.run(200), call[-1]())[1]
    assert len(rows(cli("dlq", "list", "--look", "100", "--json"))) == 10
    assert len(queues.visible("dlq")) == 50


def test_redrive_sends_bodies_unchanged_and_leaves_junk_for_drop(cli, queues):
    bodies = [json.dumps(sent(f"n{number}"), indent=1) for number in range(25)]
    queues.put("dlq", "junk")
    for number, body in enumerate(bodies):
        queues.put("dlq" if number < 20 else "rule-dlq", body)
    assert "Would redrive 25" in cli("dlq", "redrive", "--dry-run").stderr
    result = cli("dlq", "redrive", "--yes")
    assert (result.exit_code, "dlq drop" in result.stderr) == (0, True)
    assert (queues.bodies("queue"), queues.bodies("dlq")) == (bodies, ["junk"])
    assert cli("dlq", "drop", "--yes").exit_code == 0
    assert not queues.held["dlq"]


@pytest.mark.parametrize(("step", "sent_twice"), [("send_message", 0), ("delete_message", 1)])
def test_a_redrive_that_fails_loses_and_hides_nothing(world, cli, queues, step, sent_twice):
    for number in range(3):
        queues.put("dlq", sent(f"n{number}"))
    fail_once(world, step)
    assert cli("dlq", "redrive", "--yes").exit_code == 1
    assert len(queues.visible("dlq")) == 3
    assert cli("dlq", "redrive", "--yes").exit_code == 0
    assert len(queues.bodies("queue")) == 3 + sent_twice


def test_redrive_takes_only_the_seller_asked_for(cli, queues):
    queues.put("dlq", sent("n1"))
    queues.put("dlq", sent("n2", SellerId="A2OTHER"))
    assert cli("dlq", "redrive", "--seller", "A2OTHER", "--yes").exit_code == 0
    assert [row["notification_id"] for row in rows(cli("dlq", "list", "--json"))] == ["n1"]


def test_drop_deletes_what_could_be_redriven_only_by_id(cli, queues, unpublished):
    queues.put("dlq", sent("n1"))
    assert "Nothing to drop" in cli("dlq", "drop", "--yes").stderr
    ids = [row["id"] for row in rows(cli("dlq", "list", "--json"))]
    assert "There is no dead letter typo" in cli("dlq", "drop", *ids, "typo").stderr
    assert "Dropped 2." in cli("dlq", "drop", *ids).stderr
    assert "No dead letters" in cli("dlq", "list").stderr


def test_unpublished_events_are_deleted_only_when_all_went_out(world, cli, unpublished):
    result = cli("dlq", "redrive", "--yes")
    assert (result.exit_code, "1 of its 2" in result.stdout) == (1, True)
    assert "InternalFailure" in result.stderr
    assert len(list(world.services.store.unpublished.names())) == 1
    world.aws.events.refuses = lambda entry: False
    assert cli("dlq", "redrive", "--yes").exit_code == 0
    assert {e["notification_id"] for e in world.events("Notification Received")} == {"o1", "o2"}
    assert list(world.services.store.unpublished.names()) == []
