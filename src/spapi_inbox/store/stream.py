"""The table's stream: each record as a typed change, and what its rows hold."""

import json
from decimal import Decimal
from functools import cached_property
from typing import Any

from aws_lambda_powertools.utilities.data_classes.dynamo_db_stream_event import StreamRecord

from spapi_inbox.domain.record import Record
from spapi_inbox.store import schema
from spapi_inbox.store.inbox import Entry
from spapi_inbox.store.stores import Store
from spapi_inbox.store.table import Key, Row

RawRecord = dict[str, Any]  # as Lambda delivers it, and as `Unpublished` keeps it

NOTIFICATION, CANARY = "notification", schema.CANARY  # what a row announces, besides a kind's own


class Change:
    """One write to a row. Images are decoded on first use, so a damaged one fails only its user."""

    def __init__(self, raw: RawRecord) -> None:
        self.raw = raw
        self._record = StreamRecord(raw["dynamodb"])

    @cached_property
    def old(self) -> Row:
        """Empty if the row is new."""
        return _row(self._record.old_image)

    @cached_property
    def new(self) -> Row:
        """Empty if the row was deleted."""
        return _row(self._record.new_image)

    @property
    def written_at(self) -> float | None:
        return self._record.approximate_creation_date_time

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
        """One string of the new image. Erasure needs these even if the rest can't be decoded."""
        return str((self._record.get("NewImage") or {}).get(name, {}).get("S", ""))


class Stream:
    """Reads a change's rows with the store that wrote them."""

    def __init__(self, store: Store) -> None:
        self._store = store

    def check_format(self) -> None:
        """Refuse the changes of a table that a later release has migrated."""
        self._store.table.check_format()

    def records(self, change: Change) -> tuple[Record | None, Record]:
        """The record before and after."""
        decode = self._store.records.decode
        return decode(change.old) if change.old else None, decode(change.new)

    def result(self, change: Change) -> dict[str, Any]:
        """The fields of the event that a task stored."""
        return dict(json.loads(self._store.bodies.unpack(change.new)))

    def inbox_entry(self, change: Change) -> Entry:
        return self._store.inbox.entry(change.new)

    def acknowledge(self, canary: Change) -> None:
        self._store.publisher.acknowledge(canary.new)

    def note_lag(self, now: float) -> None:
        self._store.publisher.note_lag(now)


def _row(image: dict[str, Any] | None) -> Row:
    return {name: _plain(value) for name, value in (image or {}).items()}


def _plain(value: object) -> object:
    """Powertools gives every number as a Decimal. Rows hold integers of any size, and floats."""
    if not isinstance(value, Decimal):
        return value
    return int(value) if value == value.to_integral_value() else float(value)
