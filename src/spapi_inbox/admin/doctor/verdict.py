"""What a check of one hop comes to."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum

MOST_NAMED = 5


class Status(StrEnum):
    OK = "ok"
    BROKEN = "broken"
    UNKNOWN = "unknown"  # it could not be checked, which is not a pass
    UNUSED = "unused"  # these settings don't need it


@dataclass(frozen=True)
class Verdict:
    status: Status
    detail: str
    fix: str | None = None


def ok(detail: str) -> Verdict:
    return Verdict(Status.OK, detail)


def broken(detail: str, fix: str) -> Verdict:
    return Verdict(Status.BROKEN, detail, fix)


def unknown(detail: str, fix: str | None = None) -> Verdict:
    return Verdict(Status.UNKNOWN, detail, fix)


def unused(detail: str) -> Verdict:
    return Verdict(Status.UNUSED, detail)


def some_of(sentences: Sequence[str]) -> str:
    """One cause can break hundreds of lanes."""
    rest = len(sentences) - MOST_NAMED
    return " ".join(sentences[:MOST_NAMED]) + (f" And {rest:,} more." if rest > 0 else "")
