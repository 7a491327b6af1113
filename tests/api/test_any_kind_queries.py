"""A kind that declares nothing gets queries and export."""

import csv
import io

from spapi_inbox import Inbox
from spapi_inbox.admin.queries.export import csv_lines
from spapi_inbox.runtime.clock import HOUR
from tests.pipeline.test_toy_kind import world  # noqa: F401
from tests.world import SELLER


def test_toys_are_paged_searched_counted_and_exported(world):  # noqa: F811
    world.toys |= {"kite": "green", "Balloon": "blue"}
    world.run(2 * HOUR)
    toys = Inbox(world.services).records("toys")
    balls = toys.select({"search": "BALL"})
    first = balls.page(limit=1)
    last = balls.page(first.next)
    assert [toy.as_dict()["colour"] for toy in first.items + last.items] == ["blue", "red"]
    assert (last.next, balls.count(), balls.tally().count) == (None, 2, 2)
    text = "".join(csv_lines(toys.spec, toys.find({"name": "kite"})))
    assert [row["colour"] for row in csv.DictReader(io.StringIO(text))] == ["green"]


def test_a_removals_plan_counts_toys(world):  # noqa: F811
    world.toys |= {"kite": "green"}
    world.run(2 * HOUR)
    assert Inbox(world.services).plan_removal(SELLER).records["toys"] == len(world.toys)
