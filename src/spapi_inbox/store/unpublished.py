"""Stream records that could not be published, kept whole in the bucket.

Lambda's own failure destination writes here too, so we use its format: a JSON object whose
`payload` is the invocation's event, as text.
"""

import hashlib
import json
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any

from spapi_inbox.store import schema

if TYPE_CHECKING:
    from types_boto3_s3 import S3Client

REFUSED_PREFIX = f"{schema.UNPUBLISHED_PREFIX}refused/"  # Lambda writes to other prefixes


class Unpublished:
    def __init__(self, s3: Callable[[], "S3Client"], bucket: str) -> None:
        self._s3 = s3
        self._bucket = bucket

    def keep(self, records: list[dict[str, Any]]) -> None:
        body = json.dumps({"payload": json.dumps({"Records": records})}).encode()
        name = REFUSED_PREFIX + hashlib.sha256(body).hexdigest()
        self._s3().put_object(Bucket=self._bucket, Key=name, Body=body)

    def names(self) -> Iterator[str]:
        paginator = self._s3().get_paginator("list_objects_v2")
        for page in paginator.paginate(Bucket=self._bucket, Prefix=schema.UNPUBLISHED_PREFIX):
            yield from (entry["Key"] for entry in page.get("Contents", []))

    def records(self, name: str) -> list[dict[str, Any]]:
        kept = json.load(self._s3().get_object(Bucket=self._bucket, Key=name)["Body"])
        return list(json.loads(kept["payload"])["Records"])

    def delete(self, name: str) -> None:
        self._s3().delete_object(Bucket=self._bucket, Key=name)
