"""Going through the messages of an SQS queue, and leaving it as it was but for deletions.

A queue can only be read by receiving from it, which hides each message. Every message that is not
deleted is made visible again at the end.
"""

from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING

from spapi_inbox.runtime.batching import chunks
from spapi_inbox.runtime.clock import MINUTE

if TYPE_CHECKING:
    from types_boto3_sqs import SQSClient
    from types_boto3_sqs.type_defs import MessageTypeDef

BATCH = 10
# If the process is killed, messages stay hidden for about as long as the pass would have taken.
HIDDEN_AT_LEAST, HIDDEN_PER_MESSAGE, HIDDEN_AT_MOST = 30, 0.1, 15 * MINUTE


def visit_messages(
    sqs: "SQSClient", url: str, most: int, visit: Callable[["MessageTypeDef"], bool]
) -> None:
    """Call `visit` on up to `most` messages, and delete those for which it returns true."""
    hidden: dict[str, str] = {}  # receipt handles by message id
    try:
        for batch in _receive(sqs, url, most):
            hidden |= {message["MessageId"]: message["ReceiptHandle"] for message in batch}
            for message in filter(visit, batch):
                sqs.delete_message(QueueUrl=url, ReceiptHandle=message["ReceiptHandle"])
                hidden.pop(message["MessageId"], None)
    finally:
        for handles in chunks(hidden.values(), BATCH):
            sqs.change_message_visibility_batch(
                QueueUrl=url,
                Entries=[
                    {"Id": str(number), "ReceiptHandle": handle, "VisibilityTimeout": 0}
                    for number, handle in enumerate(handles)
                ],
            )


def _receive(sqs: "SQSClient", url: str, most: int) -> Iterator[list["MessageTypeDef"]]:
    """A message that is received twice counts twice towards `most`, so the loop always ends."""
    seconds = int(min(HIDDEN_AT_LEAST + most * HIDDEN_PER_MESSAGE, HIDDEN_AT_MOST))
    while most > 0:
        batch = sqs.receive_message(
            QueueUrl=url,
            MaxNumberOfMessages=min(most, BATCH),
            VisibilityTimeout=seconds,
            WaitTimeSeconds=1,  # with no wait, SQS asks only some of its servers
            MessageSystemAttributeNames=["SentTimestamp"],
            MessageAttributeNames=["ERROR_CODE", "ERROR_MESSAGE"],
        ).get("Messages")
        if not batch:
            return
        most -= len(batch)
        yield batch
