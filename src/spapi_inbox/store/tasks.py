"""Listing a lane's tasks, which share one partition."""

from collections.abc import Iterator

from spapi_inbox.domain.work import AnyWorkType, Work, WorkKey
from spapi_inbox.store.stores import Store
from spapi_inbox.store.work_rows import row_key


def tasks_of(store: Store, type: AnyWorkType, lane: str) -> Iterator[Work]:
    """Those of one type, finished ones included."""
    rows = store.table.query(row_key(WorkKey(lane, type)).pk, prefix=f"{type}#")
    return map(store.types.work, rows)
