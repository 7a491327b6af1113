"""The baseline's bundle, and its resources on the emulator."""

import shutil
import subprocess
import sys
from collections.abc import Callable
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from uv import find_uv_bin

from benchmarks.baseline import recipe
from benchmarks.conditions import BATCH
from spapi_inbox.project import cached

TRACER = ("aws-xray-sdk==2.15.0", "wrapt==1.17.3")
SOURCE = Path(recipe.__file__).parent


def baseline_bundle() -> Path:
    """What `pip install --target` and `zip` give: the product's versions, and no bytecode."""
    shared = ("aws-lambda-powertools", "boto3", "botocore", "urllib3")
    requirements = [*TRACER, *(f"{name}=={version(name)}" for name in shared)]

    def build(folder: Path) -> None:
        with TemporaryDirectory() as tree:
            install = ["pip", "install", "--quiet", "--python", sys.executable, "--target", tree]
            subprocess.run([find_uv_bin(), *install, *requirements], check=True)
            shutil.copytree(SOURCE, Path(tree, "baseline"), ignore=lambda *_: ["__pycache__"])
            shutil.make_archive(str(folder / "bundle"), "zip", tree)

    sources = [file.read_bytes() for file in sorted(SOURCE.glob("*.py"))]
    inputs = [sys.version.encode(), *map(str.encode, requirements), *sources]
    return cached("baseline", inputs, build) / "bundle.zip"


def deploy_baseline(aws: Callable[[str], Any], concurrency: int) -> str:
    """Create the tables, the queue and the functions `baseline-<name>`. Returns the queue's URL."""
    create_tables(aws("dynamodb"))
    for name, megabytes in recipe.MEGABYTES.items():
        aws("lambda").create_function(
            FunctionName=f"baseline-{name}",
            Runtime="python3.13",
            Role="arn:aws:iam::000000000000:role/baseline",
            Handler=f"baseline.{name}.handler",
            Code={"ZipFile": baseline_bundle().read_bytes()},
            MemorySize=megabytes,
            Timeout=90,
        )
    sqs = aws("sqs")
    queue = sqs.create_queue(QueueName="baseline", Attributes={"VisibilityTimeout": "180"})
    attributes = sqs.get_queue_attributes(QueueUrl=queue["QueueUrl"], AttributeNames=["QueueArn"])
    aws("lambda").create_event_source_mapping(
        FunctionName="baseline-ingest",
        EventSourceArn=attributes["Attributes"]["QueueArn"],
        BatchSize=BATCH,
        FunctionResponseTypes=["ReportBatchItemFailures"],
        ScalingConfig={"MaximumConcurrency": concurrency},
    )
    return str(queue["QueueUrl"])


def create_tables(dynamodb: Any) -> None:
    dynamodb.create_table(
        TableName=recipe.IDEMPOTENCY_TABLE,
        BillingMode="PAY_PER_REQUEST",
        AttributeDefinitions=_strings("id"),
        KeySchema=_keys("id"),
    )
    dynamodb.create_table(
        TableName=recipe.TABLE,
        BillingMode="PAY_PER_REQUEST",
        AttributeDefinitions=_strings("pk", "sk", "due_pk", "due_sk"),
        KeySchema=_keys("pk", "sk"),
        GlobalSecondaryIndexes=[
            {
                "IndexName": recipe.DIRTY_INDEX,
                "KeySchema": _keys("due_pk", "due_sk"),
                "Projection": {"ProjectionType": "KEYS_ONLY"},
            }
        ],
    )


def _strings(*names: str) -> list[dict[str, str]]:
    return [{"AttributeName": name, "AttributeType": "S"} for name in names]


def _keys(*names: str) -> list[dict[str, str]]:
    kinds = zip(names, ("HASH", "RANGE"), strict=False)
    return [{"AttributeName": name, "KeyType": kind} for name, kind in kinds]
