"""The OpenAPI description of the routes. `python -m spapi_inbox.web.openapi` prints it."""

import json
import re
from collections.abc import Sequence
from typing import Any

from pydantic import TypeAdapter
from pydantic.json_schema import GenerateJsonSchema, JsonSchemaMode

from spapi_inbox.kinds.registry import KINDS
from spapi_inbox.web.errors import STATUSES, Failure
from spapi_inbox.web.operation import Operation
from spapi_inbox.web.routes import operations

Json = dict[str, Any]

_SIGNED = {
    "type": "apiKey",
    "in": "header",
    "name": "Authorization",
    "description": "AWS Signature Version 4, for the service execute-api.",
    "x-amazon-apigateway-authtype": "awsSigv4",
}


class _Schemas(GenerateJsonSchema):
    def field_title_should_be_set(self, schema: Any) -> bool:
        return False  # A title would only repeat the field's name.


def describe(routes: Sequence[Operation]) -> Json:
    types: list[tuple[Any, JsonSchemaMode]] = [(Failure, "serialization")]
    types += [(each.answer, "serialization") for each in routes]
    types += [(each.body, "validation") for each in routes if each.body]
    schemas, definitions = TypeAdapter.json_schemas(
        [(type, mode, TypeAdapter(type)) for type, mode in dict.fromkeys(types)],
        ref_template="#/components/schemas/{model}",
        schema_generator=_Schemas,
    )
    content = {
        type: {"application/json": {"schema": schema}} for (type, _), schema in schemas.items()
    }
    paths: dict[str, Json] = {}
    for each in routes:
        described = {
            "operationId": each.id,
            "summary": each.summary,
            "tags": ["read" if each.method == "GET" else "manage"],
            "parameters": _parameters(each),
            "responses": {
                str(each.status.value): {
                    "description": each.status.phrase,
                    "content": content[each.answer],
                },
                "default": {"$ref": "#/components/responses/Failure"},
            },
        }
        if each.body:
            described["requestBody"] = {"required": True, "content": content[each.body]}
        paths.setdefault(each.path, {})[each.method.lower()] = described
    codes = ", ".join(f"{status.value} {code}" for code, status in STATUSES.items())
    return {
        "openapi": "3.1.0",
        "info": {"title": "spapi-inbox", "version": "1"},
        "security": [{"iam": []}],
        "paths": paths,
        "components": {
            "securitySchemes": {"iam": _SIGNED},
            "responses": {"Failure": {"description": codes, "content": content[Failure]}},
            "schemas": definitions["$defs"],
        },
    }


def _parameters(operation: Operation) -> list[Json]:
    parameters: list[Json] = [
        {"name": name, "in": "path", "required": True, "schema": {"type": "string"}}
        for name in re.findall(r"{(\w+)}", operation.path)
    ]
    query = operation.query.model_json_schema(schema_generator=_Schemas)
    for name, schema in query["properties"].items():
        required = name in query.get("required", ())
        parameter = {"name": name, "in": "query", "required": required}
        if description := schema.pop("description", None):
            parameter["description"] = description
        parameters.append(parameter | {"schema": _plain(schema, query.get("$defs", {}))})
    return parameters


def _plain(schema: Json, definitions: Json) -> Json:
    """A parameter's schema with no references, and no null: a query can only leave one out."""
    if "anyOf" in schema:
        [schema] = [each for each in schema["anyOf"] if each.get("type") != "null"]
    if "$ref" in schema:
        return dict(definitions[schema["$ref"].rpartition("/")[2]])
    return schema | ({"items": _plain(schema["items"], definitions)} if "items" in schema else {})


def document() -> str:
    return json.dumps(describe(operations(KINDS)), indent=2) + "\n"


if __name__ == "__main__":
    print(document(), end="")
