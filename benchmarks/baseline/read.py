"""One getListingsItem for each dirty listing, at the full quota."""

import zlib
from collections.abc import Callable
from concurrent.futures import Executor
from dataclasses import dataclass
from typing import Any
from urllib.parse import quote, urlencode

from botocore.exceptions import ClientError

from .recipe import DIRTY_INDEX, TABLE, Json, logger, names, row_key

RATE, BURST = 5, 4  # getListingsItem's quota, less one of its burst for jitter
DATASETS = "summaries,attributes,issues,offers,fulfillmentAvailability"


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
            KeyConditions={
                "due_pk": {"ComparisonOperator": "EQ", "AttributeValueList": [{"S": seller}]}
            },
            ScanIndexForward=True,
            Limit=60 * RATE,
        )["Items"]
        start = self.now()

        def read_in_turn(turn: int, entry: Json) -> None:
            self.sleep(max(start + (turn + 1 - BURST) / RATE - self.now(), 0))
            self._read(seller, entry["sk"]["S"])

        list(self.pool.map(read_in_turn, range(len(dirty)), dirty))

    def _read(self, seller: str, listing: str) -> None:
        key = row_key(f"work#{seller}", listing)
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
            "ExpressionAttributeNames": names("due_pk", "due_sk", "generation"),
            "ExpressionAttributeValues": {":generation": work["generation"]},
        }
        document = row_key(f"listing#{seller}", listing) | {"body": {"B": zlib.compress(body)}}
        try:
            self.dynamodb.transact_write_items(
                TransactItems=[{"Update": clean}, {"Put": {"TableName": TABLE, "Item": document}}]
            )
        except ClientError as error:
            if error.response["Error"]["Code"] != "TransactionCanceledException":
                raise
            logger.info("Superseded", sku=sku)
