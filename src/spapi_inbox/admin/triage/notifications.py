"""Finding recorded notifications, and acting on them again."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import Literal, Unpack

from spapi_inbox.admin.api_record import ApiRecord
from spapi_inbox.admin.filters import AnyOf, several
from spapi_inbox.admin.paging import Page, check_limit
from spapi_inbox.admin.triage.search import MAX_EXAMINED, Look, NotificationFilters, Search
from spapi_inbox.admin.triage.trace import NotificationDetail, NotificationSummary, trace
from spapi_inbox.domain.work import Cause, Mark
from spapi_inbox.ingest.routing import Router
from spapi_inbox.kinds.listings.work import FEED
from spapi_inbox.reconcile.turns import Turns
from spapi_inbox.runtime.batching import chunks
from spapi_inbox.runtime.clock import Clock
from spapi_inbox.runtime.errors import NotFound
from spapi_inbox.store.inbox import Entry
from spapi_inbox.store.stores import Store
from spapi_inbox.store.work import mark

MAX_MATCHES = 100


@dataclass(frozen=True)
class Reprocessed(ApiRecord):
    notification_id: str
    outcome: Literal["marked", "published", "ignored", "skipped"]  # ignored: nothing to read
    reason: str | None = None  # why it was skipped


class Notifications:
    def __init__(
        self,
        store: Store,
        turns: Turns,
        clock: Clock,
        new_router: Callable[[], Router],
        retention_days: int,
    ) -> None:
        self._store = store
        self._turns = turns
        self._clock = clock
        self._new_router = new_router  # a router caches lanes, so each action gets a new one
        self._retention_days = retention_days

    def search(
        self,
        *,
        limit: int | None = MAX_MATCHES,
        look: Look = "auto",
        after: str | None = None,
        **filters: Unpack[NotificationFilters],
    ) -> Search:
        """Newest first, until `limit` have matched or `look` were examined. None is no bound."""
        return Search(self._store, self._clock, filters, limit=limit, look=look, after=after)

    def page(
        self,
        *,
        after: str | None = None,
        limit: int = MAX_MATCHES,
        look: int = MAX_EXAMINED,
        **filters: Unpack[NotificationFilters],
    ) -> Page[NotificationSummary]:
        """One page of `search`, at a bounded cost. It can be short, or empty, and have a `next`."""
        check_limit(limit)
        search = self.search(limit=limit, look=look, after=after, **filters)
        return Page(tuple(search), search.next)

    def find(self, ids: AnyOf) -> list[NotificationDetail]:
        """Usually one for each id: an id is unique only within an application and subscription."""
        return [found for id in several(ids) for found in self._find(id.strip())]

    def reprocess(self, notifications: Iterable[NotificationSummary]) -> list[Reprocessed]:
        """Route them by today's rules: mark their work again, or publish noted ones again."""
        router = self._new_router()
        results = []
        for batch in chunks(notifications, 100):
            entries = self._store.inbox.entries(each.key for each in batch if not each.hold_id)
            results += [self._reprocess(router, entry) for entry in entries]
            results += [_still_held(each) for each in batch if each.hold_id]
        return results

    def _find(self, id: str) -> list[NotificationDetail]:
        if traces := trace(self._store.work, self._store.inbox.find(id), self._clock.now()):
            return list(map(NotificationDetail.of, traces))
        raise NotFound(
            f"There is no notification {id} in the inbox, which keeps {self._retention_days} days. "
            "If it was refused, it is in `spapi-inbox holds list` or `spapi-inbox dlq list`."
        )

    def _reprocess(self, router: Router, entry: Entry) -> Reprocessed:
        notification = entry.notification
        route = router.route(notification)
        if route.hold:
            return Reprocessed(notification.id, "skipped", f"It would be held. {route.hold.reason}")
        now = self._clock.now()
        refused = self._store.commit(
            self._store.inbox.touch(entry.key, [each.key for _, each in route.marks], now),
            *(mark(lane, _refetching_feed(each), now) for lane, each in route.marks),
        )
        if refused:
            return Reprocessed(notification.id, "skipped", "It has just left the inbox.")
        self._turns.wake_runnable(lane for lane, _ in route.marks)
        if notification.action == "note":
            return Reprocessed(notification.id, "published")
        return Reprocessed(notification.id, "marked" if route.marks else "ignored")


def _still_held(held: NotificationSummary) -> Reprocessed:
    reason = f"It is held. Use `spapi-inbox holds release {held.hold_id}`."
    return Reprocessed(held.notification_id, "skipped", reason)


def _refetching_feed(what: Mark) -> Mark:
    """A notification's mark reuses a feed's stored result. An operator's downloads it again."""
    return replace(what, cause=Cause.OPERATOR) if what.key.type is FEED else what
