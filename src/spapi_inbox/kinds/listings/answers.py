"""What each answer from Amazon does to a listing's work row and its document."""

from dataclasses import replace

from spapi_inbox.domain.quota import Priority
from spapi_inbox.domain.rechecks import GIVE_UP_AFTER, next_recheck
from spapi_inbox.domain.record import Item, Record, State
from spapi_inbox.domain.work import QUICK_RETRIES, Cause, Mark, Work, WorkKey
from spapi_inbox.kinds.listings import claims, listing, witnesses
from spapi_inbox.kinds.listings.deletion import SECOND_404_AFTER, MissingCheck, next_search_at
from spapi_inbox.kinds.listings.doubt import (
    UNWITNESSED_ANSWER_LASTS,
    Doubt,
    doubt_about,
    doubt_about_search_hit,
    repeated,
)
from spapi_inbox.kinds.listings.listing import View
from spapi_inbox.kinds.listings.saving import save, showing
from spapi_inbox.kinds.listings.work import MISSING, ListingWork
from spapi_inbox.reconcile.context import LaneContext
from spapi_inbox.reconcile.kind import Completion
from spapi_inbox.reconcile.reads import to_fallback
from spapi_inbox.runtime.clock import HOUR, MINUTE

LONGEST_BACKOFF = 2 * HOUR  # between reads of a worse answer that no witness supports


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
        """Search omits some listings, so a single read confirms an unexpected miss."""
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
            doubt = doubt_about(ticket, item, copy, self._view.datasets, now)
        if not self._single:
            doubt = doubt or doubt_about_search_hit(ticket)
        if doubt and not (self._single and repeated(ticket, doubt, digest, self._sent_at)):
            return Completion(ticket, self._doubted(ticket, doubt, digest), f"in doubt: {doubt}")
        if doubt and copy and not self._supported(ticket, doubt, item, copy):
            return Completion(ticket, self._backed_off(ticket, doubt), f"in doubt: {doubt}")

        outcome = showing(ticket, item, digest, copy, now)
        # An exemption can end, and a suppression begin, with no change in the document.
        same = (digest, outcome.suppressed) == (ticket.digest, ticket.suppressed)
        if same and ticket.state is State.PRESENT:
            swept = ticket.dirty and ticket.priority is Priority.SWEPT and not ticket.importing
            if swept and ticket.buyable is not None:  # a sweep marks every row of release 0.1
                # A sweep saw a change that this answer lacks, so one of the two was stale.
                outcome = replace(outcome, unsettled_since=ticket.unsettled_since or now)
            return Completion(ticket, self._with_recheck(outcome, item), "unchanged")
        imported = ticket.importing and ticket.state is None and ticket.notified_at is None
        announced = doubt is Doubt.UNDOES and copy and claims.announced(ticket, copy.item, item)
        unsettled_since = now if doubt and not announced else None
        outcome = replace(outcome, changed_at=now, unsettled_since=unsettled_since)
        outcome = self._with_recheck(outcome, item, changed=not imported)
        document = save(self._records, outcome, item, announce=not imported)
        return Completion(ticket, outcome, "saved", writes=(document,))

    def _doubted(self, ticket: ListingWork, doubt: Doubt, digest: str) -> ListingWork:
        """Keep the copy, and schedule the single read that may confirm the answer."""
        now = self._context.now()
        restarts_wait = doubt.wait and digest != ticket.doubted_digest
        since = now if restarts_wait else ticket.doubted_at or now
        outcome = replace(ticket, doubted_at=since, doubted_digest=digest)
        if not self._single:
            return outcome.to_fallback()
        # Single reads that keep disagreeing make the key hot, which slows them and ends the doubt.
        disagrees = ticket.doubted_digest not in (None, digest)
        outcome = outcome.paced(now, ticket.rapid_reads + disagrees)
        return (
            outcome.again(since + doubt.wait) if now < since + doubt.wait else outcome.to_fallback()
        )

    def _supported(self, ticket: ListingWork, doubt: Doubt, item: Item, copy: Record) -> bool:
        """Whether there is evidence for a repeated answer. Amazon's faults can last for hours."""
        age = self._sent_at - (ticket.doubted_at or self._sent_at)
        if not doubt.needs_witnesses or age >= UNWITNESSED_ANSWER_LASTS:
            return True
        if doubt is Doubt.OLDER and claims.undone(ticket, copy.item, item, self._sent_at):
            return False
        return witnesses.support(self._context, copy, item)

    def _backed_off(self, ticket: ListingWork, doubt: Doubt) -> ListingWork:
        """Keep the copy, and list the key as retrying so that `health` shows it."""
        now = self._context.now()
        retry_at = now + min(now - (ticket.doubted_at or now), LONGEST_BACKOFF)
        error = f"Amazon's answer {doubt}, and nothing shows that it is true. The copy is kept."
        attempts = len(QUICK_RETRIES) + 1
        return replace(ticket, attempts=attempts, retry_at=retry_at, error=error).again(retry_at)

    def _absent(self, ticket: ListingWork) -> Completion:
        """A 404 for a SKU that a sweep has just found may be false, so it is retried for a day."""
        now = self._context.now()
        outcome = ticket.read(now)
        swept = ticket.named and ticket.notified_at is None and not ticket.restart
        if swept and ticket.read_at is None:
            outcome = replace(outcome, unsettled_since=now)
        since = outcome.unsettled_since
        if swept and ticket.state is None and since and now < since + GIVE_UP_AFTER:
            retry_at = min(next_search_at(since, now), since + GIVE_UP_AFTER)
            return Completion(ticket, outcome.again(retry_at), "absent")
        return Completion(ticket, self._with_recheck(outcome, None), "absent")

    def _still_missing(self, ticket: ListingWork) -> Completion:
        now = self._context.now()
        since = ticket.missing_since or now
        outcome = replace(ticket.read(now), state=State.MISSING, missing_since=since, named=True)
        outcome = outcome.again(next_search_at(since, now))
        first = ticket.state is not State.MISSING
        writes = (self._records.put_state(outcome),) if first else ()
        # Start the marketplace's check of missing listings. One mark a minute keeps it running.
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
            unsettled_since=outcome.unsettled_since,
        )
        outcome = outcome.without_marks() if at is None else outcome.again(at)
        if item and (end := listing.exemption_ends_at(item, self._context.now())):
            return outcome.again(min(end + 1, at or end + 1))
        return outcome


def _check_key(ticket: ListingWork) -> WorkKey:
    return ticket.key._replace(type=MISSING, name="")
