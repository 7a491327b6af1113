"""examples/consumer, on the emulator's SQS, with the publisher's events shuffled and repeated."""

import json
import random
import subprocess
from collections import Counter
from pathlib import Path

import boto3
import pytest

from spapi_inbox.kinds.listings.flat import flatten
from spapi_inbox.local.emulator import child_variables, emulator
from tests.events.conftest import LEAVER
from tests.world import SELLER

EXAMPLE = Path(__file__).parents[2] / "examples" / "consumer"
pytestmark = [
    pytest.mark.xdist_group("events"),
    pytest.mark.skipif(
        not (EXAMPLE / "node_modules").exists(), reason="Run `npm ci` in examples/consumer."
    ),
]


@pytest.fixture(scope="module")
def aws(tmp_path_factory):
    with emulator(tmp_path_factory.mktemp("emulator")) as variables:
        yield variables


def consume(aws, entries, state):
    """Queue the events as a rule would, and run the example. Returns its alerts."""
    sqs = boto3.client(
        "sqs",
        endpoint_url=aws["AWS_ENDPOINT_URL"],
        region_name=aws["AWS_REGION"],
        aws_access_key_id=aws["AWS_ACCESS_KEY_ID"],
        aws_secret_access_key=aws["AWS_SECRET_ACCESS_KEY"],
    )
    url = sqs.create_queue(QueueName="events")["QueueUrl"]
    for entry in entries:
        event = {"detail-type": entry["DetailType"], "detail": json.loads(entry["Detail"])}
        sqs.send_message(QueueUrl=url, MessageBody=json.dumps(event))
    command = ["node", EXAMPLE / "consumer.js", url, state, "--until-empty"]
    result = subprocess.run(command, env=child_variables(aws), capture_output=True, timeout=60)
    assert result.returncode == 0, result.stderr
    left = sqs.get_queue_attributes(QueueUrl=url, AttributeNames=["All"])["Attributes"]
    assert left["ApproximateNumberOfMessages"] == "0"
    assert left["ApproximateNumberOfMessagesNotVisible"] == "0"
    return list(map(json.loads, result.stdout.splitlines()))


@pytest.mark.parametrize("order", ["reversed", "shuffled"])
def test_the_example_ends_with_the_copys_state_and_each_alert_once(story, aws, tmp_path, order):
    entries, state = story.aws.events.entries[::-1] * 2, tmp_path / "state.json"
    if order == "shuffled":
        random.Random(0).shuffle(entries)
    third = len(entries) // 3  # the example is restarted there
    alerts = consume(aws, entries[:third], state) + consume(aws, entries[third:], state)

    kept = {each["sku"]: each for each in json.loads(state.read_text())["listings"].values()}
    assert kept.pop("GONE")["state"] == "deleted"
    assert "listings get" in kept.pop("LARGE")["rest"]
    assert kept == {
        sku: flatten(story.document(sku, seller)).model_dump(mode="json") | {"rest": None}
        for seller, sku in [(SELLER, "LATE"), (SELLER, "FIXED"), (LEAVER, "BACK")]
    }
    assert [issue["code"] for issue in kept["LATE"]["issues"]] == ["90220"]
    suppression = ("stopped_being_buyable", "became_suppressed", "error_raised")
    assert Counter((alert.get("sku"), *alert["what"]) for alert in alerts) == {
        ("LATE", *suppression): 1,
        ("FIXED", *suppression): 1,
        ("GONE", "stopped_being_buyable"): 1,
        (None, "token"): 1,
    }
