"""Health covers every kind of record, not only listings."""

import re
from dataclasses import replace

import pytest

from spapi_inbox.domain.sweeps import sweep_marks
from spapi_inbox.domain.work import Cause, Mark
from spapi_inbox.kinds.registry import KINDS
from spapi_inbox.reconcile.kind import Completion
from spapi_inbox.runtime.clock import HOUR, MINUTE
from tests.health.watched import WatchedWorld
from tests.kinds.fba import SUMMARIES, change, stocked
from tests.pipeline.test_toy_kind import TOY, TOY_SWEEP, TOYS


@pytest.fixture
def world():
    """A finished import of the listings, and no toys yet. No worker runs from here on."""
    world = WatchedWorld(kinds=(*KINDS, replace(TOYS, tasks={TOY_SWEEP: find_no_toys})))
    world.add_seller()
    world.run(20 * MINUTE)
    assert world.broken() == set()
    world.working = False
    return world


def find_no_toys(context, ticket):
    return Completion(ticket, ticket.read(context.now()).again(context.now() + HOUR))


def reasons(world):
    return " ".join(reason.text for reason in world.health().reasons)


def test_an_unread_import_of_another_kind_is_dirty_and_unfinished(world):
    world.services.store.work.mark(world.lane(), [Mark(world.key("ball", kind=TOY), Cause.IMPORT)])
    world.run(2 * MINUTE)
    assert world.health().gauges.dirty == 1
    assert "The first import of US still has toys to read." in reasons(world)


def test_a_late_sweep_of_another_kind_is_overdue(world):
    world.services.store.work.mark(world.lane(), sweep_marks(world.lane(), TOY_SWEEP))
    world.run(HOUR + 2 * MINUTE)
    assert re.search(r"The toy sweep of \w+ is 6\d minutes overdue", reasons(world))


def test_failing_work_stops_counting_once_its_kind_is_switched_off():
    world = stocked(make=WatchedWorld)
    world.amazon.inject(500, operation=SUMMARIES, sku="A")
    change(world, "A", fulfillable=0)
    world.run_until(world.broken, within=HOUR, step=MINUTE)
    world.deploy()
    world.run(2 * MINUTE)
    assert world.broken() == set()
