"""Delete the sellers' objects that no row points at.

That is replaced listing documents, expired history and results, and bodies whose row was never
written. Once a week, each lane goes through three stages:

1. Every object gets a candidate row, which keeps the time at which it was first written.
2. The lane's rows are read, and each that points at an object removes that object's candidate.
3. The objects of candidates older than GRACE are deleted.

An object's name is used for one write only, so an object that no row points at stays that way.
The stages go a page at a time, and the next run of the schedule goes on where this one stopped.
"""

from collections.abc import Callable
from dataclasses import asdict, dataclass, fields, replace
from functools import partial
from itertools import islice

from spapi_inbox.runtime.clock import DAY
from spapi_inbox.store import results, schema
from spapi_inbox.store.table import ABSENT, Key, Row, Write
from spapi_inbox.wiring.services import Services

EVERY = 7 * DAY
GRACE = 36 * DAY  # old rows live on in the stream for a day, and in the table's backups for 35
SECONDS_PER_RUN = 3
PAGE = 100
CANDIDATE = "unused#"
PROGRESS_KEY = Key("cleanup")

# Does the page after a key. Returns the page's last key, or "" when the stage is finished.
Stage = Callable[[Services, str, str], str]


@dataclass(frozen=True)
class Progress:
    not_before: float = 0
    lanes_done: int = 0
    stage: int = 0
    after: str = ""
    lane: str = ""  # the one that `stage` and `after` belong to


def clean_up(services: Services) -> None:
    now = services.clock.now
    row = services.store.table.get(PROGRESS_KEY) or {}
    progress = Progress(**{f.name: row[f.name] for f in fields(Progress) if f.name in row})
    if now() < progress.not_before:
        return
    stop_at = now() + SECONDS_PER_RUN
    lanes = [lane.id for lane in services.store.lanes.all()]
    while progress.lanes_done < len(lanes) and now() < stop_at:
        progress = _advance(services, lanes[progress.lanes_done], progress)
    if progress.lanes_done >= len(lanes):
        progress = Progress(not_before=now() + EVERY)
    services.store.table.write(Write(PROGRESS_KEY, asdict(progress)))


def _advance(services: Services, lane: str, progress: Progress) -> Progress:
    next_lane = Progress(lanes_done=progress.lanes_done + 1)
    if progress.lane != lane:  # a new lane, or sellers added meanwhile have moved it in the list
        has_objects = services.store.bodies.names(_prefix(lane), after="", most=1)
        return Progress(lanes_done=progress.lanes_done, lane=lane) if has_objects else next_lane
    partitions = [each for some in _folders(services, lane).values() for each in some]
    stages: list[Stage] = [_nominate, *(partial(_spare, each) for each in partitions), _delete]
    after = stages[progress.stage](services, lane, progress.after)
    stage = progress.stage if after else progress.stage + 1
    return replace(progress, stage=stage, after=after) if stage < len(stages) else next_lane


def _nominate(services: Services, lane: str, after: str) -> str:
    names = services.store.bodies.names(_prefix(lane), after=after, most=PAGE)
    row = {"since": round(services.clock.now())}
    folders = _folders(services, lane)
    known = [name for name in names if name.split("/")[-2] in folders]
    writes = [Write(_candidate(lane, name), row, condition=ABSENT) for name in known]
    list(services.pool.map(services.store.table.write, writes))
    return names[-1] if names else ""


def _spare(partition: str, services: Services, lane: str, after: str) -> str:
    rows = _page(services, partition, after)
    in_use = {row["body_object"] for row in rows if "body_object" in row}
    services.store.table.write_many(Write(_candidate(lane, name)) for name in in_use)
    return rows[-1]["sk"] if rows else ""


def _delete(services: Services, lane: str, after: str) -> str:
    if next(services.store.unpublished.names(), None):
        return ""  # a batch that waits to be published may need any old body
    start = _candidate(lane, "")
    page = _page(services, start.pk, after or start.sk)
    rows = [row for row in page if row["sk"].startswith(CANDIDATE)]
    unused = [Key.of(row) for row in rows if row["since"] + GRACE < services.clock.now()]
    list(
        services.pool.map(
            services.store.bodies.erase, (k.sk.removeprefix(CANDIDATE) for k in unused)
        )
    )
    services.store.table.write_many(map(Write, unused))
    return rows[-1]["sk"] if rows else ""


def _folders(services: Services, lane: str) -> dict[str, list[str]]:
    """The folders of a lane's objects, and the partitions that point into each. Others are left."""
    return {name: some for name, some in services.store.partitions(lane).items() if name != "work"}


def _page(services: Services, partition: str, after: str) -> list[Row]:
    rows = services.store.table.query(partition, first=after, page=PAGE + 1)
    return list(islice((row for row in rows if row["sk"] != after), PAGE))


def _candidate(lane: str, name: str) -> Key:
    """Among the lane's results, so that it is erased with the seller."""
    return Key(results.partitions(lane)[0], CANDIDATE + name)


def _prefix(lane: str) -> str:
    return f"{schema.SELLERS_PREFIX}{lane}/"
