"""Bugs put in on purpose, each with the promise that it breaks. `patch` is monkeypatch.setattr."""

from botocore.exceptions import ClientError

from spapi_inbox.amazon.login import Login
from spapi_inbox.publish import stream
from spapi_inbox.reconcile import sweeps
from spapi_inbox.reconcile.reads import ListingReads
from spapi_inbox.store import inbox, work
from spapi_inbox.store.table import Table, Write
from spapi_inbox.store.turns import Turns
from spapi_inbox.telemetry import log
from spapi_inbox.work import State
from tests.faults import promises
from tests.world.dynamodb import aws_error

MUTANTS = {}


def breaks(promise, seed):
    """`seed` has caught it before. The search begins there, and goes on if that no longer does."""

    def register(mutate):
        MUTANTS[mutate.__name__] = mutate, promise, seed
        return mutate

    return register


@breaks(promises.NEVER_BACKWARDS, seed=4)
def no_generation_check(patch):
    patch(work, "TICKET_HOLDS", work.NOT_SAVED_SINCE)


@breaks(promises.NEVER_BACKWARDS, seed=0)
def no_revision_check(patch):
    patch(work, "TICKET_HOLDS", work.NOT_MARKED_SINCE)


@breaks(promises.NOTHING_LOST, seed=7)
def inbox_and_work_in_separate_writes(patch):
    together = Table.write

    def write(table, first, *rest):
        if not (first.key.pk.startswith("inbox#") and rest):
            return together(table, first, *rest)
        return together(table, first) or together(table, *rest)

    patch(Table, "write", write)


@breaks(promises.NOTHING_LOST, seed=9)
def a_conflict_taken_for_a_duplicate(patch):
    honest = Table._call

    def call(table, operation, **request):
        try:
            return honest(table, operation, **request)
        except ClientError as error:
            if {"Code": "TransactionConflict"} in error.response.get("CancellationReasons", []):
                item = request["TransactItems"][0]["Put"]["Item"]
                if item["pk"]["S"].startswith("inbox#"):
                    raise aws_error("ConditionalCheckFailedException", Item=item) from None
            raise

    patch(Table, "_call", call)


@breaks(promises.NO_FALSE_DELETION, seed=138)
def an_unconditional_failure_write(patch):
    conditional = work.WorkStore.complete

    def complete(store, ticket, outcome, *also):
        if outcome.error is None:
            return conditional(store, ticket, outcome, *also)
        return store._table.write(Write(work.row_key(ticket.key), work._row(outcome))) is None

    patch(work.WorkStore, "complete", complete)


@breaks(promises.NO_FALSE_DELETION, seed=9)
def a_search_miss_taken_for_a_deletion(patch):
    honest = ListingReads._complete

    def complete(reads, completions):
        judged = [
            reads._not_found(each.ticket, reads._context.now())
            if each.result == "to be read alone" and each.ticket.state is State.PRESENT
            else each
            for each in completions
        ]
        return honest(reads, judged)

    patch(ListingReads, "_complete", complete)


# One for each of the remaining checks, to show that it too can fail.


@breaks(promises.ONCE_ONLY, seed=0)
def no_condition_on_the_inbox_row(patch):
    patch(inbox, "ABSENT", None)


@breaks(promises.CONVERGENCE, seed=7)
def a_sweep_that_compares_nothing(patch):
    mark = sweeps._SweepStep._mark

    def mark_only_in_the_import(step, key, item=None):
        if step._full and step._sweep.finished_at is None:
            mark(step, key, item)

    patch(sweeps._SweepStep, "_mark", mark_only_in_the_import)


@breaks(promises.ISOLATION, seed=47)
def no_turns_while_a_token_is_revoked(patch):
    honest = Turns.dispatch

    def dispatch(turns):
        if all(lane.get("fault") != "token" for lane in turns._table.query("lanes")):
            honest(turns)

    patch(Turns, "dispatch", dispatch)


@breaks(promises.SECRETS, seed=1)
def a_token_in_the_log(patch):
    honest = Login.forget

    def forget(login, token):
        log.info("Refused", extra={"token": token})
        honest(login, token)

    patch(Login, "forget", forget)


@breaks(promises.PUBLISHED, seed=33)
def a_refused_event_is_forgotten(patch):
    honest = stream._put
    patch(stream, "_put", lambda services, entries: honest(services, entries)[:0])
