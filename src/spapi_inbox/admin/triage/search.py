"""Searching the inbox, newest first, with a bound on how many notifications are examined."""

from collections.abc import Iterator
from datetime import datetime
from itertools import islice
from typing import TypedDict

from spapi_inbox.admin.filters import AnyOf, matches, several
from spapi_inbox.admin.triage.trace import NotificationSummary, Trace, trace
from spapi_inbox.notifications.types import ALIASES
from spapi_inbox.runtime import exact_json
from spapi_inbox.runtime.batching import chunks
from spapi_inbox.runtime.clock import Clock, parse_bound
from spapi_inbox.runtime.errors import BadInput
from spapi_inbox.store import Key
from spapi_inbox.store.inbox import Entry, EntrySummary
from spapi_inbox.store.stores import Store

BATCH = 100  # rows fetched at a time
MAX_PAGE = 1000  # index entries fetched at a time from each shard


class NotificationFilters(TypedDict, total=False):
    """A notification must match each one given, by any of its values. None filters nothing."""

    # The index answers these, so a row that fails them is never fetched.
    type: AnyOf
    seller_id: AnyOf
    since: datetime | str | None  # text is ISO 8601, or an age such as 2h
    until: datetime | str | None

    sku: AnyOf
    text: AnyOf  # anywhere in the notification's JSON, in any case
    state: AnyOf


class Search:
    """Iterate it once for the matches. Its attributes then say how far it went."""

    def __init__(
        self,
        store: Store,
        clock: Clock,
        filters: NotificationFilters,
        *,
        limit: int | None,
        look: int | None,
    ) -> None:
        if unknown := filters.keys() - NotificationFilters.__optional_keys__:
            raise TypeError(f"Unknown filter: {', '.join(sorted(unknown))}")
        now = clock.now()
        self._since = _bound(filters.get("since"), now)
        self._until = _bound(filters.get("until"), now)
        if self._since and self._until and self._since > self._until:
            raise BadInput("The search starts after it ends. Swap the two times.")
        self._store = store
        self._clock = clock
        self._filters = filters
        self._limit = limit
        self._look = look
        self.found = 0
        self.looked = 0
        self.back_to: str | None = None  # the time of the oldest that it examined
        self.resume_at: str | None = None  # the `until` that continues it; None if nothing is left

    def __iter__(self) -> Iterator[NotificationSummary]:
        given = {name for name, value in self._filters.items() if value is not None}
        all_match = given <= {"since", "until"}
        # Fetch one entry more than is needed, to learn whether any are left.
        page = min(((all_match and self._limit) or self._look or MAX_PAGE) + 1, MAX_PAGE)
        index = self._store.inbox.summaries(self._since, self._until, page)
        for batch in chunks(islice(index, self._look and self._look + 1), min(page, BATCH)):
            found = self._matches(batch)
            for indexed in batch:
                if self.found == self._limit or self.looked == self._look:
                    self.resume_at = indexed.received
                    return
                self.looked += 1
                self.back_to = indexed.received
                if match := found.get(indexed.key):
                    self.found += 1
                    yield NotificationSummary.of(match)

    def _matches(self, batch: list[EntrySummary]) -> dict[Key, Trace]:
        entries = self._store.inbox.entries(each.key for each in batch if self._may_match(each))
        traces = trace(self._store.work, filter(self._entry_matches, entries), self._clock.now())
        state = self._filters.get("state")
        return {each.entry.key: each for each in traces if matches(state, each.state)}

    def _may_match(self, indexed: EntrySummary) -> bool:
        types = self._filters.get("type")
        names = [ALIASES.get(name.upper(), name).upper() for name in several(types)]
        is_type = types is None or indexed.type.upper() in names
        return is_type and matches(self._filters.get("seller_id"), indexed.seller_id)

    def _entry_matches(self, entry: Entry) -> bool:
        notification = entry.notification
        sku, text = self._filters.get("sku"), self._filters.get("text")
        skus = (*notification.skus, *(key.name for key in entry.work))
        return matches(sku, *skus) and _contains(notification.text, text)


def _contains(json: str, texts: AnyOf) -> bool:
    """Try each text as typed, which finds `"quantity":0`, and JSON-escaped, which finds `12"`."""
    if texts is None:
        return True
    json = json.casefold()
    forms = (form for text in several(texts) for form in (text, exact_json.dumps(text)[1:-1]))
    return any(form.casefold() in json for form in forms)


def _bound(time: datetime | str | None, now: float) -> float | None:
    if time is None:
        return None
    if (moment := parse_bound(str(time), now)) is None:
        raise BadInput(f"{time!r} is not a time such as 2027-01-31T09:00 or 2h.")
    return moment
