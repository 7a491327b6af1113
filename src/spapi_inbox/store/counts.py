"""Daily counts of what ingest saw. They are for people to look at, so a retry may count twice."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from spapi_inbox.runtime.clock import DAY, iso
from spapi_inbox.store.table import Key, Table, Write

PARTITION = "counts"
RETENTION = 35 * DAY


@dataclass(frozen=True)
class Day:
    date: str  # in UTC
    counts: dict[str, int]  # accepted notifications by TYPE, other deliveries by outcome
    last_received_at: float

    def accepted(self, types: Iterable[str] | None = None) -> int:
        """Notifications of these types, or of any. Types are in capitals and outcomes are not."""
        return sum(self.counts.get(name, 0) for name in types or filter(str.isupper, self.counts))


class Counts:
    def __init__(self, table: Table) -> None:
        self._table = table

    def add(self, counts: Mapping[str, int], now: float) -> None:
        additions = ", ".join(f"#n_{name} :n_{name}" for name in counts)
        values = {f"n_{name}": count for name, count in counts.items()}
        self._table.write(
            Write(
                Key(PARTITION, iso(now)[:10]),
                update=f"SET #last_received_at = :now, #expires = :expires ADD {additions}",
                values=values | {"now": round(now, 3), "expires": int(now + RETENTION)},
            )
        )

    def since(self, moment: float) -> list[Day]:
        return [
            Day(
                row["sk"],
                {name[2:]: count for name, count in row.items() if name.startswith("n_")},
                row["last_received_at"],
            )
            for row in self._table.query(PARTITION, first=iso(moment)[:10])
        ]
