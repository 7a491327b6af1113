"""What became of a recorded notification, and doing it again."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from enum import StrEnum
from typing import Any

from spapi_inbox.domain.lane import seller_of
from spapi_inbox.domain.work import Cause, Mark, Work
from spapi_inbox.ingest.routing import Router
from spapi_inbox.kinds.listings.work import FEED
from spapi_inbox.runtime.batching import chunks
from spapi_inbox.runtime.clock import iso, parse_time
from spapi_inbox.runtime.errors import Problem
from spapi_inbox.store.inbox import Entry
from spapi_inbox.store.table import Key
from spapi_inbox.store.work import mark
from spapi_inbox.store.work_rows import FAILED, RETRYING
from spapi_inbox.wiring.services import Services


class Progress(StrEnum):
    PENDING = "pending"  # a read that it asked for is still to come
    DONE = "done"
    FAILED = "failed"  # such a read has run out of attempts
    DISMISSED = "dismissed"  # an operator gave up on such a read
    NOTED = "noted"  # it asks for no read


@dataclass(frozen=True)
class Trace:
    """An inbox entry, with the work that it marked as that work stands now."""

    entry: Entry
    work: tuple[Work, ...]  # less what has expired or been erased since

    @property
    def state(self) -> Progress:
        if self.entry.notification.action == "note" or not self.entry.work:
            return Progress.NOTED
        states = set(map(self.state_of, self.work))
        worst_first = (Progress.FAILED, Progress.PENDING, Progress.DISMISSED)
        return next((state for state in worst_first if state in states), Progress.DONE)

    def state_of(self, work: Work) -> Progress:
        """A key that was read after this mark may be dirty again, from a later one."""
        marked_at = self.entry.reprocessed_at or self.entry.received_at
        if not work.dirty:
            dismissed = work.key.type is FEED and work.error
            return Progress.DISMISSED if dismissed else Progress.DONE
        if marked_at < min(work.read_at or 0, work.dirty_since or 0):
            return Progress.DONE
        return Progress.FAILED if work.failed else Progress.PENDING

    @property
    def delay(self) -> float | None:
        """Seconds from the event at Amazon to our record of it."""
        event_at = parse_time(self.entry.notification.event_time)
        return None if event_at is None else round(self.entry.received_at - event_at, 3)


@dataclass(frozen=True)
class Reprocessed:
    notification_id: str
    outcome: str  # marked, published, ignored (it names nothing to read) or skipped
    reason: str | None = None  # why it was skipped


def trace(services: Services, entries: Iterable[Entry]) -> list[Trace]:
    """Expired entries are left out."""
    now = services.clock.now()
    live = [entry for entry in entries if entry.expires_at > now]
    works = services.store.work.tickets(key for entry in live for key in entry.work)
    return [Trace(entry, tuple(works[k] for k in entry.work if k in works)) for entry in live]


def find(services: Services, notification_id: str) -> list[Trace]:
    """Usually one. An id is unique only within an application and a subscription."""
    if traces := trace(services, services.store.inbox.find(notification_id)):
        return traces
    raise Problem(
        f"There is no notification {notification_id} in the inbox, which keeps "
        f"{services.settings.inbox_retention_days} days. If it was refused, it is in "
        "`spapi-inbox holds list` or `spapi-inbox dlq list`."
    )


def reprocess(services: Services, keys: Iterable[Key]) -> Iterator[Reprocessed]:
    """Route entries by today's rules: mark their work again, or publish noted ones again."""
    router = Router(services)
    for chunk in chunks(keys, 100):
        for entry in services.store.inbox.entries(chunk):
            yield _reprocess(services, router, entry)


def _reprocess(services: Services, router: Router, entry: Entry) -> Reprocessed:
    notification = entry.notification
    route = router.route(notification)
    if route.hold:
        return Reprocessed(notification.id, "skipped", f"It would be held. {route.hold.reason}")
    now = services.clock.now()
    refused = services.store.table.write(
        services.store.inbox.touch(entry.key, [each.key for _, each in route.marks], now),
        *(mark(lane, _afresh(each), now) for lane, each in route.marks),
    )
    if refused:
        return Reprocessed(notification.id, "skipped", "It has just left the inbox.")
    for lane in sorted({lane.id for lane, _ in route.marks if lane.may_run(now)}):
        services.turns.wake(lane)
    if notification.action == "note":
        return Reprocessed(notification.id, "published")
    return Reprocessed(notification.id, "marked" if route.marks else "ignored")


def _afresh(what: Mark) -> Mark:
    """A repeated notification reuses a feed's stored result. An operator's mark fetches it anew."""
    return replace(what, cause=Cause.OPERATOR) if what.key.type is FEED else what


def failing_feeds(services: Services, seller_id: str | None) -> list[Work]:
    lists = (services.store.work.in_trouble(name, seller_id) for name in (FAILED, RETRYING))
    feeds = {work.key: work for works in lists for work in works if work.key.type is FEED}
    return [work for work in feeds.values() if work.failed or work.retrying]  # the index lags


def dismiss(services: Services, feed: Work) -> dict[str, Any]:
    """Stop trying to read a feed's result. Its error stays on record."""
    outcome = replace(feed.read(services.clock.now()), checkpoint=None, error=feed.error)
    done = services.store.work.complete(feed, outcome)
    return {
        "feed_id": feed.key.name,
        "seller_id": seller_of(feed.key.lane),
        "outcome": "dismissed" if done else "skipped",
        "reason": None if done else "It has just been read or marked again.",
    }


def describe(found: Trace) -> dict[str, Any]:
    entry, notification = found.entry, found.entry.notification
    return {
        "notification_id": notification.id,
        "type": notification.type,
        "payload_version": notification.payload_version,
        "state": found.state,
        "seller_id": entry.seller_id,
        "skus": notification.skus,
        "asins": notification.asins,
        "marketplace_ids": notification.marketplace_ids,
        "channel": notification.channel,
        "application_id": notification.application_id,
        "subscription_id": notification.subscription_id,
        "event_time": notification.event_time,
        "publish_time": notification.publish_time,
        "received_at": iso(entry.received_at),
        "delay_seconds": found.delay,
        "reprocessed_at": entry.reprocessed_at and iso(entry.reprocessed_at),
    }


def describe_work(found: Trace) -> list[dict[str, Any]]:
    return [
        {
            "kind": work.key.type,
            "seller_id": seller_of(work.key.lane),
            "marketplace_id": work.key.marketplace_id or None,
            "name": work.key.name,
            "state": found.state_of(work),
            "generation": work.generation,
            "applied_generation": work.applied_generation,
            "read_at": work.read_at and iso(work.read_at),
            "due_at": iso(work.due_at) if work.priority else None,
            "error": work.error,
        }
        for work in found.work
    ]
