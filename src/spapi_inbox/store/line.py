"""The lanes that wait or run, and which of them get the free turns.

There are two queues, each first come, first served: one for lanes with notified work, and one for
lanes with only rechecks and sweeps. A lane keeps its place while it runs, so the running lanes are
at the front, and the rest of a queue need never be read.
"""

from itertools import islice

from spapi_inbox.runtime.clock import iso
from spapi_inbox.store import schema
from spapi_inbox.store.table import Row, Table, listed_as

PARTITION = "turns"
URGENT, BACKGROUND = "turns#urgent", "turns#background"  # named lists
BACKGROUND_ONE_IN = 5  # of the running lanes, when both queues have lanes waiting


def place(lane: str, now: float, *, urgent: bool) -> Row:
    """The attributes that put a lane at the back of a queue."""
    return listed_as(URGENT if urgent else BACKGROUND, f"{iso(now)}#{lane}")


def is_urgent(row: Row) -> bool:
    return row.get(schema.LIST_PARTITION_KEY) != BACKGROUND


def is_running(row: Row, now: float) -> bool:
    return "turn" in row and row["lease_until"] >= now


def order(row: Row) -> str:
    """A row that release 0.1 wrote is in neither queue. It goes first, once."""
    return str(row.get(schema.LIST_SORT_KEY, ""))


def front(table: Table, max_running: int) -> list[Row]:
    """The running lanes and the next to run, from a bounded number of rows.

    A short line is read whole, so that the lag of the index can't hide the only lane that waits.
    """
    most = 2 * max_running + 2  # with room for index entries that are out of date
    rows = list(islice(table.query(PARTITION, page=most), most))
    if len(rows) == most:
        seen = {row["sk"] for row in rows}
        rows += table.follow(
            entry
            for queue in (URGENT, BACKGROUND)
            for entry in islice(table.listed(queue, page=most), most)
            if entry["sk"] not in seen
        )
    return list({row["sk"]: row for row in rows}.values())


def next_to_run(rows: list[Row], max_running: int, now: float, *, after_urgent: bool) -> list[str]:
    """Background lanes up to their share, then urgent lanes, then more background lanes.

    A single turn can't be divided, so the queues alternate: `after_urgent` says who had it last.
    """
    running = [row for row in rows if is_running(row, now)]
    waiting = sorted((row for row in rows if not is_running(row, now)), key=order)
    urgent = [row["sk"] for row in waiting if is_urgent(row)]
    background = [row["sk"] for row in waiting if not is_urgent(row)]
    share = max(max_running // BACKGROUND_ONE_IN, 1) if max_running > 1 else int(after_urgent)
    owed = max(share - sum(not is_urgent(row) for row in running), 0)
    free = max(max_running - len(running), 0)
    return [*background[:owed], *urgent, *background[owed:]][:free]
