"""What a query returns: a record with the state of its work, and pages of them."""

import json
from dataclasses import dataclass
from typing import Any

from spapi_inbox.admin.copies import Copy, json_line
from spapi_inbox.admin.queries import cursors
from spapi_inbox.admin.queries.spec import QuerySpec
from spapi_inbox.domain.lane import seller_of
from spapi_inbox.domain.record import RecordWork
from spapi_inbox.domain.work import Work
from spapi_inbox.events import Flat
from spapi_inbox.events.model import Model, Timestamp
from spapi_inbox.runtime.clock import iso


class Freshness(Model):
    """How far a record can be trusted. A query gives these beside its flat fields."""

    dirty: bool  # marked since the last accepted read
    pending: bool  # a read is to come: it is dirty, or waits for a recheck or a retry
    failed: bool  # its retries are spent, and it is tried once a day
    last_error: str | None
    generation: int
    applied_generation: int
    read_at: Timestamp | None


@dataclass(frozen=True)
class Found:
    """`work` was read before `copy`, so clean work never comes with an old document."""

    spec: QuerySpec
    work: RecordWork
    copy: Copy | None  # None only for dirty or failed work that Amazon has never shown
    joined: Work | None = None  # the other record's work row; see `Join`

    @property
    def cursor(self) -> str:
        """Where to go on after this record."""
        return cursors.encode(self.work.key)

    def fields(self) -> dict[str, Any]:
        """The flat fields, any joined ones and those of `Freshness`, as JSON values."""
        work = self.work
        flat = self.copy.flat.model_dump() if self.copy else self._never_shown()
        if join := self.spec.join:
            flat |= join.values(self.joined)
        read_at = iso(work.read_at) if work.read_at else ""
        return flat | {
            "dirty": work.dirty,
            "pending": work.priority is not None,
            "failed": work.failed,
            "last_error": work.error,
            "generation": work.generation,
            "applied_generation": work.applied_generation,
            "read_at": max(read_at, flat["changed_at"] or "") or None,
        }

    def as_dict(self) -> dict[str, Any]:
        return self.fields() | {"item": json.loads(self.copy.document) if self.copy else None}

    def as_json(self) -> str:
        """`as_dict` as one line of ASCII. The document is passed on unparsed."""
        return json_line(self.fields(), self.copy.document if self.copy else "null")

    def _never_shown(self) -> dict[str, Any]:
        key = self.work.key
        return _blank(self.spec.kind.flat) | {
            "seller_id": seller_of(key.lane),
            "marketplace_id": key.marketplace_id or None,
            "revision": 0,
            **self.spec.kind.flat.key_of(key.marketplace_id, key.name),
        }


@dataclass(frozen=True)
class Tally:
    count: int
    next: str | None  # pass it as `after`, and add up the counts until it is None


def _blank(flat: type[Flat]) -> dict[str, Any]:
    return {
        name: [] if name in flat.child_lists else False if field.annotation is bool else None
        for name, field in flat.model_fields.items()
    }
