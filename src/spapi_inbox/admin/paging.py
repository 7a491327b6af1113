"""A page of results, its bounds, and the opaque text of a cursor."""

import json
import zlib
from base64 import urlsafe_b64decode, urlsafe_b64encode
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from spapi_inbox.runtime.errors import BadInput

MAX_LIMIT = 500
CHECKSUM_BYTES = 4

T = TypeVar("T", covariant=True)


@dataclass(frozen=True)
class Page(Generic[T]):
    items: tuple[T, ...]
    next: str | None  # pass it as `after`. Only None means the end: a page can be short or empty


def check_limit(limit: int, most: int = MAX_LIMIT) -> None:
    if type(limit) is not int or not 1 <= limit <= most:
        raise BadInput(f"The limit is a number from 1 to {most:,}, not {limit!r}.")


def encode_cursor(of: str, *parts: object) -> str:
    """`of` names what is listed, so that no other list takes the cursor for its own."""
    body = json.dumps([of, *parts], ensure_ascii=False, separators=(",", ":")).encode()
    return urlsafe_b64encode(body + zlib.crc32(body).to_bytes(CHECKSUM_BYTES)).decode().rstrip("=")


def unpack_cursor(cursor: str) -> list[Any]:
    """What `encode_cursor` was given. Empty for any text that it did not make."""
    with suppress(ValueError, TypeError, RecursionError):
        values = list(json.loads(urlsafe_b64decode(cursor + "==")[:-CHECKSUM_BYTES]))
        if encode_cursor(*values) == cursor:
            return values
    return []


def decode_cursor(cursor: str, of: str, count: int) -> tuple[str, ...]:
    """The `count` texts that it was made of."""
    match unpack_cursor(cursor):
        case [found, *_] if found != of:
            raise BadInput(f"The cursor is not from this list of {of}.")
        case [_, *parts] if len(parts) == count and all(isinstance(p, str) and p for p in parts):
            return tuple(parts)
    raise bad_cursor()


def bad_cursor() -> BadInput:
    return BadInput("The cursor is not valid. Pass the `next` of the page before, unchanged.")
