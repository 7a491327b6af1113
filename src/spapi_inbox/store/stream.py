"""The table's stream: what the rows of a change hold, before and after."""

import json
from decimal import Decimal
from typing import Any, NamedTuple

from aws_lambda_powertools.utilities.data_classes.dynamo_db_stream_event import StreamRecord

from spapi_inbox.domain.lane import Lane
from spapi_inbox.domain.record import Record
from spapi_inbox.store.change import Change
from spapi_inbox.store.inbox import Entry
from spapi_inbox.store.lanes import decode_lane
from spapi_inbox.store.status import decode_survey
from spapi_inbox.store.stores import Store
from spapi_inbox.store.table import Row


class Rows(NamedTuple):
    old: Row  # empty if the row is new
    new: Row  # empty if it was deleted


def rows(change: Change) -> Rows:
    record = StreamRecord(change.raw["dynamodb"])
    return Rows(_row(record.old_image), _row(record.new_image))


def written_at(change: Change) -> float | None:
    return StreamRecord(change.raw["dynamodb"]).approximate_creation_date_time


class Stream:
    """Reads a change's rows with the store that wrote them."""

    def __init__(self, store: Store) -> None:
        self._store = store

    def check_format(self) -> None:
        """Refuse the changes of a table that a later release has migrated."""
        self._store.table.check_format()

    def records(self, change: Change) -> tuple[Record | None, Record]:
        """The record before and after."""
        old, new = rows(change)
        decode = self._store.records.decode
        return decode(old) if old else None, decode(new)

    def removed_revision(self, change: Change) -> int:
        return int(rows(change).new["revision"])

    def lanes(self, change: Change) -> tuple[Lane | None, Lane]:
        """The lane before and after."""
        old, new = rows(change)
        return decode_lane(old) if old else None, decode_lane(new)

    def canary_time(self, canary: Change) -> float:
        return decode_survey(rows(canary).new).at

    def result(self, change: Change) -> dict[str, Any]:
        """The fields of the event that a task stored."""
        return dict(json.loads(self._store.bodies.unpack(rows(change).new)))

    def inbox_entry(self, change: Change) -> Entry:
        return self._store.inbox.entry(rows(change).new)

    def acknowledge(self, canary: Change) -> None:
        self._store.publisher.acknowledge(rows(canary).new)

    def note_lag(self, now: float) -> None:
        self._store.publisher.note_lag(now)


def _row(image: dict[str, Any] | None) -> Row:
    return {name: _plain(value) for name, value in (image or {}).items()}


def _plain(value: object) -> object:
    """Powertools gives every number as a Decimal. Rows hold integers of any size, and floats."""
    if not isinstance(value, Decimal):
        return value
    return int(value) if value == value.to_integral_value() else float(value)
