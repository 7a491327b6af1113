"""Cutting work into requests that fit AWS's limits."""

from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from typing import TypeVar

T = TypeVar("T")


def chunks(values: Iterable[T], size: int) -> Iterator[list[T]]:
    remaining = iter(values)
    while chunk := list(islice(remaining, size)):
        yield chunk


def sized_chunks(
    values: Iterable[T], size: int, most_bytes: int, text: Callable[[T], str]
) -> Iterator[list[T]]:
    """Chunks whose texts also fit `most_bytes` together. Each value must fit alone."""
    chunk: list[T] = []
    total = 0
    for value in values:
        length = len(text(value).encode())
        if len(chunk) == size or total + length > most_bytes:
            yield chunk
            chunk, total = [], 0
        chunk.append(value)
        total += length
    if chunk:
        yield chunk
