"""Bugs put in on purpose, each with the promise that it breaks. `patch` is monkeypatch.setattr."""

from botocore.exceptions import ClientError

from spapi_inbox.amazon.login import Login
from spapi_inbox.events import ListingChanged
from spapi_inbox.health import rules
from spapi_inbox.kinds.listings import answers, changes, doubt, missing, witnesses
from spapi_inbox.kinds.listings.answers import Answers
from spapi_inbox.kinds.listings.deletion import MissingCheck
from spapi_inbox.kinds.listings.doubt import Doubt
from spapi_inbox.kinds.listings.sweeps import steps as sweeps
from spapi_inbox.publish.bus import Bus
from spapi_inbox.reconcile.turns import Turns
from spapi_inbox.runtime.telemetry import log
from spapi_inbox.store import inbox, work, work_rows
from spapi_inbox.store.table import Table, Write
from tests.faults import broken
from tests.world.dynamodb import aws_error

MUTANTS = {}


def breaks(promise, seed, saying=""):
    """`seed` has caught it before. The search begins there, and goes on if that no longer does.

    `saying` is part of the complaint, which shows that the intended check made it.
    """

    def register(mutate):
        MUTANTS[mutate.__name__] = mutate, (promise, saying), seed
        return mutate

    return register


@breaks(broken.NEVER_BACKWARDS, seed=9)
def no_generation_check(patch):
    patch(work, "TICKET_HOLDS", work.NOT_SAVED_SINCE)


@breaks(broken.NEVER_BACKWARDS, seed=79)
def no_revision_check(patch):
    patch(work, "TICKET_HOLDS", work.NOT_MARKED_SINCE)


@breaks(broken.NOTHING_LOST, seed=20)
def inbox_and_work_in_separate_writes(patch):
    together = Table.write

    def write(table, first, *rest):
        if not (first.key.pk.startswith("inbox#") and rest):
            return together(table, first, *rest)
        return together(table, first) or together(table, *rest)

    patch(Table, "write", write)


@breaks(broken.NOTHING_LOST, seed=6)
def a_conflict_taken_for_a_duplicate(patch):
    honest = Table._attempt

    def attempt(table, call, **request):
        def misread(**request):
            try:
                return call(**request)
            except ClientError as error:
                if {"Code": "TransactionConflict"} in error.response.get("CancellationReasons", []):
                    item = request["TransactItems"][0]["Put"]["Item"]
                    if item["pk"]["S"].startswith("inbox#"):
                        raise aws_error("ConditionalCheckFailedException", Item=item) from None
                raise

        return honest(table, misread, **request)

    patch(Table, "_attempt", attempt)


@breaks(broken.NO_FALSE_DELETION, seed=26)
def an_unconditional_failure_write(patch):
    conditional = work.WorkStore.complete

    def complete(store, ticket, outcome, *also):
        if outcome.error is None:
            return conditional(store, ticket, outcome, *also)
        return (
            store._table.write(Write(work.row_key(ticket.key), work_rows.encode(outcome))) is None
        )

    patch(work.WorkStore, "complete", complete)


@breaks(broken.NO_FALSE_DELETION, seed=60)
def a_search_miss_taken_for_a_deletion(patch):
    patch(Answers, "search_miss", Answers.not_found)


# Hot keys and doubtful answers.


@breaks(broken.NEVER_BACKWARDS, seed=185, saying="before its mark")
def a_hot_key_is_clean_after_a_superseded_read(patch):
    honest = work.WorkStore.complete

    def complete(store, ticket, outcome, *also):
        if not ticket.hot:
            return honest(store, ticket, outcome, *also)
        key, held = work.row_key(ticket.key), {"ticket_revision": ticket.revision}
        write = Write(key, work_rows.encode(outcome), None, work.NOT_SAVED_SINCE, held)
        return store._table.write(write, *also) is None

    patch(work.WorkStore, "complete", complete)


def _never_doubt(patch, kind):
    def doubt_about(*arguments):
        found = doubt.doubt_about(*arguments)
        return None if found is kind else found

    patch(answers, "doubt_about", doubt_about)


@breaks(broken.NEVER_BACKWARDS, seed=260, saying="a worse answer")
def an_older_answer_is_believed(patch):
    _never_doubt(patch, Doubt.OLDER)


@breaks(broken.NEVER_BACKWARDS, seed=30, saying="a worse answer")
def an_incomplete_answer_is_believed(patch):
    _never_doubt(patch, Doubt.INCOMPLETE)


@breaks(broken.NEVER_BACKWARDS, seed=3220, saying="undid a recent change")
def an_answer_that_undoes_a_change_is_believed(patch):
    _never_doubt(patch, Doubt.UNDOES)


