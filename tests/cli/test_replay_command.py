import json
from pathlib import Path

import pytest

from tests.world import SELLER

MIB = 1024 * 1024


class Queue:
    def __init__(self):
        self.batches = []
        self.bodies = []
        self.failure = lambda body: None

    def send_message_batch(self, **request):
        entries = request["Entries"]
        bodies = [entry["MessageBody"] for entry in entries]
        assert 0 < len(bodies) <= 10
        assert all(bodies)
        assert len("".join(bodies).encode()) <= MIB
        self.batches.append(bodies)
        failed = []
        for entry, body in zip(entries, bodies, strict=True):
            if failure := self.failure(body):
                failed.append({"Id": entry["Id"], **failure})
            else:
                self.bodies.append(body)
        return {"Failed": failed} if failed else {}


@pytest.fixture
def queue(world):
    world.aws.sqs = Queue()
    return world.aws.sqs


def lines(*values):
    return "\n".join(map(json.dumps, values))


def test_a_file_as_people_save_it_becomes_a_listing(world, cli, queue):
    world.add_seller(sweeps=False)
    message = world.amazon.notification(world.amazon.create(SELLER, "US", "Größe"))
    text = "\r\n" + json.dumps(message, indent=2, ensure_ascii=False).replace("\n", "\r\n")
    Path("données.json").write_bytes(text.encode("utf-8-sig"))
    assert cli("replay", "données.json").stdout == "Sent 1 of 1 message.\n"
    assert world.deliver(*queue.bodies) == []
    world.run(2)
    assert list(world.copy()) == ["Größe"]


def test_ten_thousand_events_go_in_full_batches(cli, queue):
    events = [{"n": number} for number in range(10_000)]
    result = cli("replay", "-", "--json", input=lines(*events))
    assert json.loads(result.stdout) == {"sent": 10_000, "failed": 0, "failures": []}
    assert len(queue.batches) == 1000
    assert list(map(json.loads, queue.bodies)) == events


def test_a_batch_stays_within_the_size_limit(cli, queue):
    result = cli("replay", "-", input=lines("é" * 200_000, "é" * 200_000, "é" * 200_000, "x" * MIB))
    assert result.exit_code == 0
    assert list(map(len, queue.batches)) == [2, 1, 1]


def test_bodies_that_sqs_would_refuse_are_named_and_the_rest_sent(cli, queue):
    Path("e.jsonl").write_text(lines("", "a\x00", "fine", "x" * (MIB + 1), "\ud800"))
    result = cli("replay", "e.jsonl")
    assert result.exit_code == 1
    assert queue.bodies == ["fine"]
    causes = {1: "empty", 2: "U+0000", 4: "1,048,577 bytes", 5: "U+D800"}
    for error, (line, cause) in zip(result.stderr.splitlines(), causes.items(), strict=False):
        assert f"e.jsonl, line {line}: " in error
        assert cause in error
    assert "Sent 1 of 5" in result.stdout


def test_failed_entries_are_retried_alone_and_then_reported_by_place(cli, queue):
    ours = {"Code": "InternalError", "SenderFault": False}
    failures = {"blip": [ours], "down": [ours] * 9, "bad": [{"Code": "No", "SenderFault": True}]}
    queue.failure = lambda body: failures[body].pop() if failures.get(body) else None
    result = cli("replay", "-", "--json", input=lines("fine", "blip", "down", "bad"))
    assert result.exit_code == 1
    assert queue.bodies == ["fine", "blip"]
    assert queue.batches[1:] == [["blip", "down"], ["down"], ["down"]]
    reported = json.loads(result.stdout)["failures"]
    assert [(each["place"], each["reason"]) for each in reported] == [
        ("line 3", "SQS refused it (InternalError)."),
        ("line 4", "SQS refused it (No)."),
    ]


def test_nothing_is_sent_if_any_file_is_bad(cli, queue):
    Path("good.json").write_text("{}")
    Path("bad.jsonl").write_text('{}\n{"a": }\n')
    result = cli("replay", "good.json", "bad.jsonl", "absent.json")
    assert result.exit_code == 1
    assert queue.batches == []
    assert "bad.jsonl, line 2, column 7" in result.stderr
    assert "absent.json can't be read" in result.stderr
