"""Searching the inbox, newest first, with a bound on how far a search looks."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

from spapi_inbox.admin.filters import AnyOf, matches, several
from spapi_inbox.admin.triage.entries import Trace, trace
from spapi_inbox.notifications.types import ALIASES
from spapi_inbox.runtime import exact_json
from spapi_inbox.runtime.batching import chunks
from spapi_inbox.runtime.errors import Problem
from spapi_inbox.store import schema
from spapi_inbox.store.inbox import Entry
from spapi_inbox.store.table import Key, Row
from spapi_inbox.wiring.services import Services

BATCH = 100  # rows fetched at a time
MAX_PAGE = 1000  # index entries fetched at a time from each shard


@dataclass(frozen=True, kw_only=True)
class Filter:
    # The index answers these, so a row that fails them is never fetched.
    type: AnyOf = None
    seller_id: AnyOf = None
    since: float | None = None
    until: float | None = None

    sku: AnyOf = None
    text: AnyOf = None  # anywhere in the notification's JSON, in any case
    state: AnyOf = None

    def __post_init__(self) -> None:
        if self.since and self.until and self.since > self.until:
            raise Problem("The search starts after it ends. Swap the two times.")

    def admits_listed(self, listed: Row) -> bool:
        names = [ALIASES.get(name.upper(), name).upper() for name in several(self.type)]
        is_type = self.type is None or listed["type"].upper() in names
        return is_type and matches(self.seller_id, listed.get("seller_id"))

    def admits(self, entry: Entry) -> bool:
        notification = entry.notification
        skus = (*notification.skus, *(key.name for key in entry.work))
        return matches(self.sku, *skus) and self._found_in(notification.text)

    def _found_in(self, json: str) -> bool:
        """Both as typed, which finds `"quantity":0`, and as JSON writes it, which finds `12"`."""
        if self.text is None:
            return True
        json = json.casefold()
        forms = (
            form for text in several(self.text) for form in (text, exact_json.dumps(text)[1:-1])
        )
        return any(form.casefold() in json for form in forms)


class Search:
    """Iterate it once for the matches. Afterwards it knows how far it looked."""

    def __init__(
        self, services: Services, wanted: Filter, *, limit: int | None, look: int | None
    ) -> None:
        """It stops after `limit` matches, or after looking at `look` notifications."""
        self._services = services
        self._wanted = wanted
        self._limit = limit
        self._look = look
        self.found = 0
        self.looked = 0
        self.back_to: str | None = None  # the time of the oldest that it looked at
        self.resume_at: str | None = None  # the `until` that goes on; None if nothing is left

    def __iter__(self) -> Iterator[Trace]:
        wanted = self._wanted
        # One more than it needs tells whether any are left.
        takes_all = wanted == Filter(since=wanted.since, until=wanted.until)
        page = min(((takes_all and self._limit) or self._look or MAX_PAGE) + 1, MAX_PAGE)
        index = self._services.store.inbox.index(wanted.since, wanted.until, page)
        for batch in chunks(islice(index, self._look and self._look + 1), min(page, BATCH)):
            found = self._matches(batch)
            for listed in batch:
                if self.found == self._limit or self.looked == self._look:
                    self.resume_at = listed[schema.LIST_SORT_KEY]
                    return
                self.looked += 1
                self.back_to = listed[schema.LIST_SORT_KEY]
                if match := found.get(Key.of(listed)):
                    self.found += 1
                    yield match

    def _matches(self, batch: list[Row]) -> dict[Key, Trace]:
        wanted = self._wanted
        entries = self._services.store.inbox.entries(
            map(Key.of, filter(wanted.admits_listed, batch))
        )
        traces = trace(self._services, filter(wanted.admits, entries))
        return {each.entry.key: each for each in traces if matches(wanted.state, each.state)}
