"""Values from Amazon's JSON. Its answers break its own models, so no shape is trusted."""

from typing import Any


def text(value: object) -> str | None:
    return None if value is None else str(value)


def texts(value: object) -> list[str]:
    return list(map(str, value)) if isinstance(value, list) else []


def objects(value: object) -> list[dict[str, Any]]:
    return [entry for entry in value if isinstance(entry, dict)] if isinstance(value, list) else []


def at(value: Any, *path: str) -> Any:
    """The value under these keys, or None."""
    for name in path:
        value = value.get(name) if isinstance(value, dict) else None
    return value
