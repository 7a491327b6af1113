"""Stock Powertools idempotency around an inbox transaction, and one read for each dirty listing."""

import json
import zlib
from collections.abc import Callable
from concurrent.futures import Executor
from dataclasses import dataclass
from typing import Any
from urllib.parse import quote, urlencode

from aws_lambda_powertools import Logger
from aws_lambda_powertools.utilities.batch import (
    BatchProcessor,
    EventType,
    process_partial_response,
)
from aws_lambda_powertools.utilities.data_classes.sqs_event import SQSRecord
from aws_lambda_powertools.utilities.idempotency import (
    DynamoDBPersistenceLayer,
    IdempotencyConfig,
    idempotent_function,
)
from botocore.exceptions import ClientError

TABLE, IDEMPOTENCY_TABLE, DIRTY_INDEX = "baseline", "baseline-idempotency", "due"
MEGABYTES = {"ingest": 512, "reconcile": 256}  # its reconciler mostly waits
RETENTION = 30 * 24 * 3600
RATE, BURST = 5, 4  # getListingsItem's quota, less one of its burst for jitter
THREADS = 8
DATASETS = "summaries,attributes,issues,offers,fulfillmentAvailability"

Json = dict[str, Any]

logger = Logger(service="baseline")


class Ingest:
    def __init__(self, dynamodb: Any, now: Callable[[], float]) -> None:
        self._dynamodb = dynamodb
        self._now = now
        self._processor = BatchProcessor(EventType.SQS)
        self._config = IdempotencyConfig(
            event_key_jmespath="NotificationMetadata.NotificationId",
            payload_validation_jmespath="Payload",
            expires_after_seconds=RETENTION,
        )
        self._record_once = idempotent_function(
            self._record,
            data_keyword_argument="notification",
            persistence_store=DynamoDBPersistenceLayer(IDEMPOTENCY_TABLE, boto3_client=dynamodb),
            config=self._config,
        )

    def run(self, event: Json, context: Any) -> Any:
        self._config.register_lambda_context(context)
        return process_partial_response(event, self._handle, self._processor, context)

    def _handle(self, record: SQSRecord) -> None:
        self._record_once(notification=record.json_body["detail"])

    def _record(self, notification: Json) -> None:
        id, payload = (
            notification["NotificationMetadata"]["NotificationId"],
            notification["Payload"],
        )
        seller, listing = payload["SellerId"], f"{payload['MarketplaceId']}#{payload['Sku']}"
        inbox_row = _key(f"inbox#{id}", "-") | {
            "body": {"S": json.dumps(notification, separators=(",", ":"))},
            "expires": {"N": str(int(self._now() + RETENTION))},
        }
        mark = {
            "TableName": TABLE,
            "Key": _key(f"work#{seller}", listing),
            "UpdateExpression": "SET #due_pk = :seller, #due_sk = if_not_exists(#due_sk, :now) "
            "ADD #generation :one",
            "ExpressionAttributeNames": _names("due_pk", "due_sk", "generation"),
            "ExpressionAttributeValues": {
                ":seller": {"S": seller},
                ":now": {"S": f"{self._now():.3f}"},
                ":one": {"N": "1"},
            },
        }
        self._dynamodb.transact_write_items(
            TransactItems=[{"Put": {"TableName": TABLE, "Item": inbox_row}}, {"Update": mark}]
        )
        logger.info("Accepted", notification_id=id)


@dataclass(frozen=True)
class Reconcile:
    """Runs once a minute for each seller, and reads as much as a minute's quota allows."""

    dynamodb: Any
    get: Callable[[str, str], tuple[int, bytes]]  # (seller, path) to (status, body)
    pool: Executor
    now: Callable[[], float]
    sleep: Callable[[float], None]

    def run(self, seller: str) -> None:
        dirty = self.dynamodb.query(
            TableName=TABLE,
            IndexName=DIRTY_INDEX,
            KeyConditionExpression="due_pk = :partition",
            ExpressionAttributeValues={":partition": {"S": seller}},
            ScanIndexForward=True,
            Limit=60 * RATE,
        )["Items"]
        start = self.now()

        def read_in_turn(turn: int, entry: Json) -> None:
            self.sleep(max(start + (turn + 1 - BURST) / RATE - self.now(), 0))
            self._read(seller, entry["sk"]["S"])

        list(self.pool.map(read_in_turn, range(len(dirty)), dirty))

    def _read(self, seller: str, listing: str) -> None:
        key = _key(f"work#{seller}", listing)
        work = self.dynamodb.get_item(TableName=TABLE, Key=key, ConsistentRead=True)["Item"]
        marketplace, sku = listing.split("#", 1)
        query = urlencode({"marketplaceIds": marketplace, "includedData": DATASETS})
        status, body = self.get(
            seller, f"/listings/2021-08-01/items/{seller}/{quote(sku, safe='')}?{query}"
        )
        if status != 200:
            logger.warning("Left dirty", sku=sku, status=status)
            return
        clean = {
            "TableName": TABLE,
            "Key": key,
            "UpdateExpression": "REMOVE #due_pk, #due_sk",
            "ConditionExpression": "#generation = :generation",
            "ExpressionAttributeNames": _names("due_pk", "due_sk", "generation"),
            "ExpressionAttributeValues": {":generation": work["generation"]},
        }
        document = _key(f"listing#{seller}", listing) | {"body": {"B": zlib.compress(body)}}
        try:
            self.dynamodb.transact_write_items(
                TransactItems=[{"Update": clean}, {"Put": {"TableName": TABLE, "Item": document}}]
            )
        except ClientError as error:
            if error.response["Error"]["Code"] != "TransactionCanceledException":
                raise
            logger.info("Superseded", sku=sku)


def _key(pk: str, sk: str) -> Json:
    return {"pk": {"S": pk}, "sk": {"S": sk}}


def _names(*names: str) -> dict[str, str]:
    return {f"#{name}": name for name in names}
