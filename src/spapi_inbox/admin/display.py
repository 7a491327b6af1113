"""Text and JSON laid out for people, in the commands and the console alike."""

import json
from typing import Any

from spapi_inbox.runtime import exact_json


def printable(text: str) -> str:
    """Control and invisible characters as JSON escapes. JSON stays the same JSON."""
    if text.isprintable():
        return text
    return "".join(char if char.isprintable() else json.dumps(char)[1:-1] for char in text)


def indented(value: Any, margin: str = "") -> str:
    """Indented JSON, with every number as it was written."""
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
