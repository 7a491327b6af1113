"""JSON laid out for people, with every number as it was written."""

from typing import Any

from spapi_inbox.runtime import exact_json


def indented(value: Any, margin: str = "") -> str:
    inner = margin + "  "
    if isinstance(value, dict) and value:
        brackets = "{}"
        lines = [f"{exact_json.dumps(key)}: {indented(item, inner)}" for key, item in value.items()]
    elif isinstance(value, list) and value:
        brackets = "[]"
        lines = [indented(item, inner) for item in value]
    else:
        return exact_json.dumps(value)
    body = ",\n".join(inner + line for line in lines)
    return f"{brackets[0]}\n{body}\n{margin}{brackets[1]}"
