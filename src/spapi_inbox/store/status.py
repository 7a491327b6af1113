"""What the functions leave for `health`: each minute's survey, and how far each has read."""

import json
from dataclasses import asdict, dataclass, field, fields
from typing import NamedTuple

from spapi_inbox.runtime.clock import DAY, MINUTE, iso
from spapi_inbox.store import schema
from spapi_inbox.store.table import Key, Row, Table, Write

PARTITION = "surveys"
RETENTION = 2 * DAY


@dataclass(frozen=True)
class Survey:
    """Figures that need a read of every lane, or the previous survey. Also the heartbeat."""

    at: float
    received: int = 0  # notifications accepted since the last survey
    dirty: int = 0  # records that are marked and wait for their turn
    dirty_retrying: int = 0  # those that wait for a retry instead
    oldest_dirty_age: float = 0
    sweep_age: float = 0  # since the stalest marketplace finished a full sweep
    swept_at: float | None = None  # when any sweep last took a step
    unpublished: int = 0
    scope: int = 0  # a digest of the sellers and marketplaces that were surveyed

    # A few of the lanes in each kind of trouble, each with what is wrong.
    slow_lanes: dict[str, str] = field(default_factory=dict)
    late_sweeps: dict[str, str] = field(default_factory=dict)
    deletion_waves: dict[str, str] = field(default_factory=dict)
    imports: dict[str, str] = field(default_factory=dict)
    unsubscribed: dict[str, str] = field(default_factory=dict)

    canary_waiting_since: float | None = None  # of the oldest survey that is not acknowledged
    events_lost_at: float | None = None  # when the stream last dropped records unread
    queue_stuck_since: float | None = None
    # When sweeps first and last found a missed change, since the last notification about a listing.
    first_missed_at: float | None = None
    last_missed_at: float | None = None
    # The day's counts as they stood, for the next survey to subtract.
    accepted_today: int = 0
    about_listings_today: int = 0


class Surveys:
    def __init__(self, table: Table) -> None:
        self._table = table

    def put(self, survey: Survey) -> None:
        """The row is also the publisher's canary."""
        figures = {name: value for name, value in asdict(survey).items() if value}
        row = {
            "figures": json.dumps(figures, separators=(",", ":")),
            schema.ANNOUNCE: schema.CANARY,
            schema.EXPIRES: int(survey.at + RETENTION),
        }
        self._table.write(Write(Key(PARTITION, iso(survey.at)), row))

    def latest(self) -> Survey | None:
        return next(map(decode_survey, self._table.query(PARTITION, descending=True, page=1)), None)

    def since(self, moment: float) -> list[Survey]:
        return list(map(decode_survey, self._table.query(PARTITION, first=iso(moment))))


class LastRead:
    """When a notified record was last read. It is written at most once a minute."""

    KEY = Key("last-read")

    def __init__(self, table: Table) -> None:
        self._table = table
        self._noted_at = 0.0

    def note(self, now: float) -> None:
        if now - self._noted_at >= MINUTE:
            self._noted_at = now
            self._table.write(Write(self.KEY, {"at": round(now, 3)}))

    def get(self) -> float | None:
        row = self._table.get(self.KEY)
        return row["at"] if row else None


class PublisherProgress(NamedTuple):
    """Each is 0 if it has never happened."""

    acknowledged: float  # the time of the last canary that the publisher handled
    lagged_at: float  # when it was last handed records that had waited too long

    def canary_wait(self, latest: Survey | None) -> float:
        """How long a canary had been waiting for the publisher at the latest survey."""
        if not (latest and latest.canary_waiting_since):
            return 0
        return max(latest.at - max(latest.canary_waiting_since, self.acknowledged), 0)


class PublisherStatus:
    """How far the publisher has read the table's stream."""

    ACKNOWLEDGED = Key("last-read", "canary")
    LAGGED = Key("last-read", "lagging-shard")

    def __init__(self, table: Table) -> None:
        self._table = table

    def acknowledge(self, canary: Row) -> None:
        self._put(self.ACKNOWLEDGED, decode_survey(canary).at)

    def note_lag(self, now: float) -> None:
        self._put(self.LAGGED, now)

    def get(self) -> PublisherProgress:
        keys = (self.ACKNOWLEDGED, self.LAGGED)
        rows = self._table.get_many(keys)
        return PublisherProgress(*(rows[key]["at"] if key in rows else 0 for key in keys))

    def _put(self, key: Key, at: float) -> None:
        self._table.write_many([Write(key, {"at": at})])


def decode_survey(row: Row) -> Survey:
    """A command may be older than the deployment, so figures that it doesn't know are left out."""
    figures = json.loads(row["figures"])
    return Survey(**{f.name: figures[f.name] for f in fields(Survey) if f.name in figures})
