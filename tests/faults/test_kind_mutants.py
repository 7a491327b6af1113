"""Bugs put in on purpose, which the schedules with all four kinds must catch."""

from dataclasses import replace

import pytest

from spapi_inbox.amazon.pacer import Pacer
from spapi_inbox.health import rules
from spapi_inbox.publish.log_writer import LogWriter
from spapi_inbox.publish.publisher import Publisher
from spapi_inbox.reconcile import reads
from spapi_inbox.reconcile.diagnosis import Blame
from spapi_inbox.runtime.clock import HOUR
from spapi_inbox.store.records import Records
from spapi_inbox.store.table import Key, Write
from tests.faults import broken, schedule
from tests.faults.kinds_schedule import KindsSchedule
from tests.faults.run import play


def one_backoff_holds_every_quota(patch):
    honest = Pacer.ready_at

    def ready_at(pacer, operation):
        backoffs = [limits.breaker.open_until for limits in pacer._limits.values()]
        return max([honest(pacer, operation), *backoffs])

    patch(Pacer, "ready_at", ready_at)


def a_refused_role_costs_attempts(patch):
    patch(reads, "diagnose", lambda context, key: Blame.KEY)


def health_overlooks_a_paused_kind(patch):
    patch(rules, "RULES", [rule for rule in rules.RULES if rule.name != "paused-lane"])


def _when_saving(patch, kind, change):
    honest = Records.put

    def put(records, work, item, **options):
        write = honest(records, work, item, **options)
        return change(write, work) if work.key.type == kind else write

    patch(Records, "put", put)


def an_order_returns_to_its_first_version(patch):
    first = {}

    def change(write, work):
        earliest = first.setdefault(work.key, write)
        return earliest if work.revision > 2 else write

    _when_saving(patch, "order", change)


def only_the_first_stock_is_saved(patch):
    def change(write, work):
        return Write(Key("nowhere"), {}) if work.revision > 1 else write

    _when_saving(patch, "inventory", change)
    patch(schedule, "CONVERGE_WITHIN", 2 * HOUR)  # two full sweeps; a day takes long to simulate


def a_changed_order_is_removed(patch):
    _when_saving(
        patch, "order", lambda write, work: Write(write.key) if work.revision > 1 else write
    )


def changes_of_stock_are_quiet(patch):
    _when_saving(
        patch, "inventory", lambda write, _: replace(write, row=write.row | {"quiet": True})
    )


def an_event_has_another_revision(patch):
    honest = Publisher._event

    def event(publisher, change):
        event, record = honest(publisher, change)
        if event and change.announces == "offers":
            event = event.model_copy(
                update={"after": event.after.model_copy(update={"revision": 0})}
            )
        return event, record

    patch(Publisher, "_event", event)


def orders_are_not_logged(patch):
    honest = LogWriter._entries
    patch(LogWriter, "_entries", lambda *all: [e for e in honest(*all) if e.type != "order"])


# Each with its complaint, and a seed that has caught it before.
MUTANTS = [
    (one_backoff_holds_every_quota, broken.ISOLATION, "delayed", 7),
    (a_refused_role_costs_attempts, broken.ISOLATION, "cost attempts", 7),
    (health_overlooks_a_paused_kind, broken.OK_MEANS_OK, "403", 7),
    (an_order_returns_to_its_first_version, broken.NEVER_BACKWARDS, "went back", 1),
    (only_the_first_stock_is_saved, broken.CONVERGENCE, "inventory", 2),
    (a_changed_order_is_removed, broken.NO_FALSE_DELETION, "was removed", 0),
    (changes_of_stock_are_quiet, broken.PUBLISHED, "inventory", 2),
    (an_event_has_another_revision, broken.TRUE_EVENTS, "offers", 0),
    (orders_are_not_logged, broken.FOLLOWER_MISSES_NOTHING, "", 0),
]


@pytest.mark.parametrize(("mutate", "promise", "saying", "first"), MUTANTS)
def test_a_bug_in_another_kind_is_caught(mutate, promise, saying, first, monkeypatch):
    mutate(monkeypatch.setattr)
    played = (play(KindsSchedule(seed)) for seed in range(first, first + 100))
    assert any(what and what.matches(promise, saying) for what in played)
