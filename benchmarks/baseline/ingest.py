"""The baseline's queue consumer."""

import time
from typing import Any

import boto3
from aws_lambda_powertools import Tracer

from .recipe import Json
from .record import Ingest

tracer = Tracer(service="baseline")
ingest = Ingest(boto3.client("dynamodb"), time.time)


@tracer.capture_lambda_handler
def handler(event: Json, context: Any) -> Any:
    return ingest.run(event, context)
