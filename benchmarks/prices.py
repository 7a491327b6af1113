"""List prices in US dollars, and how DynamoDB counts its units."""

import math
from collections import defaultdict
from collections.abc import Mapping
from enum import StrEnum, auto

from spapi_inbox.store import schema
from spapi_inbox.store.table import INDEX_KEYS, Row

MILLION, GIGABYTE = 1e6, 2**30
WRITE_UNIT, READ_UNIT = 1024, 4096
ROW_OVERHEAD = 100  # bytes of storage, for each row and each index entry


class Item(StrEnum):
    """What is billed."""

    WRITE_UNITS = auto()
    READ_UNITS = auto()
    TABLE_BYTE_MONTHS = auto()
    SQS_REQUESTS = auto()
    EVENTS = auto()
    INVOCATIONS = auto()
    LAMBDA_GB_SECONDS = auto()
    EXECUTIONS = auto()
    EXPRESS_GB_SECONDS = auto()
    SCHEDULED_RUNS = auto()
    LOG_BYTES = auto()
    LOG_BYTE_MONTHS = auto()
    METRICS = auto()
    ALARMS = auto()
    COMPOSITE_ALARMS = auto()
    DASHBOARDS = auto()
    KEYS = auto()
    SECRETS = auto()
    SECRET_READS = auto()


# The line of the bill, and the price of one. On demand in us-east-1, with Lambda on arm64.
PRICES = {
    Item.WRITE_UNITS: ("DynamoDB writes", 0.625 / MILLION),
    Item.READ_UNITS: ("DynamoDB reads", 0.125 / MILLION),
    Item.TABLE_BYTE_MONTHS: ("DynamoDB storage and recovery", (0.25 + 0.20) / GIGABYTE),
    Item.SQS_REQUESTS: ("SQS", 0.40 / MILLION),
    Item.EVENTS: ("EventBridge", 1 / MILLION),
    Item.SCHEDULED_RUNS: ("EventBridge", 1 / MILLION),
    Item.INVOCATIONS: ("Lambda", 0.20 / MILLION),
    Item.LAMBDA_GB_SECONDS: ("Lambda", 0.0000133334),
    Item.EXECUTIONS: ("Step Functions", 1 / MILLION),
    Item.EXPRESS_GB_SECONDS: ("Step Functions", 0.00001667),
    Item.LOG_BYTES: ("Logs", 0.50 / GIGABYTE),
    Item.LOG_BYTE_MONTHS: ("Logs", 0.03 / GIGABYTE),
    Item.METRICS: ("Metrics", 0.30),
    Item.ALARMS: ("Alarms", 0.10),
    Item.COMPOSITE_ALARMS: ("Alarms", 0.50),
    Item.DASHBOARDS: ("Dashboard", 3.0),
    Item.KEYS: ("Key and secrets", 1.0),
    Item.SECRETS: ("Key and secrets", 0.40),
    Item.SECRET_READS: ("Key and secrets", 5 / MILLION),
}


def bill(usage: Mapping[str, float]) -> dict[str, float]:
    """Dollars by line."""
    lines: defaultdict[str, float] = defaultdict(float)
    for item, quantity in usage.items():
        line, price = PRICES[Item(item)]
        lines[line] += quantity * price
    return dict(lines)


def size(row: Row | None) -> int:
    return sum(len(name) + _value_size(value) for name, value in (row or {}).items())


def stored_size(row: Row | None) -> int:
    entries = [row, *(_entry(row, index) for index in INDEX_KEYS if index)]
    return sum(size(entry) + ROW_OVERHEAD for entry in entries if entry)


def write_units(old: Row | None, new: Row | None, *, transactional: bool) -> int:
    """The larger of the two rows, twice in a transaction, and each index entry that changes."""
    units = _write_units(max(size(old), size(new))) * (2 if transactional else 1)
    for index in filter(None, INDEX_KEYS):
        before, after = _entry(old, index), _entry(new, index)
        if before == after:
            continue
        if before and after and all(before[key] == after[key] for key in INDEX_KEYS[index]):
            before = None  # updated in place; an entry that moves is deleted and put
        units += sum(_write_units(size(entry)) for entry in (before, after) if entry)
    return units


def read_units(read_bytes: int, *, consistent: bool) -> float:
    """Of one row, or of one query's page. Finding nothing costs as much as finding a little."""
    return max(math.ceil(read_bytes / READ_UNIT), 1) * (1 if consistent else 0.5)


def express_gb_seconds(seconds: float) -> float:
    """An execution is billed in steps of 100 ms, and ours need only the smallest size, 64 MB."""
    return math.ceil(seconds * 10) / 10 * 64 / 1024


def _write_units(written_bytes: int) -> int:
    return max(math.ceil(written_bytes / WRITE_UNIT), 1)


def _entry(row: Row | None, index: str) -> Row | None:
    if not row or INDEX_KEYS[index][0] not in row:
        return None
    projected = schema.LIST_ATTRIBUTES if index == schema.LIST_INDEX else ()
    names = (*INDEX_KEYS[None], *INDEX_KEYS[index], *projected)
    return {name: row[name] for name in names if name in row}


def _value_size(value: str | bytes | float) -> int:
    if isinstance(value, str | bytes):
        return len(value.encode() if isinstance(value, str) else value)
    if isinstance(value, bool):
        return 1
    digits = repr(abs(value)).replace(".", "").strip("0")
    return math.ceil(len(digits) / 2) + 1
