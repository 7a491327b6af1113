"""A record: our copy of one thing at Amazon."""

from dataclasses import dataclass, replace
from enum import StrEnum
from typing import Any, Self, TypeVar

from spapi_inbox.domain.quota import Quota
from spapi_inbox.domain.search import MAX_SEARCH_BYTES, search_text
from spapi_inbox.domain.work import Work, WorkKey, WorkType

Item = dict[str, Any]  # Amazon's document, as it came


class State(StrEnum):
    PRESENT = "present"
    MISSING = "missing"
    DELETED = "deleted"


@dataclass(frozen=True)
class Record:
    key: WorkKey
    state: State
    revision: int
    digest: str
    changed_at: float
    item: Item  # the last good copy, whatever the state
    saved_at: float | None = None  # of `item`, if the row says; `changed_at` moves with the state
    problem_since: float | None = None  # when what is wrong with `item` began, if we saw it begin
    placed_in: str | None = None  # its marketplace, if its key has none

    @property
    def marketplace_id(self) -> str:
        return self.placed_in or self.key.marketplace_id

    @property
    def as_of(self) -> float:
        """When Amazon showed `item`."""
        return self.saved_at or self.changed_at


@dataclass(frozen=True)
class RecordWork(Work):
    """A record's work row. It knows enough of the record to tell whether a read changes it."""

    state: State | None = None  # None until Amazon has shown the record once
    digest: str | None = None
    search_text: str | None = None  # without it, a search must fetch the record
    placed_in: str | None = None  # the record's marketplace, if its key has none
    removed: bool = False  # it has no record. The row stays a while, so that revisions go on

    @property
    def marketplace_id(self) -> str:
        return self.placed_in or self.key.marketplace_id

    @property
    def expires(self) -> bool:
        return self.removed

    def found_by(self, *fields: str | None) -> Self:
        """Let searches match these fields without fetching the record, if they fit in the row."""
        text = search_text(*fields)
        fits = len(text.encode()) <= MAX_SEARCH_BYTES
        return replace(self, search_text=text if fits else None)


R = TypeVar("R", bound=RecordWork)


class RecordType(WorkType[R]):
    """The type of work that reads records. Its name also names their rows in the table."""

    is_record = True

    def __init__(
        self,
        name: str,
        row: type[R],
        quota: Quota,
        prefix: str | None = None,
        *,
        per_marketplace: bool = True,
    ) -> None:
        super().__init__(name, row, quota, per_marketplace=per_marketplace)
        self.prefix = f"{name}-" if prefix is None else prefix  # of its history and its lists

    def key(self, lane: str, marketplace_id: str, name: str) -> WorkKey:
        """The key of a record that is in this marketplace."""
        return WorkKey(lane, self, marketplace_id if self.per_marketplace else "", name)
