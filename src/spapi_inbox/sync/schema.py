"""The tables. Those of a kind come from its `Flat` model, so a new kind or field needs no code."""

import hashlib
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from pydantic import TypeAdapter
from sqlalchemy import BigInteger, Boolean, Column, Double, Index, Integer, MetaData, Table, Text
from sqlalchemy.types import TypeEngine, UserDefinedType

from spapi_inbox.admin.records import Seller
from spapi_inbox.events import Flat
from spapi_inbox.sync import values

PREFIX = "spapi_"
# A number that rises with each page written, to tell stale rows by. It also marks a table as ours.
BATCH = "_batch"

Row = tuple[Any, ...]
JsonSchema = Mapping[str, Any]


class _Native(UserDefinedType[str]):
    """A PostgreSQL type that the server parses from text."""

    cache_ok = True

    def __init__(self, name: str) -> None:
        self.name = name

    def get_col_spec(self, **_: Any) -> str:
        return self.name


class FieldType(NamedTuple):
    sql: TypeEngine[Any]
    convert: Callable[[Any], Any]  # for any value but None


def _text_or(native: str) -> TypeEngine[str]:
    return Text().with_variant(_Native(native), "postgresql")


TEXT = FieldType(Text(), values.text)
INDEXED_TEXT = FieldType(Text(), values.indexed_text)
INTEGER = FieldType(BigInteger(), values.integer)
# SQLite would turn a NUMERIC into a binary float, so there money stays text.
MONEY = FieldType(_text_or("NUMERIC"), values.money)
TIME = FieldType(_text_or("TIMESTAMP WITH TIME ZONE"), values.time)
STRUCTURE = FieldType(_text_or("JSONB"), values.structure)
DOCUMENT = FieldType(_text_or("JSONB"), values.document)
_BY_FORMAT_OR_TYPE = {
    "decimal": MONEY,
    "date-time": TIME,
    "string": TEXT,
    "integer": INTEGER,
    "number": FieldType(Double(), float),
    "boolean": FieldType(Boolean(), bool),
}


class Layout:
    """One table, and how fields become its rows."""

    def __init__(
        self,
        metadata: MetaData,
        name: str,
        fields: Mapping[str, FieldType],
        key: Sequence[str],
        indexed: Iterable[str] = (),
    ) -> None:
        self.key = tuple(key)
        ordered = {field: fields[field] for field in (*key, *fields)}
        self._converters = [(field, type.convert) for field, type in ordered.items()]
        self.table = Table(
            PREFIX + name,
            metadata,
            *(
                Column(field, type.sql, primary_key=field in key, autoincrement=False)
                for field, type in ordered.items()
            ),
            Column(BATCH, BigInteger, nullable=False),
            *(Index(f"{PREFIX}{name}_by_{field}", field) for field in indexed),
        )

    def row(self, fields: Mapping[str, Any], batch: int) -> Row:
        """The values in the order of the columns, which is key first."""
        converted = [
            None if (value := fields.get(field)) is None else convert(value)
            for field, convert in self._converters
        ]
        return (*converted, batch)


class KindLayout:
    """A kind's table, and one for each of its child lists."""

    def __init__(self, metadata: MetaData, name: str, flat: type[Flat]) -> None:
        self.flat = flat
        model = flat.model_json_schema()
        definitions = model.get("$defs", {})
        fields = _field_types(model, definitions)
        key = dict.fromkeys(("seller_id", *flat.key_fields), TEXT)
        fields |= {
            field: INDEXED_TEXT
            for field in flat.indexed
            if fields[field] is TEXT and field not in key
        }
        fields["item"] = DOCUMENT
        self.records = Layout(metadata, flat.plural, fields, [*key], flat.indexed)
        self.children: dict[str, Layout] = {}
        for field in flat.child_lists:
            child = _resolve(model["properties"][field]["items"], definitions)
            columns = _field_types(child, definitions) | key | {"position": INTEGER}
            self.children[field] = Layout(metadata, f"{name}_{field}", columns, [*key, "position"])


class Schema:
    def __init__(self, flats: Mapping[str, type[Flat]]) -> None:
        """`flats` has each kind's model, by the kind's name in the change log."""
        self.metadata = metadata = MetaData()
        seller = TypeAdapter(Seller).json_schema()
        fields = _field_types(seller, seller.get("$defs", {}))
        self.sellers = Layout(metadata, "sellers", fields, ["seller_id", "region"])
        self.kinds = {name: KindLayout(metadata, name, flat) for name, flat in flats.items()}
        self.data_tables = list(metadata.tables.values())
        self.state = Table(
            f"{PREFIX}sync",
            metadata,
            Column("id", Integer, primary_key=True, autoincrement=False),  # always 1
            Column("stack", Text),
            Column("stack_id", Text),
            Column("schema_version", Text),
            Column("cursor", Text),
            Column("refills", Text),
            Column("current_as_of", TIME.sql),
            Column(BATCH, BigInteger, nullable=False),
        )
        columns = sorted(str(column) for table in self.data_tables for column in table.columns)
        self.version = hashlib.sha256(" ".join(columns).encode()).hexdigest()[:16]


def _field_types(model: JsonSchema, definitions: JsonSchema) -> dict[str, FieldType]:
    fields = {name: _resolve(field, definitions) for name, field in model["properties"].items()}
    return {
        name: _BY_FORMAT_OR_TYPE.get(field.get("format") or field.get("type", ""), STRUCTURE)
        for name, field in fields.items()
    }


def _resolve(field: JsonSchema, definitions: JsonSchema) -> JsonSchema:
    """A field's own schema, without a reference or the option of null around it."""
    options = [option for option in field.get("anyOf", ()) if option.get("type") != "null"]
    if len(options) == 1:
        return _resolve(options[0], definitions)
    if "$ref" in field:
        return _resolve(definitions[field["$ref"].rpartition("/")[2]], definitions)
    return field
