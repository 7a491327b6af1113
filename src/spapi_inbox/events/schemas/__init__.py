"""A JSON Schema for each event's `detail`. `python -m spapi_inbox.events.schemas` writes them."""

import json
from pathlib import Path

from pydantic.json_schema import GenerateJsonSchema

from spapi_inbox import events

FOLDER = Path(__file__).parent
MODELS = [
    model
    for model in vars(events).values()
    if isinstance(model, type) and events.Event in model.__mro__[1:]
]


class _Generator(GenerateJsonSchema):
    def field_title_should_be_set(self, schema: object) -> bool:
        return False  # it would only repeat the field's name


def schema_path(model: type[events.Event]) -> Path:
    return FOLDER / f"{model.detail_type.lower().replace(' ', '-')}.json"


def schema_text(model: type[events.Event]) -> str:
    schema = model.model_json_schema(mode="serialization", schema_generator=_Generator)
    return json.dumps({"$schema": _Generator.schema_dialect} | schema, indent=2) + "\n"
