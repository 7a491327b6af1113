"""What the baseline's two functions share. Neither imports what only the other needs."""

from typing import Any

from aws_lambda_powertools import Logger

TABLE, IDEMPOTENCY_TABLE, DIRTY_INDEX = "baseline", "baseline-idempotency", "due"
MEGABYTES = {"ingest": 512, "reconcile": 256}  # its reconciler mostly waits
THREADS = 8

Json = dict[str, Any]

logger = Logger(service="baseline")


def row_key(pk: str, sk: str) -> Json:
    return {"pk": {"S": pk}, "sk": {"S": sk}}


def names(*attributes: str) -> dict[str, str]:
    return {f"#{name}": name for name in attributes}
