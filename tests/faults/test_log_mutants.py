"""Bugs put in on purpose that leave a gap in the change log. Each must break promise 9."""

from math import inf

import pytest

from spapi_inbox.admin.changes import reader
from spapi_inbox.admin.changes.reader import ChangeReader
from spapi_inbox.publish import log_writer
from spapi_inbox.store import change_log
from tests.faults.broken import FOLLOWER_MISSES_NOTHING
from tests.faults.log_schedule import LONG_SPELL_EVERY, LogSchedule
from tests.faults.run import play


def racing_publishers_overwrite_each_other(patch):
    patch(change_log, "ABSENT", None)


def imports_are_not_logged(patch):
    honest = log_writer.LogWriter.write
    patch(
        log_writer.LogWriter,
        "write",
        lambda writer, changes: honest(writer, [each for each in changes if not each.quiet]),
    )


def a_day_without_a_publisher_goes_unnoticed(patch):
    patch(change_log, "STREAM_RETENTION", inf)


def a_dropped_seller_is_not_sent_again(patch):
    honest = reader.Scanner.page
    patch(
        reader.Scanner,
        "page",
        lambda scanner, after, limit: [] if after.seller_id else honest(scanner, after, limit),
    )


def the_head_is_noted_after_the_first_pass(patch):
    honest = ChangeReader._scan

    def scan(self, cursor, scan, limit):
        items, cursor = honest(self, cursor, scan, limit)
        return items, cursor if scan.seller_id else self._first_cursor()._replace(scan=cursor.scan)

    patch(ChangeReader, "_scan", scan)


# With a seed that has caught each. The search begins there.
MUTANTS = {
    racing_publishers_overwrite_each_other: 28,
    imports_are_not_logged: 1,
    a_day_without_a_publisher_goes_unnoticed: 75,
    a_dropped_seller_is_not_sent_again: 10,
    the_head_is_noted_after_the_first_pass: 4,
}


@pytest.mark.parametrize(("mutate", "first"), MUTANTS.items())
def test_a_gap_put_in_on_purpose_is_caught(mutate, first, monkeypatch):
    mutate(monkeypatch.setattr)
    step = 1 if first % LONG_SPELL_EVERY else LONG_SPELL_EVERY
    broken = ((seed, play(LogSchedule(seed))) for seed in range(first, first + 300 * step, step))
    seed, what = next((seed, what) for seed, what in broken if what)
    assert what.promise == FOLLOWER_MISSES_NOTHING
    monkeypatch.undo()
    assert play(LogSchedule(seed)) is None
