"""A row's body: text kept whole and compressed, in the row if it is small, else in the bucket."""

import hashlib
import uuid
import zlib
from collections.abc import Callable
from typing import TYPE_CHECKING

from spapi_inbox.runtime.errors import Problem
from spapi_inbox.store import schema
from spapi_inbox.store.table import Row

if TYPE_CHECKING:
    from types_boto3_s3 import S3Client
    from types_boto3_s3.type_defs import ObjectIdentifierTypeDef

# Well under the item limit: a write is billed by the kilobyte, and an object is not.
MAX_INLINE_BYTES = 64 * 1024


class Bodies:
    def __init__(self, s3: Callable[[], "S3Client"], bucket: str) -> None:
        self._s3 = s3  # most invocations never need the client, so it is built on first use
        self._bucket = bucket

    def pack(self, text: str, prefix: str) -> Row:
        """The attributes that hold `text`. An object is stored before any row points at it."""
        body = zlib.compress(text.encode())
        if len(body) <= MAX_INLINE_BYTES:
            return {"body": body}
        # A seller's object never shares its name, even with equal content: the cleanup could be
        # deleting the old one. Elsewhere, a notification that is delivered twice is stored once.
        unique = prefix.startswith(schema.SELLERS_PREFIX)
        name = prefix + (uuid.uuid4().hex if unique else hashlib.sha256(body).hexdigest())
        self._s3().put_object(Bucket=self._bucket, Key=name, Body=body)
        return {"body_object": name}

    def unpack(self, row: Row) -> str:
        if "body" in row:
            body = row["body"]
        else:
            body = self._s3().get_object(Bucket=self._bucket, Key=row["body_object"])["Body"].read()
        return zlib.decompress(body).decode()

    def names(self, prefix: str, *, after: str, most: int) -> list[str]:
        """One page of the objects under a prefix, in order."""
        reply = self._s3().list_objects_v2(
            Bucket=self._bucket, Prefix=prefix, StartAfter=after or prefix, MaxKeys=most
        )
        return [entry["Key"] for entry in reply.get("Contents", [])]

    def erase(self, prefix: str) -> None:
        """Delete every version of every object under a prefix."""
        s3 = self._s3()
        pages = s3.get_paginator("list_object_versions").paginate(
            Bucket=self._bucket, Prefix=prefix
        )
        for page in pages:
            objects: list[ObjectIdentifierTypeDef] = [
                {"Key": version["Key"], "VersionId": version["VersionId"]}
                for versions in (page.get("Versions", []), page.get("DeleteMarkers", []))
                for version in versions
            ]
            if objects:
                reply = s3.delete_objects(Bucket=self._bucket, Delete={"Objects": objects})
                for error in reply.get("Errors", []):
                    raise Problem(f"Could not erase {error['Key']}: {error['Message']}")
