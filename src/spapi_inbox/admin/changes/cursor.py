"""A cursor: a follower's place in the change log, and the opaque text that stands for it."""

import base64
import hashlib
import json
import zlib
from typing import NamedTuple

from spapi_inbox.runtime.environment import Environment
from spapi_inbox.runtime.errors import BadInput
from spapi_inbox.store.record_scan import Scan

CHECKSUM_BYTES = 4


class Cursor(NamedTuple):
    number: int  # of a batch
    at: float  # that batch's time. A table restored from a backup has other batches by that number.
    offset: int  # how many of its entries have been read
    scan: Scan | None = None  # to be finished before the next entry


def log_id(environment: Environment) -> str:
    """A bucket's name is unique among all accounts."""
    return hashlib.sha256(f"{environment.bucket}/{environment.table}".encode()).hexdigest()[:16]


def encode(log_id: str, cursor: Cursor) -> str:
    data = json.dumps([log_id, *cursor], separators=(",", ":")).encode()
    return base64.urlsafe_b64encode(data + _checksum(data)).decode().rstrip("=")


def decode(log_id: str, text: str) -> Cursor:
    try:
        signed = base64.urlsafe_b64decode(text + "==")
        data = signed[:-CHECKSUM_BYTES]
        if signed[-CHECKSUM_BYTES:] != _checksum(data):
            raise ValueError("wrong checksum")
        found_id, number, at, offset, scan = json.loads(data)
        cursor = Cursor(int(number), at, int(offset), Scan(*scan) if scan else None)
    except (ValueError, TypeError):
        raise BadInput(
            "That is not a cursor of the change log. Pass one whole, exactly as it was given."
        ) from None
    if found_id != log_id:
        raise BadInput("That cursor is from the change log of another stack.")
    return cursor


def _checksum(data: bytes) -> bytes:
    return zlib.crc32(data).to_bytes(CHECKSUM_BYTES)
