"""Stock Powertools idempotency around the inbox transaction, one record after another."""

import json
from collections.abc import Callable
from typing import Any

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

from .recipe import IDEMPOTENCY_TABLE, TABLE, Json, logger, names, row_key

RETENTION = 30 * 24 * 3600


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
        inbox_row = row_key(f"inbox#{id}", "-") | {
            "body": {"S": json.dumps(notification, separators=(",", ":"))},
            "expires": {"N": str(int(self._now() + RETENTION))},
        }
        mark = {
            "TableName": TABLE,
            "Key": row_key(f"work#{seller}", listing),
            "UpdateExpression": "SET #due_pk = :seller, #due_sk = if_not_exists(#due_sk, :now) "
            "ADD #generation :one",
            "ExpressionAttributeNames": names("due_pk", "due_sk", "generation"),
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
