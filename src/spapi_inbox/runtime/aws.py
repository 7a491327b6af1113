"""AWS clients, typed by service. Only mypy imports the types."""

from __future__ import annotations

import json
import threading
from base64 import b64decode
from typing import TYPE_CHECKING, Any, Literal, Protocol, overload

import botocore.session
from botocore.config import Config
from botocore.exceptions import ClientError

if TYPE_CHECKING:
    import boto3
    from types_boto3_cloudformation import CloudFormationClient
    from types_boto3_dynamodb import DynamoDBClient
    from types_boto3_events import EventBridgeClient
    from types_boto3_kms import KMSClient
    from types_boto3_lambda import LambdaClient
    from types_boto3_logs import CloudWatchLogsClient
    from types_boto3_s3 import S3Client
    from types_boto3_scheduler import EventBridgeSchedulerClient
    from types_boto3_secretsmanager import SecretsManagerClient
    from types_boto3_sqs import SQSClient
    from types_boto3_stepfunctions import SFNClient
    from types_boto3_sts import STSClient

THREADS = 24  # in each of a process's two pools
# The timeouts are short so that ingest can still postpone a message when DynamoDB hangs.
AWS_CONFIG = Config(
    connect_timeout=1,
    read_timeout=3,
    retries={"mode": "standard", "total_max_attempts": 3},
    max_pool_connections=2 * THREADS,
    parameter_validation=False,  # It costs CPU on every call. The tests validate instead.
)


class AwsClients(Protocol):
    """Gives the client of a service: `aws("sqs")`."""

    @overload
    def __call__(self, service: Literal["cloudformation"], /) -> CloudFormationClient: ...
    @overload
    def __call__(self, service: Literal["dynamodb"], /) -> DynamoDBClient: ...
    @overload
    def __call__(self, service: Literal["events"], /) -> EventBridgeClient: ...
    @overload
    def __call__(self, service: Literal["kms"], /) -> KMSClient: ...
    @overload
    def __call__(self, service: Literal["lambda"], /) -> LambdaClient: ...
    @overload
    def __call__(self, service: Literal["logs"], /) -> CloudWatchLogsClient: ...
    @overload
    def __call__(self, service: Literal["s3"], /) -> S3Client: ...
    @overload
    def __call__(self, service: Literal["scheduler"], /) -> EventBridgeSchedulerClient: ...
    @overload
    def __call__(self, service: Literal["secretsmanager"], /) -> SecretsManagerClient: ...
    @overload
    def __call__(self, service: Literal["sqs"], /) -> SQSClient: ...
    @overload
    def __call__(self, service: Literal["stepfunctions"], /) -> SFNClient: ...
    @overload
    def __call__(self, service: Literal["sts"], /) -> STSClient: ...


def aws_clients(session: boto3.Session | None = None, config: Config = AWS_CONFIG) -> AwsClients:
    """Each client is built on first use, once, under a lock: sessions are not thread-safe.

    The default session is botocore's, which has the same clients as boto3's and imports faster.
    """
    build: Any = session.client if session else botocore.session.Session().create_client
    clients: dict[str, Any] = {}
    lock = threading.Lock()

    def client(service: str) -> Any:
        with lock:
            if service not in clients:
                clients[service] = build(service, config=config)
                if service == "dynamodb":
                    for operation in ("Query", "BatchGetItem"):
                        event = f"before-parse.dynamodb.{operation}"
                        clients[service].meta.events.register(event, _parse_items)
            return clients[service]

    return client


def _parse_items(
    response_dict: dict[str, Any], customized_response_dict: dict[str, Any], **_: object
) -> None:
    """Take the items out of a reply before botocore parses it, which costs ten times as much.

    Our rows are flat, so their JSON is already what botocore would give, but for binary values.
    """
    if response_dict["status_code"] != 200:
        return
    try:
        reply = json.loads(response_dict["body"])
    except ValueError:
        return  # botocore's checksum finds a damaged reply, and it asks again
    taken = {name: reply.pop(name) for name in ("Items", "Responses") if name in reply}
    for items in (taken.get("Items", ()), *taken.get("Responses", {}).values()):
        for item in items:
            for value in item.values():
                if "B" in value:
                    value["B"] = b64decode(value["B"])
    customized_response_dict.update(taken)
    response_dict["body"] = json.dumps(reply).encode()


def error_code(error: ClientError) -> str:
    return error.response.get("Error", {}).get("Code", "")
