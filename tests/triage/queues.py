"""Queues that can be received from, with visibility timeouts on the simulated clock."""
# ruff: noqa: N803 - the arguments have boto3's names

import json
from collections import defaultdict
from itertools import count

from tests.world.aws import Sqs


class Queues(Sqs):
    def __init__(self, clock):
        super().__init__()
        self.held = defaultdict(dict)  # by URL, then message id
        self._visible_at = {}
        self._clock = clock
        self._ids = count()

    def put(self, url, body, **attributes):
        id = f"message-{next(self._ids)}"
        self.held[url][id] = {
            "MessageId": id,
            "ReceiptHandle": id,
            "Body": body if isinstance(body, str) else json.dumps(body),
            "Attributes": {"SentTimestamp": str(int(self._clock.now() * 1000))},
            "MessageAttributes": {name: {"StringValue": v} for name, v in attributes.items()},
        }
        return id

    def visible(self, url):
        now = self._clock.now()
        return [m for id, m in self.held[url].items() if self._visible_at.get(id, 0) <= now]

    def bodies(self, url):
        return [message["Body"] for message in self.visible(url)]

    def send_message(self, QueueUrl, MessageBody):
        self.put(QueueUrl, MessageBody)

    def send_message_batch(self, QueueUrl, Entries):
        for entry in Entries:
            self.put(QueueUrl, entry["MessageBody"])
        return {}

    def receive_message(self, QueueUrl, MaxNumberOfMessages, VisibilityTimeout, **_):
        assert 0 < MaxNumberOfMessages <= 10
        batch = self.visible(QueueUrl)[:MaxNumberOfMessages]
        for message in batch:
            self._visible_at[message["MessageId"]] = self._clock.now() + VisibilityTimeout
        return {"Messages": batch} if batch else {}

    def delete_message(self, QueueUrl, ReceiptHandle):
        del self.held[QueueUrl][ReceiptHandle]

    def change_message_visibility_batch(self, QueueUrl, Entries):
        assert 0 < len(Entries) <= 10
        for entry in Entries:
            assert entry["ReceiptHandle"] in self.held[QueueUrl]
            self._visible_at[entry["ReceiptHandle"]] = (
                self._clock.now() + entry["VisibilityTimeout"]
            )

    def get_queue_attributes(self, QueueUrl, AttributeNames):
        visible = len(self.visible(QueueUrl))
        counts = {
            "ApproximateNumberOfMessages": visible,
            "ApproximateNumberOfMessagesNotVisible": len(self.held[QueueUrl]) - visible,
        }
        return {"Attributes": {name: str(counts.get(name, 0)) for name in AttributeNames}}
