"""What every record that `Inbox` returns has in common. Its fields are also the commands' JSON."""

from dataclasses import dataclass, fields
from datetime import UTC, datetime
from functools import cache
from typing import Annotated, Any

from pydantic import Field, PlainSerializer, TypeAdapter

from spapi_inbox.runtime.clock import iso

Time = Annotated[datetime, PlainSerializer(lambda time: iso(time.timestamp()))]
# A field with this annotation is left out of `as_dict`.
HIDDEN = Field(exclude=True)
# Field metadata for a document of Amazon's. It bypasses pydantic, which would copy it whole and
# limit its depth, and comes last in `as_dict`.
VERBATIM = {"verbatim": True}


@dataclass(frozen=True)
class ApiRecord:
    def as_dict(self) -> dict[str, Any]:
        """The fields as JSON values, with times in ISO 8601."""
        record: type = type(self)
        adapter, verbatim = _serialiser(record)
        values: dict[str, Any] = adapter.dump_python(self, exclude=verbatim)
        return values | {name: getattr(self, name) for name in verbatim}


def to_time(moment: float) -> datetime:
    return datetime.fromtimestamp(moment, UTC)


def optional_time(moment: float | None) -> datetime | None:
    return to_time(moment) if moment else None


@cache
def _serialiser(record: type) -> tuple[TypeAdapter[Any], set[str]]:
    return TypeAdapter(record), {each.name for each in fields(record) if each.metadata == VERBATIM}
