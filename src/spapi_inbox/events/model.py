"""What events and flat records are built from."""

from typing import Annotated, ClassVar

from pydantic import BaseModel, ConfigDict, Field

from spapi_inbox.domain.record import State

# Both are text in JSON. Their formats choose the type of their columns in SQL.
Money = Annotated[str, Field(json_schema_extra={"format": "decimal"})]
Timestamp = Annotated[str, Field(json_schema_extra={"format": "date-time"})]


class Model(BaseModel):
    # Unknown fields are ignored: later releases add some. A model's validator is built on first
    # use, because every function imports these and most use few.
    model_config = ConfigDict(frozen=True, defer_build=True)


class Event(Model):
    detail_type: ClassVar[str]
    bulky: ClassVar[tuple[str, ...]] = ()  # fields that are emptied if the event is too large

    truncated: bool = False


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
