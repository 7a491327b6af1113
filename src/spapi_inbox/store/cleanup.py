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
from concurrent.futures import Executor
from dataclasses import asdict, dataclass, fields, replace
from functools import partial
from itertools import islice

from spapi_inbox.runtime.clock import DAY, Clock
from spapi_inbox.store import results, schema
from spapi_inbox.store.bodies import Bodies
from spapi_inbox.store.lanes import Lanes
from spapi_inbox.store.table import ABSENT, Key, Row, Table, Write
from spapi_inbox.store.unpublished import Unpublished

EVERY = 7 * DAY
GRACE = 36 * DAY  # old rows live on in the stream for a day, and in the table's backups for 35
SECONDS_PER_RUN = 3
PAGE = 100
CANDIDATE = "unused#"
PROGRESS_KEY = Key("cleanup")

# Handles a lane's page after a key. Returns its last key, or "" when the stage is finished.
Stage = Callable[[str, str], str]


@dataclass(frozen=True)
class CleanupProgress:
    not_before: float = 0
    lanes_done: int = 0
    stage: int = 0
    after: str = ""
    lane: str = ""  # the one that `stage` and `after` belong to


@dataclass(frozen=True)
class Cleanup:
    table: Table
    bodies: Bodies
    lanes: Lanes
    unpublished: Unpublished
    partitions: Callable[[str], dict[str, list[str]]]  # `Store.partitions`
    clock: Clock
    pool: Executor

    def run(self) -> None:
        now = self.clock.now
        row = self.table.get(PROGRESS_KEY) or {}
        progress = CleanupProgress(
            **{f.name: row[f.name] for f in fields(CleanupProgress) if f.name in row}
        )
        if now() < progress.not_before:
            return
        stop_at = now() + SECONDS_PER_RUN
        lanes = [lane.id for lane in self.lanes.all()]
        while progress.lanes_done < len(lanes) and now() < stop_at:
            progress = self._advance(lanes[progress.lanes_done], progress)
        if progress.lanes_done >= len(lanes):
            progress = CleanupProgress(not_before=now() + EVERY)
        self.table.write(Write(PROGRESS_KEY, asdict(progress)))

    def _advance(self, lane: str, progress: CleanupProgress) -> CleanupProgress:
        next_lane = CleanupProgress(lanes_done=progress.lanes_done + 1)
        if progress.lane != lane:  # the next lane, or newly added sellers have shifted the list
            if not self.bodies.names(_prefix(lane), after="", most=1):
                return next_lane
            return CleanupProgress(lanes_done=progress.lanes_done, lane=lane)
        partitions = [each for some in self._folders(lane).values() for each in some]
        stages: list[Stage] = [
            self._add_candidates,
            *(partial(self._keep_referenced, each) for each in partitions),
            self._delete_unused,
        ]
        after = stages[progress.stage](lane, progress.after)
        stage = progress.stage if after else progress.stage + 1
        return replace(progress, stage=stage, after=after) if stage < len(stages) else next_lane

    def _add_candidates(self, lane: str, after: str) -> str:
        names = self.bodies.names(_prefix(lane), after=after, most=PAGE)
        row = {"since": round(self.clock.now())}
        folders = self._folders(lane)
        known = [name for name in names if name.split("/")[-2] in folders]
        writes = [Write(_candidate(lane, name), row, condition=ABSENT) for name in known]
        list(self.pool.map(self.table.write, writes))
        return names[-1] if names else ""

    def _keep_referenced(self, partition: str, lane: str, after: str) -> str:
        rows = self._page(partition, after)
        in_use = {row["body_object"] for row in rows if "body_object" in row}
        self.table.write_many(Write(_candidate(lane, name)) for name in in_use)
        return rows[-1]["sk"] if rows else ""

    def _delete_unused(self, lane: str, after: str) -> str:
        if next(self.unpublished.names(), None):
            return ""  # a batch that waits to be published may need any old body
        start = _candidate(lane, "")
        page = self._page(start.pk, after or start.sk)
        rows = [row for row in page if row["sk"].startswith(CANDIDATE)]
        unused = [Key.of(row) for row in rows if row["since"] + GRACE < self.clock.now()]
        list(self.pool.map(self.bodies.erase, (k.sk.removeprefix(CANDIDATE) for k in unused)))
        self.table.write_many(map(Write, unused))
        return rows[-1]["sk"] if rows else ""

    def _folders(self, lane: str) -> dict[str, list[str]]:
        """The folders to clean, and the partitions whose rows point into each."""
        return {name: some for name, some in self.partitions(lane).items() if name != "work"}

    def _page(self, partition: str, after: str) -> list[Row]:
        rows = self.table.query(partition, first=after, page=PAGE + 1)
        return list(islice((row for row in rows if row["sk"] != after), PAGE))


def _candidate(lane: str, name: str) -> Key:
    """Among the lane's results, so that it is erased with the seller."""
    return Key(results.partitions(lane)[0], CANDIDATE + name)


def _prefix(lane: str) -> str:
    return f"{schema.SELLERS_PREFIX}{lane}/"
