"""The result of checking one hop."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum

MOST_NAMED = 5


class HopStatus(StrEnum):
    OK = "ok"
    BROKEN = "broken"
    UNKNOWN = "unknown"  # it could not be checked, which is not a pass
    UNUSED = "unused"  # these settings don't need it


@dataclass(frozen=True)
class HopResult:
    status: HopStatus
    detail: str
    fix: str | None = None


def ok(detail: str) -> HopResult:
    return HopResult(HopStatus.OK, detail)


def broken(detail: str, fix: str) -> HopResult:
    return HopResult(HopStatus.BROKEN, detail, fix)


def unknown(detail: str, fix: str | None = None) -> HopResult:
    return HopResult(HopStatus.UNKNOWN, detail, fix)


def unused(detail: str) -> HopResult:
    return HopResult(HopStatus.UNUSED, detail)


def some_of(sentences: Sequence[str]) -> str:
    """The first few sentences and a count of the rest: one cause can break hundreds of lanes."""
    rest = len(sentences) - MOST_NAMED
    return " ".join(sentences[:MOST_NAMED]) + (f" And {rest:,} more." if rest > 0 else "")