@breaks(broken.NO_FALSE_DELETION, seed=30, saying="began as a partial")
def a_partial_first_answer_is_believed(patch):
    _never_doubt(patch, Doubt.EMPTY)


@breaks(broken.NEVER_BACKWARDS, seed=30, saying="had not lasted")
def a_worse_answer_is_confirmed_at_once(patch):
    patch(doubt, "WORSE_ANSWER_LASTS", 0)
    patch(witnesses, "support", lambda context, copy, item: True)


@breaks(broken.NEVER_BACKWARDS, seed=30, saying="with no witness")
def time_alone_confirms_a_worse_answer(patch):
    patch(witnesses, "support", lambda context, copy, item: True)


@breaks(broken.NEVER_BACKWARDS, seed=480, saying="revived by a search")
def a_search_revives_a_deleted_listing(patch):
    patch(answers, "doubt_about_search_hit", lambda work: None)


# Proof for a deletion.


@breaks(broken.NO_FALSE_DELETION, seed=10, saying="by time alone")
def time_alone_deletes(patch):
    patch(MissingCheck, "allows_deletion", lambda check, now: True)


@breaks(broken.NO_FALSE_DELETION, seed=490, saying="never deleted at Amazon")
def a_witness_that_gets_404_counts_as_proof(patch):
    honest = missing._ask_witnesses

    def ask_witnesses(context, scope, check):
        return check.witnessed(context.now()), honest(context, scope, check)[1]

    patch(missing, "_ask_witnesses", ask_witnesses)


# The verdict: one for each trouble that it must show.


def _without_rules(patch, *names):
    assert set(names) <= {rule.name for rule in rules.RULES}
    patch(rules, "RULES", [rule for rule in rules.RULES if rule.name not in names])


@breaks(broken.OK_MEANS_OK, seed=12, saying="a dead letter")
def health_overlooks_dead_letters(patch):
    _without_rules(patch, "dead-letters")


@breaks(broken.OK_MEANS_OK, seed=0, saying="import")
def health_overlooks_an_import(patch):
    _without_rules(patch, "importing")


@breaks(broken.OK_MEANS_OK, seed=33, saying="never subscribed")
def health_overlooks_a_seller_with_no_subscription(patch):
    _without_rules(patch, "unsubscribed")


@breaks(broken.OK_MEANS_OK, seed=60, saying="to be published")
def health_overlooks_a_stopped_publisher(patch):
    _without_rules(patch, "unpublished")


@breaks(broken.OK_MEANS_OK, seed=120, saying="refuses reads")
def health_overlooks_a_closed_marketplace(patch):
    _without_rules(patch, "paused-lane")


@breaks(broken.OK_MEANS_OK, seed=790, saying="is not read")
def health_overlooks_unread_work(patch):
    _without_rules(patch, "backlog", "retries")


@breaks(broken.OK_MEANS_OK, seed=10, saying="a missing listing")
def health_overlooks_missing_listings(patch):
    _without_rules(patch, "deletions")


# Events.


@breaks(broken.TRUE_EVENTS, seed=0)
def an_event_names_the_opposite_change(patch):
    patch(changes, "FLAGS", {flag: pair[::-1] for flag, pair in changes.FLAGS.items()})


@breaks(broken.TRUE_EVENTS, seed=0)
def an_event_gives_the_new_facts_as_the_old(patch):
    def swapped(**fields):
        return ListingChanged(**fields | {"before": fields["before"] and fields["after"]})

    patch(changes, "ListingChanged", swapped)


# One for each of the remaining checks, to show that it too can fail.


@breaks(broken.ONCE_ONLY, seed=4)
def no_condition_on_the_inbox_row(patch):
    patch(inbox, "ABSENT", None)


@breaks(broken.CONVERGENCE, seed=20)
def a_sweep_that_compares_nothing(patch):
    mark = sweeps._SweepStep._mark

    def mark_only_in_the_import(step, key, item=None):
        if step._full and step._sweep.finished_at is None:
            mark(step, key, item)

    patch(sweeps._SweepStep, "_mark", mark_only_in_the_import)


@breaks(broken.ISOLATION, seed=38)
def no_turns_while_a_token_is_revoked(patch):
    honest = Turns.dispatch

    def dispatch(turns, after=None):
        if all(lane.get("fault") != "token" for lane in turns._work._table.query("lanes")):
            honest(turns, after)

    patch(Turns, "dispatch", dispatch)


@breaks(broken.SECRETS, seed=9)
def a_token_in_the_log(patch):
    honest = Login.forget

    def forget(login, token):
        log.info("Refused", extra={"token": token})
        honest(login, token)

    patch(Login, "forget", forget)


@breaks(broken.PUBLISHED, seed=665)
def a_refused_event_is_forgotten(patch):
    honest = Bus.put
    patch(Bus, "put", lambda bus, entries: honest(bus, entries)[:0])
