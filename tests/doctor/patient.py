"""A healthy deployment whose parts a test can break. Answers have the shapes that AWS gives."""

# The arguments have boto3's names.
# ruff: noqa: N803

import json

from tests.subscriptions.account import QUEUE, SOURCE, Account
from tests.world.dynamodb import aws_error

RULE = f"arn:aws:events:us-east-1:000000000000:rule/{SOURCE}/forward"
KEY = "arn:aws:kms:us-east-1:000000000000:key/1"
STREAM = "arn:aws:dynamodb:us-east-1:000000000000:table/table/stream/2027"
AMAZON = {"AWS": "arn:aws:iam::437568002678:root"}
EVENTS = {"Service": "events.amazonaws.com"}
USE_KEY = ["kms:GenerateDataKey", "kms:Decrypt"]


def statement(principal, action, resource, effect="Allow", **condition):
    fields = {"Effect": effect, "Principal": principal, "Action": action, "Resource": resource}
    return fields | {"Condition": condition}


class Parts:
    """Set a part to None to delete it."""

    def __init__(self, account):
        self._account = account
        self.source = {"State": "ACTIVE"}
        self.rule = {"State": "ENABLED", "EventPattern": json.dumps({"source": [SOURCE]})}
        self.targets = [{"Arn": QUEUE}]
        self.queue = {"KmsMasterKeyId": KEY}
        self.queue_policy = [
            statement(AMAZON, ["sqs:SendMessage", "sqs:GetQueueAttributes"], QUEUE),
            statement(EVENTS, "sqs:SendMessage", QUEUE, ArnEquals={"aws:SourceArn": RULE}),
            statement({"AWS": "*"}, "sqs:*", QUEUE, "Deny", Bool={"aws:SecureTransport": "false"}),
        ]
        self.key = {"Arn": KEY, "KeyId": "1", "KeyManager": "CUSTOMER", "KeyState": "Enabled"}
        self.key_policy = [
            statement(AMAZON, USE_KEY, "*"),
            statement(EVENTS, USE_KEY, "*", StringEquals={"aws:SourceAccount": "000000000000"}),
        ]
        self.mappings = {
            "ingest": [{"UUID": "1", "EventSourceArn": QUEUE, "State": "Enabled"}],
            "publish": [{"UUID": "2", "EventSourceArn": STREAM, "State": "Enabled"}],
        }
        self.schedule = {
            "State": "ENABLED",
            "ScheduleExpression": "rate(1 minute)",
            "Target": {"Arn": "machine"},
        }
        self.bus = {"Name": "bus"}
        self.ingest_runs = True

    def describe_event_source(self, Name):
        return _found(self.source)

    def describe_rule(self, Name, EventBusName):
        assert (Name, EventBusName) == ("forward", SOURCE)
        return _found(self.rule)

    def list_targets_by_rule(self, Rule, EventBusName):
        return {"Targets": self.targets}

    def describe_event_bus(self, Name):
        return _found(self.bus)

    def get_queue_attributes(self, QueueUrl, AttributeNames):
        queue = _found(self.queue, "AWS.SimpleQueueService.NonExistentQueue")
        return {"Attributes": queue | {"Policy": json.dumps({"Statement": self.queue_policy})}}

    def describe_key(self, KeyId):
        return {"KeyMetadata": _found(self.key, "NotFoundException")}

    def get_key_policy(self, KeyId, PolicyName):
        return {"Policy": json.dumps({"Statement": self.key_policy})}

    def list_event_source_mappings(self, FunctionName):
        return {"EventSourceMappings": self.mappings[FunctionName]}

    def get_schedule(self, Name):
        return _found(self.schedule)

    def send_message(self, QueueUrl, MessageBody):
        if self.ingest_runs:
            self._account.clock.spawn(lambda: self._account.deliver(MessageBody), after=0.5)


def _found(part, code="ResourceNotFoundException"):
    if part is None:
        raise aws_error(code)
    return part


class Patient(Account):
    def __init__(self):
        super().__init__()
        self.outputs |= {
            "PartnerBusName": SOURCE,
            "PartnerRuleArn": RULE,
            "IngestFunction": "ingest",
            "PublishFunction": "publish",
            "ScheduleName": "schedule",
        }
        self.parts = Parts(self)
        for service in ("kms", "lambda", "scheduler"):
            setattr(self.aws, service, self.parts)
        for operation in ("send_message", "get_queue_attributes"):
            setattr(self.aws.sqs, operation, getattr(self.parts, operation))
        for operation in ("describe_event_source", "describe_rule", "describe_event_bus"):
            setattr(self.aws.events, operation, getattr(self.parts, operation))
        self.aws.events.list_targets_by_rule = self.parts.list_targets_by_rule
