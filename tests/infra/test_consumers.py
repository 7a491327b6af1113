"""What the stack gives those who use the copy: the reader's policy and the consumer queue."""

import json

import pytest

pytestmark = pytest.mark.xdist_group("cdk")


def granted(template, path):
    return {(action, resource) for action, resource, _ in template.allowed(path)}


def test_a_reader_gets_no_secret_and_no_write(usual):
    allowed = granted(usual, "Reader/Policy")
    assert {action for action, _ in allowed} == {
        *("cloudformation:DescribeStacks", "lambda:GetFunctionConfiguration"),
        *("dynamodb:GetItem", "dynamodb:BatchGetItem", "dynamodb:Query"),
        *("s3:GetObject", "s3:ListBucket", "sqs:GetQueueAttributes"),
    }
    assert all(resource != "*" for _, resource in allowed)
    assert usual.outputs["ReaderPolicyArn"] == "<Reader/Policy>"


def test_grant_read_gives_what_the_readers_policy_does(shapes):
    stack = shapes["first"]
    assert granted(stack, "Follower/DefaultPolicy") == granted(stack, "Reader/Policy")


def test_the_consumer_queue_is_off_by_default(usual):
    assert not [path for path in usual.resources if path.startswith("Consumer/")]
    assert "ConsumerQueueUrl" not in usual.outputs


def test_the_consumer_queue_gets_every_event_from_its_rule_alone(shapes):
    stack = shapes["first"]
    rule = stack["Consumer/Rule"]
    assert (rule["EventBusName"], rule["EventPattern"]) == ("<Bus>", {"source": ["spapi-inbox"]})
    (target,) = rule["Targets"]
    assert target["Arn"] == "<Consumer/Queue.Arn>"
    assert target["DeadLetterConfig"] == {"Arn": "<Consumer/RuleDlq.Arn>"}
    assert stack["Consumer/Queue"]["RedrivePolicy"]["deadLetterTargetArn"] == "<Consumer/Dlq.Arn>"
    assert stack.outputs["ConsumerQueueUrl"] == "<Consumer/Queue>"
    for queue in ("Consumer/Queue", "Consumer/RuleDlq"):
        assert stack[queue]["SqsManagedSseEnabled"] is True
        ((action, _, statement),) = stack.allowed(f"{queue}/Policy")
        assert action == "sqs:SendMessage"
        assert statement["Condition"] == {"ArnEquals": {"aws:SourceArn": "<Consumer/Rule.Arn>"}}


@pytest.mark.parametrize("queue", ["Dlq", "RuleDlq"])
def test_a_consumers_dead_letter_raises_an_alarm_that_is_part_of_the_verdict(shapes, queue):
    stack = shapes["first"]
    alarm = stack[f"Monitoring/Consumer{queue}"]
    assert alarm["Dimensions"] == [{"Name": "QueueName", "Value": f"<Consumer/{queue}.QueueName>"}]
    assert (alarm["Threshold"], alarm["AlarmActions"]) == (1, ["<Monitoring/Topic>"])
    assert f"<Monitoring/Consumer{queue}.Arn>" in json.dumps(stack["Monitoring/Verdict"])


def test_health_may_count_a_consumers_dead_letters(shapes):
    stack = shapes["first"]
    variables = stack["Functions/Schedule"]["Environment"]["Variables"]
    assert variables["SPAPI_INBOX_CONSUMER_DLQ_URLS"] == "<Consumer/Dlq> <Consumer/RuleDlq>"
    needed = {("sqs:GetQueueAttributes", f"<Consumer/{name}.Arn>") for name in ("Dlq", "RuleDlq")}
    assert needed <= stack.grants("Schedule") & granted(stack, "Reader/Policy")
