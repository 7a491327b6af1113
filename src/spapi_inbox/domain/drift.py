"""How a subscription at Amazon stands against the settings."""

import re
from dataclasses import dataclass
from enum import StrEnum
from typing import Self


class SubscriptionState(StrEnum):
    OK = "ok"
    UNRECORDED = "unrecorded"  # as wanted, but its id is not stored
    GONE = "gone"  # neither wanted nor live, but its id is stored
    MISSING = "missing"
    DIFFERENT = "different"
    UNWANTED = "unwanted"
    CONFLICT = "conflict"  # someone else's subscription prevents ours
    BLOCKED = "blocked"  # there is no destination for it
    FAILED = "failed"  # Amazon refused to show or change it

    @property
    def drifted(self) -> bool:
        return self not in (self.OK, self.UNRECORDED, self.GONE)


@dataclass(frozen=True)
class Drift:
    """One notification type whose subscription differs from the settings."""

    type: str
    state: SubscriptionState
    detail: str = ""

    def __str__(self) -> str:
        """`TYPE (state): detail`. Table format 1 stores this form, so it must not change."""
        return f"{self.type} ({self.state})" + (f": {self.detail}" if self.detail else "")

    @classmethod
    def parse(cls, text: str) -> Self:
        match = re.fullmatch(r"(\S+) \((\w+)\)(?:: (.*))?", text, re.DOTALL)
        if match is None:
            raise ValueError(f"{text!r} is not a stored drift")
        return cls(match[1], SubscriptionState(match[2]), match[3] or "")
