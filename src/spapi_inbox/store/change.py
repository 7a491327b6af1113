"""One record of the table's stream: which row was written, and whose it is.

`store.stream` decodes the rows. Nothing here does, so erasure can also sort damaged records.
"""

from dataclasses import dataclass
from typing import Any

from spapi_inbox.store import schema
from spapi_inbox.store.table import Key

RawRecord = dict[str, Any]  # as Lambda delivers it, and as `Unpublished` keeps it

# What a row announces, besides a kind's own records and results.
NOTIFICATION, LANE, CANARY, REMOVED = "notification", schema.LANE, schema.CANARY, schema.REMOVED


@dataclass(frozen=True)
class Change:
    raw: RawRecord

    @property
    def announces(self) -> str:
        """The name of the row's type of record or result, one of the above, or none."""
        return self._text(schema.ANNOUNCE)

    @property
    def quiet(self) -> bool:
        return schema.QUIET in self._image

    @property
    def record_key(self) -> tuple[str, str, str, str]:
        """The type, lane, marketplace and name, if the row is a record or announces its removal."""
        lane = self.key.pk.partition("#")[2].partition("#")[0]
        if self.announces == REMOVED:
            _, marketplace_id, type, name = self.key.sk.split("#", 3)
            return type, lane, marketplace_id, name
        marketplace_id, _, name = self.key.sk.partition("#")
        return self.announces, lane, self.placed_in or marketplace_id, name

    @property
    def placed_in(self) -> str:
        return self._text(schema.PLACED_IN)

    @property
    def key(self) -> Key:
        return Key(self._text(schema.PARTITION_KEY), self._text(schema.SORT_KEY))

    @property
    def seller_id(self) -> str | None:
        """An inbox row names its seller. Any other row has the lane in its key."""
        return self._text("seller_id") or self.key.pk.partition("#")[2].partition("/")[0] or None

    @property
    def _image(self) -> dict[str, Any]:
        return self.raw["dynamodb"].get("NewImage") or {}

    def _text(self, name: str) -> str:
        return str(self._image.get(name, {}).get("S", ""))
