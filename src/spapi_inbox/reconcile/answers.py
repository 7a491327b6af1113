"""What each answer from Amazon does to a listing's work row and its document."""

from dataclasses import replace
from typing import NamedTuple

from spapi_inbox import claims, listing
from spapi_inbox.amazon.errors import CallFailed
from spapi_inbox.deletion import SECOND_404_AFTER, MissingCheck, next_search_at
from spapi_inbox.doubt import Doubt, confirmed, doubt_about, doubt_about_search_hit
from spapi_inbox.listing import Document, Item
from spapi_inbox.rechecks import next_recheck
from spapi_inbox.reconcile.context import LaneContext
from spapi_inbox.store.table import Write
from spapi_inbox.work import Kind, State, Work


class Completion(NamedTuple):
    ticket: Work
    outcome: Work
    result: str  # for the log
    also: tuple[Write, ...] = ()


def read_singly(ticket: Work) -> Completion:
    return Completion(ticket, ticket.alone(), "to be read alone")


class Answers:
    """The answers to one request: a search or, if `single`, a read of one listing."""

    def __init__(self, context: LaneContext, sent_at: float, *, single: bool) -> None:
        self._context = context
        self._services = context.services
        self._view = context.services.view
        self._sent_at = sent_at
        self._single = single
        self._check: MissingCheck | None = None  # the marketplace's, fetched when first needed

    def found(self, answers: list[tuple[Work, Item]]) -> list[Completion]:
        """Only a copy that differs from its answer is fetched, to judge the answer by."""
        digests = {ticket.key: self._view.digest(item) for ticket, item in answers}
        copies = self._services.listings.documents(
            ticket.key
            for ticket, _ in answers
            if ticket.state is State.DELETED or ticket.digest not in (None, digests[ticket.key])
        )
        return [self._found(t, item, digests[t.key], copies.get(t.key)) for t, item in answers]

    def search_miss(self, ticket: Work) -> Completion:
        """Search omits some listings, so a single read confirms a miss that would be news."""
        if ticket.state is State.MISSING and not (ticket.dirty or self._may_delete(ticket)):
            return self._still_missing(ticket)
        if ticket.named or ticket.state in (State.PRESENT, State.MISSING):
            return read_singly(ticket)
        return self._absent(ticket)

    def not_found(self, ticket: Work) -> Completion:
        if ticket.state in (None, State.DELETED):
            return self._absent(ticket)
        if not self._may_delete(ticket):
            return self._still_missing(ticket)
        now = self._context.now()
        outcome = ticket.read(now, state=State.DELETED, missing_since=None, changed_at=now)
        outcome = self._with_recheck(outcome, None, changed=True)
        return Completion(ticket, outcome, "deleted", (self._services.listings.put_state(outcome),))

    def failed(self, ticket: Work, failure: CallFailed) -> Completion:
        """A SKU that Amazon has never shown and calls invalid would stay failed for ever.

        So an operator who has seen the alarm can let it go with a refresh. No copy is at stake.
        """
        now = self._context.now()
        if ticket.failed and ticket.restart and ticket.state is None and failure.status == 400:
            return Completion(ticket, _without_marks(ticket.read(now)), "invalid")
        outcome = replace(ticket.fail(now, str(failure)), restart=False)
        return Completion(ticket, outcome, "retrying")

    def _found(self, ticket: Work, item: Item, digest: str, copy: Document | None) -> Completion:
        now = self._context.now()
        doubt = None
        if copy or ticket.state is None:
            doubt = doubt_about(item, copy, self._view.datasets, now)
        if not self._single:
            doubt = doubt or doubt_about_search_hit(ticket)
        if doubt and not (self._single and confirmed(ticket, doubt, digest, self._sent_at)):
            return Completion(ticket, self._doubted(ticket, doubt, digest), f"in doubt: {doubt}")

        outcome = ticket.read(
            now,
            state=State.PRESENT,
            missing_since=None,
            digest=digest,
            notifiable_digest=listing.notifiable_digest(item),
            asin=listing.asin(item),
            suppressed=listing.suppressed(item, now),
            severities=",".join(listing.severities(item)) or None,
        )
        # An exemption can end, and a suppression begin, with no change in the document.
        same = (digest, outcome.suppressed) == (ticket.digest, ticket.suppressed)
        if same and ticket.state is State.PRESENT:
            return Completion(ticket, self._with_recheck(outcome, item), "unchanged")
        imported = ticket.importing and ticket.state is None and ticket.notified_at is None
        outcome = self._with_recheck(replace(outcome, changed_at=now), item, changed=not imported)
        document = self._services.listings.put(outcome, item, announce=not imported)
        return Completion(ticket, outcome, "saved", (document,))

    def _doubted(self, ticket: Work, doubt: Doubt, digest: str) -> Work:
        """The copy stays. A single read follows a search at once, and else when it can confirm."""
        now = self._context.now()
        another = doubt.wait and digest != ticket.doubted_digest  # a worse answer must itself last
        since = now if another else ticket.doubted_at or now
        outcome = replace(ticket, doubted_at=since, doubted_digest=digest)
        if not self._single:
            return outcome.alone()
        # Single reads that keep disagreeing make the key hot, which slows them and ends the doubt.
        disagrees = ticket.doubted_digest not in (None, digest)
        outcome = outcome.paced(now, ticket.rapid_reads + disagrees)
        return outcome.again(since + doubt.wait) if now < since + doubt.wait else outcome.alone()

    def _absent(self, ticket: Work) -> Completion:
        outcome = self._with_recheck(ticket.read(self._context.now()), None)
        return Completion(ticket, outcome, "absent")

    def _still_missing(self, ticket: Work) -> Completion:
        now = self._context.now()
        since = ticket.missing_since or now
        outcome = ticket.read(now, state=State.MISSING, missing_since=since, named=True)
        outcome = outcome.again(next_search_at(since, now))
        first = ticket.state is not State.MISSING
        writes = (self._services.listings.put_state(outcome),) if first else ()
        return Completion(ticket, outcome, "missing", writes)

    def _may_delete(self, ticket: Work) -> bool:
        since = ticket.missing_since
        if since is None or self._sent_at < since + SECOND_404_AFTER:
            return False
        if since <= self._context.lane.deletions_confirmed_at:
            return True
        if self._check is None:
            key = ticket.key._replace(kind=Kind.MISSING, name="")
            self._check = MissingCheck.of(self._services.work.tickets([key]).get(key))
        return self._check.allows_deletion(self._sent_at)

    def _with_recheck(self, outcome: Work, item: Item | None, *, changed: bool = False) -> Work:
        at = next_recheck(
            self._services.settings.recheck_after_seconds,
            outcome.notified_at,
            self._sent_at,
            changed=changed,
            contradicted=claims.contradicted(outcome, item, self._view.datasets),
        )
        outcome = _without_marks(outcome) if at is None else outcome.again(at)
        if item and (end := listing.exemption_ends_at(item, self._context.now())):
            return outcome.again(min(end + 1, at or end + 1))
        return outcome


def _without_marks(work: Work) -> Work:
    """No read is to come, so what the marks left for the reads can go."""
    return replace(work, notified_at=None, named=False, importing=False, claims=())
