"""What each answer from Amazon does to a listing's work row and its document."""

from dataclasses import replace

from spapi_inbox.domain.rechecks import next_recheck
from spapi_inbox.domain.record import Item, Record, State
from spapi_inbox.domain.work import Cause, Mark, Work, WorkKey
from spapi_inbox.kinds.listings import claims, listing
from spapi_inbox.kinds.listings.deletion import SECOND_404_AFTER, MissingCheck, next_search_at
from spapi_inbox.kinds.listings.doubt import Doubt, confirmed, doubt_about, doubt_about_search_hit
from spapi_inbox.kinds.listings.listing import View
from spapi_inbox.kinds.listings.work import MISSING, Group, ListingWork
from spapi_inbox.reconcile.context import LaneContext
from spapi_inbox.reconcile.kind import Completion
from spapi_inbox.reconcile.reads import to_fallback
from spapi_inbox.runtime.clock import MINUTE


class Answers:
    """The answers to one request: a search or, if `single`, a read of one listing."""

    def __init__(self, context: LaneContext, sent_at: float, *, single: bool) -> None:
        self._context = context
        self._view = View.of(context.settings)
        self._records = context.store.records
        self._sent_at = sent_at
        self._single = single
        self._checks: dict[WorkKey, Work] | None = None  # fetched when first needed

    def found(self, answers: list[tuple[ListingWork, Item]]) -> list[Completion]:
        """Only a copy that differs from its answer is fetched, to judge the answer by."""
        digests = {ticket.key: self._view.digest(item) for ticket, item in answers}
        copies = self._records.get(
            ticket.key
            for ticket, _ in answers
            if ticket.state is State.DELETED or ticket.digest not in (None, digests[ticket.key])
        )
        return [self._found(t, item, digests[t.key], copies.get(t.key)) for t, item in answers]

    def search_miss(self, ticket: ListingWork) -> Completion:
        """Search omits some listings, so a single read confirms a miss that would be news."""
        if ticket.state is State.MISSING and not (ticket.dirty or self._may_delete(ticket)):
            return self._still_missing(ticket)
        if ticket.named or ticket.state in (State.PRESENT, State.MISSING):
            return to_fallback(ticket)
        return self._absent(ticket)

    def not_found(self, ticket: ListingWork) -> Completion:
        if ticket.state in (None, State.DELETED):
            return self._absent(ticket)
        if not self._may_delete(ticket):
            return self._still_missing(ticket)
        now = self._context.now()
        outcome = replace(ticket.read(now), state=State.DELETED, missing_since=None, changed_at=now)
        outcome = self._with_recheck(outcome, None, changed=True)
        return Completion(ticket, outcome, "deleted", writes=(self._records.put_state(outcome),))

    def _found(
        self, ticket: ListingWork, item: Item, digest: str, copy: Record | None
    ) -> Completion:
        now = self._context.now()
        doubt = None
        if copy or ticket.state is None:
            doubt = doubt_about(item, copy, self._view.datasets, now)
        if not self._single:
            doubt = doubt or doubt_about_search_hit(ticket)
        if doubt and not (self._single and confirmed(ticket, doubt, digest, self._sent_at)):
            return Completion(ticket, self._doubted(ticket, doubt, digest), f"in doubt: {doubt}")

        outcome = replace(
            ticket.read(now),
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
        group = None if listing.buyable(item) else Group.NOT_BUYABLE
        document = self._records.put(outcome, item, announce=not imported, group=group)
        return Completion(ticket, outcome, "saved", writes=(document,))

    def _doubted(self, ticket: ListingWork, doubt: Doubt, digest: str) -> ListingWork:
        """The copy stays. A single read follows a search at once, and else when it can confirm."""
        now = self._context.now()
        another = doubt.wait and digest != ticket.doubted_digest  # a worse answer must itself last
        since = now if another else ticket.doubted_at or now
        outcome = replace(ticket, doubted_at=since, doubted_digest=digest)
        if not self._single:
            return outcome.to_fallback()
        # Single reads that keep disagreeing make the key hot, which slows them and ends the doubt.
        disagrees = ticket.doubted_digest not in (None, digest)
        outcome = outcome.paced(now, ticket.rapid_reads + disagrees)
        return (
            outcome.again(since + doubt.wait) if now < since + doubt.wait else outcome.to_fallback()
        )

    def _absent(self, ticket: ListingWork) -> Completion:
        outcome = self._with_recheck(ticket.read(self._context.now()), None)
        return Completion(ticket, outcome, "absent")

    def _still_missing(self, ticket: ListingWork) -> Completion:
        now = self._context.now()
        since = ticket.missing_since or now
        outcome = replace(ticket.read(now), state=State.MISSING, missing_since=since, named=True)
        outcome = outcome.again(next_search_at(since, now))
        first = ticket.state is not State.MISSING
        writes = (self._records.put_state(outcome),) if first else ()
        # A mark a minute starts the marketplace's check of missing listings, and keeps it going.
        check = self._missing_check(ticket)
        running = check and (check.dirty or now - MissingCheck.of(check).marked_at < MINUTE)
        marks = () if running else (Mark(_check_key(ticket), Cause.SWEEP),)
        return Completion(ticket, outcome, "missing", marks, writes)

    def _may_delete(self, ticket: ListingWork) -> bool:
        since = ticket.missing_since
        if since is None or self._sent_at < since + SECOND_404_AFTER:
            return False
        if since <= self._context.lane.deletions_confirmed_at:
            return True
        return MissingCheck.of(self._missing_check(ticket)).allows_deletion(self._sent_at)

    def _missing_check(self, ticket: ListingWork) -> Work | None:
        if self._checks is None:
            self._checks = self._context.store.work.tickets([_check_key(ticket)])
        return self._checks.get(_check_key(ticket))

    def _with_recheck(
        self, outcome: ListingWork, item: Item | None, *, changed: bool = False
    ) -> ListingWork:
        at = next_recheck(
            self._context.settings.recheck_after_seconds,
            outcome.notified_at,
            self._sent_at,
            changed=changed,
            contradicted=claims.contradicted(outcome, item, self._view.datasets),
        )
        outcome = outcome.without_marks() if at is None else outcome.again(at)
        if item and (end := listing.exemption_ends_at(item, self._context.now())):
            return outcome.again(min(end + 1, at or end + 1))
        return outcome


def _check_key(ticket: ListingWork) -> WorkKey:
    return ticket.key._replace(type=MISSING, name="")
