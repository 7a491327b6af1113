"""The removals that are not finished. Each has a row, which is its checkpoint and its lease."""

import json
from dataclasses import asdict, dataclass, field, fields

from spapi_inbox.domain.lane import Lane, lanes_prefix
from spapi_inbox.domain.marketplaces import MARKETPLACES
from spapi_inbox.runtime.clock import MINUTE, iso
from spapi_inbox.store.table import Key, Row, Table, Write

PARTITION = "removals"
STUCK_AFTER = 20 * MINUTE  # with no progress. A crashed run is resumed well before this.
# The second clause lets a write succeed again when the SDK repeats it after a lost reply.
UNCHANGED = "#version = :version OR #version = :new_version"


@dataclass(frozen=True)
class PendingRemoval:
    seller_id: str
    marketplace_ids: str  # sorted and comma-separated; empty for the whole seller
    requested_at: float
    progressed_at: float
    version: str = ""  # new with each write, so that a run notices when another has taken over
    stopped_at: float = 0  # when its lanes were stopped
    leased_until: float = 0  # no background run takes it before then
    pass_number: int = 0
    found_more: bool = False  # this pass has erased something, so another must follow
    positions: dict[str, str] = field(default_factory=dict)  # how far each scan of this pass is
    erased: bool = False  # a pass has found nothing, and only subscriptions may be left
    error: str | None = None  # why the last run failed

    @property
    def marketplaces(self) -> list[str] | None:
        return self.marketplace_ids.split(",") if self.marketplace_ids else None

    @property
    def countries(self) -> str:
        return ",".join(MARKETPLACES[id].country for id in self.marketplaces or ())

    @property
    def command(self) -> str:
        """The command that finishes it."""
        only = f" --marketplaces {self.countries}" if self.marketplaces else ""
        return f"sellers remove {self.seller_id}{only}"

    def concerns(self, lane: Lane) -> bool:
        regions = {MARKETPLACES[id].region for id in self.marketplaces or ()}
        return lane.seller_id == self.seller_id and (not regions or lane.region in regions)

    def is_undone_by(self, lane: Lane) -> bool:
        """Whether this registered lane has something of what is being removed."""
        return self.marketplaces is None or bool({*self.marketplaces} & {*lane.marketplace_ids})

    def is_stuck(self, now: float) -> bool:
        return self.error is not None or now - self.progressed_at > STUCK_AFTER

    def describe(self, now: float) -> str:
        subject = f"{self.seller_id} in {self.countries}" if self.marketplaces else self.seller_id
        text = f"The removal of {subject}, begun {iso(self.requested_at)[:16]}Z,"
        if self.error:
            return f"{text} failed: {self.error}"
        return f"{text} {'has stopped short' if self.is_stuck(now) else 'is still erasing'}."


class Removals:
    def __init__(self, table: Table) -> None:
        self._table = table

    def all(self, seller_id: str | None = None) -> list[PendingRemoval]:
        return list(map(_removal, self._table.query(PARTITION, prefix=lanes_prefix(seller_id))))

    def put(self, removal: PendingRemoval, *, replacing: PendingRemoval | None = None) -> bool:
        """False if the row is no longer the one that it is `replacing`."""
        row = asdict(removal) | {"positions": json.dumps(removal.positions)}
        if replacing is None:
            return not self._table.write(Write(_key(removal), row))
        known = {"version": replacing.version, "new_version": removal.version}
        return not self._table.write(Write(_key(removal), row, None, UNCHANGED, known))

    def delete(self, removal: PendingRemoval) -> None:
        """Unless another run has taken it over."""
        known = {"version": removal.version, "new_version": removal.version}
        self._table.write(Write(_key(removal), None, None, UNCHANGED, known))


def _key(removal: PendingRemoval) -> Key:
    return Key(PARTITION, lanes_prefix(removal.seller_id) + removal.marketplace_ids)


def _removal(row: Row) -> PendingRemoval:
    values = {each.name: row[each.name] for each in fields(PendingRemoval) if each.name in row}
    return PendingRemoval(**values | {"positions": json.loads(row["positions"])})
