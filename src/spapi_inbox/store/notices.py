"""What Amazon has warned of: an account's status, and the expiry of the application's secret."""

from dataclasses import dataclass

from spapi_inbox.runtime.clock import iso
from spapi_inbox.store.table import Key, Table, Write

PARTITION = "notices"
SECRET = "application-secret"  # a subject; any other is a lane


@dataclass(frozen=True)
class Notice:
    subject: str
    value: str  # the account's status, or when the secret expires
    event_at: float


class Notices:
    def __init__(self, table: Table) -> None:
        self._table = table

    def put(self, notice: Notice) -> Write:
        """A row for each event, so that one that comes late overwrites nothing."""
        key = Key(PARTITION, f"{notice.subject}#{iso(notice.event_at)}")
        return Write(key, {"value": notice.value, "event_at": round(notice.event_at, 3)})

    def latest(self) -> dict[str, Notice]:
        notices = (
            Notice(row["sk"].partition("#")[0], row["value"], row["event_at"])
            for row in self._table.query(PARTITION)
        )
        return {notice.subject: notice for notice in notices}

    def clear(self, subject: str) -> None:
        rows = self._table.query(PARTITION, prefix=f"{subject}#")
        self._table.write_many(Write(Key.of(row)) for row in rows)
