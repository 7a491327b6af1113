"""Records of any kind, as users get them: flat fields, and Amazon's document beside them."""

import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from spapi_inbox.domain.work import WorkKey
from spapi_inbox.events import Flat
from spapi_inbox.reconcile.kind import AnyKind
from spapi_inbox.store.records import Records

_encode = json.JSONEncoder(separators=(",", ":")).encode


@dataclass(frozen=True)
class Copy:
    key: WorkKey
    flat: Flat
    document: str  # as JSON text, so that passing it on needs no parsing

    def as_dict(self) -> dict[str, Any]:
        return self.flat.model_dump() | {"item": json.loads(self.document)}

    def as_json(self) -> str:
        """`as_dict` as one line of ASCII."""
        return json_line(self.flat.model_dump(), self.document)


def json_line(fields: Mapping[str, Any], document: str) -> str:
    """The fields as JSON, with `item` as the document's text."""
    return f'{_encode(fields)[:-1]},"item":{document}}}'


class Copies:
    def __init__(self, records: Records, kinds: Sequence[AnyKind]) -> None:
        self._records = records
        self._kinds: dict[str, AnyKind] = {kind.record: kind for kind in kinds}

    def get(self, keys: Iterable[WorkKey]) -> dict[WorkKey, Copy]:
        """Consistent reads. Keys with no record are left out."""
        return {key: self.of_row(row) for key, row in self._records.rows(keys).items()}

    def of_row(self, row: Mapping[str, Any]) -> Copy:
        """A record's row as it is stored."""
        record, document = self._records.copy_of(dict(row))
        return Copy(record.key, self._kinds[record.key.type].flatten(record), document)
