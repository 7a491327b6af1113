"""Records of any kind, as users get them: flat fields, and Amazon's document beside them."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from spapi_inbox.domain.record import Record
from spapi_inbox.domain.work import WorkKey
from spapi_inbox.events import Flat
from spapi_inbox.reconcile.kind import AnyKind
from spapi_inbox.store import Row
from spapi_inbox.store.records import Records


@dataclass(frozen=True)
class Copy:
    key: WorkKey
    flat: Flat
    document: str  # as JSON text, so that passing it on needs no parsing

    def as_dict(self) -> dict[str, Any]:
        return self.flat.model_dump() | {"item": json.loads(self.document)}

    def as_json(self) -> str:
        """`as_dict` as one line of ASCII."""
        fields = json.dumps(self.flat.model_dump(), separators=(",", ":"))
        return f'{fields[:-1]},"item":{self.document}}}'


class Copies:
    def __init__(self, records: Records, kinds: Sequence[AnyKind]) -> None:
        self._records = records
        self._kinds = {kind.record: kind for kind in kinds}

    def get(self, keys: Iterable[WorkKey]) -> dict[WorkKey, Copy]:
        """Consistent reads. Keys with no record are left out."""
        return {key: self._copy(record) for key, record in self._records.get(keys).items()}

    def of_row(self, row: Row) -> Copy:
        return self._copy(self._records.decode(row))

    def _copy(self, record: Record) -> Copy:
        flat = self._kinds[record.key.type].flatten(record)
        return Copy(record.key, flat, json.dumps(record.item, separators=(",", ":")))
