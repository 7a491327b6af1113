"""An event as JSON: for the bus, which limits its size, and for the history."""

from typing import Any

from spapi_inbox.events import Event
from spapi_inbox.runtime import exact_json

MAX_DETAIL_BYTES = 200_000  # fits every kind of target that a rule can have
MAX_TEXT_LENGTH = 1000  # in a truncated event
ENTRIES_KEPT = (100, 20, 5, 1)  # of each list in a truncated event: the most that fits


def bus_detail(event: Event) -> str:
    """An event that is too large has its bulky fields cut short. No list is ever emptied."""
    detail = _bus_json(event.fields())
    for entries in ENTRIES_KEPT:
        if len(detail.encode()) <= MAX_DETAIL_BYTES:
            break
        fields = event.essentials()
        fields |= {name: _shortened(fields[name], entries) for name in event.bulky}
        detail = _bus_json(fields | {"truncated": True, "rest": event.command_for_rest()})
    return detail


def history_detail(event: Event) -> str:
    """Never truncated: a large history entry goes to the bucket."""
    return exact_json.dumps(event.for_history())


def _bus_json(fields: dict[str, Any]) -> str:
    """SQS refuses a message that holds U+FFFE or U+FFFF, and so would the rule's DLQ."""
    return exact_json.dumps(fields).replace("\ufffe", "\\ufffe").replace("\uffff", "\\uffff")


def _shortened(value: Any, entries: int) -> Any:
    if isinstance(value, list):
        return [_shortened(entry, entries) for entry in value[:entries]]
    if isinstance(value, dict):
        return {name: _shortened(field, entries) for name, field in value.items()}
    return value[:MAX_TEXT_LENGTH] if isinstance(value, str) else value
