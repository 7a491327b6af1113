"""The baseline's scheduled reader."""

import json
import os
import time
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import Any

import boto3
import urllib3
from aws_lambda_powertools import Tracer

from .read import Reconcile
from .recipe import THREADS, Json

TOKEN_REUSE = 1800  # seconds: half of an access token's life

tracer = Tracer(service="baseline")
secrets = boto3.client("secretsmanager")
http = urllib3.PoolManager(maxsize=THREADS, retries=False, timeout=10)


@cache
def access_token(seller: str, period: float) -> str:
    grant = json.loads(secrets.get_secret_value(SecretId=f"baseline/{seller}")["SecretString"])
    url = os.environ["TOKEN_URL"]
    return str(
        http.request("POST", url, fields=grant, encode_multipart=False).json()["access_token"]
    )


def get(seller: str, path: str) -> tuple[int, bytes]:
    headers = {
        "x-amz-access-token": access_token(seller, time.time() // TOKEN_REUSE),
        "user-agent": "baseline/1 (Language=Python)",
    }
    reply = http.request("GET", os.environ["AMAZON_URL"] + path, headers=headers)
    return reply.status, reply.data


pool = ThreadPoolExecutor(THREADS)
reconcile = Reconcile(boto3.client("dynamodb"), get, pool, time.time, time.sleep)


@tracer.capture_lambda_handler
def handler(event: Json, context: Any) -> None:
    access_token(event["seller"], time.time() // TOKEN_REUSE)  # once, not in every thread
    reconcile.run(event["seller"])
