"""One record of the table's stream: which row was written, and whose it is.

`store.stream` decodes the rows. Nothing here does, so erasure can also sort damaged records.
"""

from dataclasses import dataclass
from typing import Any

from spapi_inbox.store import schema
from spapi_inbox.store.table import Key

RawRecord = dict[str, Any]  # as Lambda delivers it, and as `Unpublished` keeps it

NOTIFICATION, CANARY = "notification", schema.CANARY  # what a row announces, besides a kind's own


@dataclass(frozen=True)
class Change:
    raw: RawRecord

    @property
    def announces(self) -> str:
        """The name of the row's type of record or result, NOTIFICATION, CANARY, or nothing."""
        return self._text(schema.ANNOUNCE)

    @property
    def key(self) -> Key:
        return Key(self._text(schema.PARTITION_KEY), self._text(schema.SORT_KEY))

    @property
    def seller_id(self) -> str | None:
        """An inbox row names its seller. Any other row has the lane in its key."""
        return self._text("seller_id") or self.key.pk.partition("#")[2].partition("/")[0] or None

    def _text(self, name: str) -> str:
        return str((self.raw["dynamodb"].get("NewImage") or {}).get(name, {}).get("S", ""))
