"""Searching the inbox, newest first, with a bound on how many notifications are examined."""

from collections.abc import Iterator
from datetime import datetime
from itertools import filterfalse, islice
from typing import Literal, TypedDict

from spapi_inbox.admin.filters import AnyOf, matches, several
from spapi_inbox.admin.triage.positions import cursor_at, position_of
from spapi_inbox.admin.triage.subjects import Subjects, trimmed
from spapi_inbox.admin.triage.trace import NotificationSummary, Progress, trace
from spapi_inbox.notifications.types import ALIASES
from spapi_inbox.runtime.batching import chunks
from spapi_inbox.runtime.clock import Clock, parse_bound
from spapi_inbox.runtime.errors import BadInput
from spapi_inbox.store import Key, holds, inbox, timeline
from spapi_inbox.store.stores import Store
from spapi_inbox.store.timeline import Listed

BATCH = 100  # rows fetched at a time
MAX_PAGE = 1000  # index entries fetched at a time from each shard
MAX_EXAMINED = 10_000

# "auto" is MAX_EXAMINED, or no bound in a search for a SKU or an order.
Look = int | Literal["auto"] | None


class NotificationFilters(TypedDict, total=False):
    """A notification must match each one given, by any of its values. None filters nothing."""

    # The index answers these, so a row that fails them is never fetched.
    type: AnyOf
    seller_id: AnyOf
    since: datetime | str | None  # text is ISO 8601, or an age such as 2h
    until: datetime | str | None
    sku: AnyOf
    order_id: AnyOf

    text: AnyOf  # anywhere in the notification's JSON, in any case
    state: AnyOf


class Search:
    """Iterate it once for the matches. Its attributes then say how far it went.

    A search by SKU, order or text, or for the state `held`, covers the holds too.
    """

    def __init__(
        self,
        store: Store,
        clock: Clock,
        filters: NotificationFilters,
        *,
        limit: int | None,
        look: Look,
        after: str | None = None,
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
        self._after = position_of(after, "notifications", (*inbox.LISTS, *holds.LISTS))
        self._subjects = Subjects(filters.get("sku"), filters.get("order_id"), filters.get("text"))
        self._sellers = trimmed("seller_id", filters.get("seller_id"))
        types = trimmed("type", filters.get("type"))
        self._types = types and [ALIASES.get(name.upper(), name).upper() for name in types]
        self._states = filters.get("state")
        if unknown := set(several(self._states)) - set(Progress):
            raise BadInput(f"{min(unknown)!r} is not a state. Use one of: {', '.join(Progress)}.")
        if look == "auto":
            look = None if self._subjects.indexed else MAX_EXAMINED
        for name, bound in (("limit", limit), ("look", look)):
            if bound is not None and bound < 1:
                raise BadInput(f"{name} must be at least 1.")
        given = {name for name, value in filters.items() if value is not None}
        self._all_match = given <= {"since", "until"}
        self._limit = limit
        self._look = look
        self.found = 0
        self.looked = 0
        self.back_to: str | None = None  # the time of the oldest that it examined
        self.next: str | None = None  # the `after` that continues it; None if nothing is left
        self.resume_at: str | None = None  # the time of the newest that it did not examine

    def __iter__(self) -> Iterator[NotificationSummary]:
        # Fetch one entry more than is needed, to learn whether any are left.
        page = min(((self._all_match and self._limit) or self._look or MAX_PAGE) + 1, MAX_PAGE)
        index = islice(self._index(page), self._look and self._look + 1)
        last = None
        for batch in chunks(index, min(page, BATCH)):
            found = self._matches([each.key for each in batch if self._may_match(each)])
            for listed in batch:
                if last and (self.found == self._limit or self.looked == self._look):
                    self.next = cursor_at(last.position, "notifications")
                    self.resume_at = listed.received
                    return
                last = listed
                self.looked += 1
                self.back_to = listed.received
                if match := found.get(listed.key):
                    self.found += 1
                    yield match

    def _index(self, page: int) -> Iterator[Listed]:
        states, span = set(several(self._states)), (self._since, self._until, page, self._after)
        walks = []
        if states != {Progress.HELD}:
            walks.append(self._store.inbox.summaries(*span))
        if Progress.HELD in states or (self._subjects.given and self._states is None):
            walks.append(self._store.holds.summaries(*span))
        return timeline.merge(walks, newest_first=True)

    def _may_match(self, listed: Listed) -> bool:
        return (
            matches(self._types, listed.type.upper())
            and matches(self._sellers, listed.seller_id)
            and self._subjects.may_match(listed)
        )

    def _matches(self, keys: list[Key]) -> dict[Key, NotificationSummary]:
        store, match = self._store, self._subjects.match
        entries = (
            entry
            for entry in store.inbox.entries(filterfalse(holds.is_hold, keys))
            if match(entry.notification, (key.name for key in entry.work))
        )
        found = list(map(NotificationSummary.of, trace(store.work, entries, self._clock.now())))
        for key, held in store.holds.get_many(filter(holds.is_hold, keys)).items():
            if match(held.notification):
                found.append(NotificationSummary.of_hold(key, held))
        return {each.key: each for each in found if matches(self._states, each.state)}


def _bound(time: datetime | str | None, now: float) -> float | None:
    if time is None:
        return None
    if (moment := parse_bound(str(time).strip(), now)) is None:
        raise BadInput(f"{time!r} is not a time such as 2027-01-31T09:00 or 2h.")
    return moment
