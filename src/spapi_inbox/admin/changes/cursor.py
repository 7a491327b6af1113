"""A cursor: a follower's place in the change log, and the opaque text that stands for it."""

import hashlib
from typing import NamedTuple

from spapi_inbox.admin.paging import encode_cursor, unpack_cursor
from spapi_inbox.runtime.environment import Environment
from spapi_inbox.runtime.errors import BadInput
from spapi_inbox.store.record_scan import Scan


class Cursor(NamedTuple):
    number: int  # of a batch
    at: float  # that batch's time. A table restored from a backup has other batches by that number.
    offset: int  # how many of its entries have been read
    scan: Scan | None = None  # to be finished before the next entry


def log_id(environment: Environment) -> str:
    """A bucket's name is unique among all accounts."""
    return hashlib.sha256(f"{environment.bucket}/{environment.table}".encode()).hexdigest()[:16]


def encode(log_id: str, cursor: Cursor) -> str:
    return encode_cursor(log_id, *cursor)


def decode(log_id: str, text: str) -> Cursor:
    match unpack_cursor(text):
        case [found_id, int(number), at, int(offset), None | list() as scan]:
            if found_id != log_id:
                raise BadInput("That cursor is from the change log of another stack.")
            return Cursor(number, at, offset, Scan(*scan) if scan else None)
    raise BadInput(
        "That is not a cursor of the change log. Pass one whole, exactly as it was given."
    )
