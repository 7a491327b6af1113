"""A page of results, its bounds, and the opaque text of a cursor."""

import json
import zlib
from base64 import urlsafe_b64decode, urlsafe_b64encode
from contextlib import suppress
from dataclasses import dataclass
from typing import Generic, TypeVar

from spapi_inbox.runtime.errors import BadInput

MAX_LIMIT = 500
CHECKSUM_BYTES = 4

T = TypeVar("T", covariant=True)


@dataclass(frozen=True)
class Page(Generic[T]):
    items: tuple[T, ...]
    next: str | None  # pass it as `after`. Only None means the end: a page can be short or empty


def check_limit(limit: int) -> None:
    if type(limit) is not int or not 1 <= limit <= MAX_LIMIT:
        raise BadInput(f"The limit is a number from 1 to {MAX_LIMIT}, not {limit!r}.")


def encode_cursor(of: str, *parts: str) -> str:
    """`of` names what is listed, so that no other list takes the cursor for its own."""
    body = json.dumps([of, *parts], ensure_ascii=False, separators=(",", ":")).encode()
    return urlsafe_b64encode(body + zlib.crc32(body).to_bytes(CHECKSUM_BYTES)).decode().rstrip("=")


def decode_cursor(cursor: str, of: str, count: int) -> tuple[str, ...]:
    """The `count` parts that it was made of."""
    with suppress(ValueError, TypeError, RecursionError):
        found, *parts = json.loads(urlsafe_b64decode(cursor + "==")[:-CHECKSUM_BYTES])
        if encode_cursor(found, *parts) == cursor:
            if found != of:
                raise BadInput(f"The cursor is not from this list of {of}.")
            if len(parts) == count and all(isinstance(part, str) and part for part in parts):
                return tuple(parts)
    raise bad_cursor()


def bad_cursor() -> BadInput:
    return BadInput("The cursor is not valid. Pass the `next` of the page before, unchanged.")
