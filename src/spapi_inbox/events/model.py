"""What events and flat records are built from."""

from typing import Annotated, Any, ClassVar

from pydantic import BaseModel, ConfigDict, Field

from spapi_inbox.domain.lane import seller_of
from spapi_inbox.domain.record import Record, State
from spapi_inbox.runtime.clock import iso

# Both are text in JSON. Their formats choose the type of their columns in SQL.
Money = Annotated[str, Field(json_schema_extra={"format": "decimal"})]
Timestamp = Annotated[str, Field(json_schema_extra={"format": "date-time"})]


class Model(BaseModel):
    # Unknown fields are ignored: later releases add some. A model's validator is built on first
    # use, because every function imports these and most use few.
    model_config = ConfigDict(
        frozen=True, defer_build=True, json_schema_serialization_defaults_required=True
    )


class Event(Model):
    detail_type: ClassVar[str]
    bulky: ClassVar[tuple[str, ...]] = ()  # fields that are cut short if the event is too large

    truncated: bool = False
    rest: str | None = None  # if truncated, the command that shows what was cut

    def fields(self) -> dict[str, Any]:
        return self.model_dump()

    def essentials(self) -> dict[str, Any]:
        """The fields of an event that is too large, before its bulky ones are cut short."""
        return self.fields()

    def command_for_rest(self) -> str | None:
        return None

    def for_history(self) -> dict[str, Any]:
        return self.fields()


class Flat(Model):
    """A record as plain fields. They are the same in events, queries, the change log and SQL."""

    plural: ClassVar[str]  # names its commands, its routes and its table
    key_fields: ClassVar[tuple[str, ...]]  # what tells it from the seller's other records
    child_lists: ClassVar[tuple[str, ...]] = ()  # lists of models that get a table of their own
    indexed: ClassVar[tuple[str, ...]] = ()  # fields that users look records up by

    seller_id: str
    marketplace_id: str
    revision: int
    state: State
    changed_at: Timestamp

    @classmethod
    def key_of(cls, marketplace_id: str, name: str) -> dict[str, str]:
        """The `key_fields` of a record. A kind whose names have several parts overrides this."""
        return {
            field: marketplace_id if field == "marketplace_id" else name for field in cls.key_fields
        }


def record_fields(record: Record) -> dict[str, Any]:
    """The fields of `Flat`, which every kind has."""
    return {
        "seller_id": seller_of(record.key.lane),
        "marketplace_id": record.marketplace_id,
        "revision": record.revision,
        "state": record.state,
        "changed_at": iso(record.changed_at),
    }
