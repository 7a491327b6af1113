"""The short cut past botocore's parser leaves errors and damaged replies to botocore."""

import io
import json

import boto3
import pytest
from botocore.awsrequest import AWSResponse
from botocore.exceptions import ClientError
from urllib3 import HTTPResponse

from spapi_inbox.runtime.aws import aws_clients


def query(*replies):
    """Query through a real client that gets these (status, headers, body) and opens no socket."""
    remaining = list(replies)

    def send(request, **_):
        status, headers, body = remaining.pop(0)
        raw = HTTPResponse(io.BytesIO(body), preload_content=False)
        return AWSResponse(request.url, status, headers, raw)

    client = aws_clients(boto3.Session("test", "test", region_name="us-east-1"))("dynamodb")
    client.meta.events.register("before-send", send)
    return client.query(TableName="table")


def test_an_error_is_raised_with_its_code():
    with pytest.raises(ClientError, match="ValidationException"):
        query((400, {}, b'{"__type": "ValidationException", "Items": []}'))


def test_a_damaged_reply_is_asked_for_again():
    whole = json.dumps({"Items": [{"body": {"B": "AP8="}}]}).encode()
    reply = query((200, {"x-amz-crc32": "1"}, whole[:-5]), (200, {}, whole))
    assert reply["Items"] == [{"body": {"B": b"\x00\xff"}}]
