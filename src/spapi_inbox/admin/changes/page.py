"""What a follower of the change log is given."""

import json
from dataclasses import dataclass
from typing import Any

from spapi_inbox.admin.copies import Copy
from spapi_inbox.admin.records import Seller


@dataclass(frozen=True)
class RecordChange:
    """A record as it is now. No record means: drop it or, for kind `seller`, all of that seller."""

    kind: str
    seller_id: str
    marketplace_id: str | None
    id: str | None  # the record's name, such as a SKU. A seller's is its region.
    revision: int | None  # None for a seller, and with no record
    cursor: str  # resumes just after this change
    copy: Copy | None = None
    seller: Seller | None = None

    @property
    def record(self) -> dict[str, Any] | None:
        subject = self.copy or self.seller
        return subject.as_dict() if subject else None

    def as_dict(self) -> dict[str, Any]:
        return self._fields() | {"record": self.record}

    def as_json(self) -> str:
        """`as_dict` as one line of ASCII, without parsing Amazon's document."""
        record = self.copy.as_json() if self.copy else _compact(self.record)
        return f'{_compact(self._fields())[:-1]},"record":{record}}}'

    def _fields(self) -> dict[str, Any]:
        names = ("kind", "seller_id", "marketplace_id", "id", "revision", "cursor")
        return {name: getattr(self, name) for name in names}


@dataclass(frozen=True)
class ChangePage:
    items: list[RecordChange]  # may be empty although there is more
    cursor: str  # resumes after the whole page
    more: bool  # False once the page has reached the head of the log
    behind: float = 0  # about how many seconds `cursor` is behind the head


def _compact(value: object) -> str:
    return json.dumps(value, separators=(",", ":"))
