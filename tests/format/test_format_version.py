"""The current format has a sample of every kind of row, and a newer format is refused."""

import ast
import inspect
import pkgutil
import re
from importlib import import_module
from pathlib import Path

import pytest

from spapi_inbox import store
from spapi_inbox.kinds.listings.kind import LISTINGS
from spapi_inbox.kinds.listings.work import MISSING
from spapi_inbox.kinds.registry import KINDS
from spapi_inbox.runtime.errors import Problem
from spapi_inbox.store import schema
from spapi_inbox.wiring import schedule
from spapi_inbox.wiring.publish import publish
from spapi_inbox.wiring.reconcile import reconcile
from tests.format.sample import live_through_events, restore
from tests.world import SELLER, World

ARCHITECTURE = Path(__file__).parents[2] / "docs" / "architecture.md"
NEWER = schema.FORMAT + 1
REFUSAL = f"has format {NEWER}, and this release reads up to format {schema.FORMAT}. Upgrade"
# What the code has added since the sample was saved, with no need of a migration.
LATER_KINDS = [kind for kind in KINDS if kind is not LISTINGS]
NEWER_PARTITIONS = {
    *(kind.record for kind in LATER_KINDS),
    *(f"{kind.record}-history" for kind in LATER_KINDS),
    "changes",
    "cleanup",
    "removals",
}
NEWER_ROWS = {
    ("changes", ""),
    ("work", LISTINGS.import_task),
    ("results", LISTINGS.import_task),
    ("work", MISSING),
}


def first_part(key):
    return key.partition("#")[0]


def kinds(rows):
    """A partition's name and, where one holds several kinds, the sort key's."""
    return {(first_part(pk), first_part(sk) * pk.startswith(("work", "result"))) for pk, sk in rows}


def partitions_in_the_code(world):
    """Those that a lane owns, and how the first argument of each `Key(...)` in the store begins."""

    def start(node, module):
        match node:
            case ast.Constant(text):
                return text
            case ast.JoinedStr([first, *_]) | ast.FormattedValue(first):
                return start(first, module)
            case ast.Name(name):
                return getattr(module, name, None)
        return None  # computed, so it is one of a lane's

    for partitions in world.services.store.partitions("lane").values():
        yield from map(first_part, partitions)
    for found in pkgutil.iter_modules(store.__path__, f"{store.__name__}."):
        module = import_module(found.name)
        for node in ast.walk(ast.parse(inspect.getsource(module))):
            match node:
                case ast.Call(ast.Name("Key"), [partition, *_]) if text := start(partition, module):
                    yield first_part(text)


@pytest.fixture
def world():
    return restore(schema.FORMAT)[0]


def test_the_sample_the_code_and_the_docs_have_the_same_kinds_of_row(world):
    sampled = kinds(world.aws.dynamodb.rows)
    section = ARCHITECTURE.read_text().partition(f"## Table format {schema.FORMAT}")[2]
    documented = re.findall(r"^\| [\w ]+ \| `([\w-]+)", section.partition("---")[2], re.MULTILINE)
    in_code = set(partitions_in_the_code(world))
    assert {name for name, _ in sampled} | NEWER_PARTITIONS == in_code == set(documented)
    later = {type for kind in LATER_KINDS for type in kind.work_types}
    assert {kind for name, kind in sampled | NEWER_ROWS if name == "work"} | later == set(
        world.services.store.types.by_name
    )
    live_through_events(today := World())
    assert sampled | NEWER_ROWS == kinds(today.aws.dynamodb.rows)


@pytest.mark.parametrize("attribute", ["body", "body_object"])
def test_the_sample_has_each_kind_of_body_in_a_row_and_in_the_bucket(world, attribute):
    found = {first_part(pk) for (pk, _), row in world.aws.dynamodb.rows.items() if attribute in row}
    assert found == {"inbox", "hold", "listing", "history", "results"}


@pytest.fixture
def newer(world):
    """Afterwards, checks that nothing was written or published."""
    rows = world.aws.dynamodb.rows
    rows["format", "-"] |= {"format": NEWER}
    world.deploy()
    before = dict(rows)
    yield world
    assert (rows, world.aws.events.entries) == (before, [])


def test_ingest_acknowledges_nothing_and_logs_why(newer, caplog):
    newer.amazon.add_seller(SELLER)
    message = newer.amazon.notification(newer.amazon.create(SELLER, "US", "NEW"))
    assert len(newer.deliver(message)) == 1
    assert REFUSAL in caplog.text


def kept_records(services):
    return services.store.unpublished.records(next(services.store.unpublished.names()))


FUNCTIONS = {
    "reconcile": lambda services: reconcile(services, f"{SELLER}/na", "turn", 60),
    "schedule": schedule.tick,
    "publish": lambda services: publish(services, kept_records(services)),
}


@pytest.mark.parametrize("name", FUNCTIONS)
def test_the_other_functions_fail_with_the_cause_each_time(newer, name):
    for _ in range(2):
        with pytest.raises(Problem, match=REFUSAL):
            FUNCTIONS[name](newer.functions[name])


@pytest.mark.parametrize(
    "command",
    [
        "health",
        "sellers list",
        f"sellers pause {SELLER}",
        "listings list",
        "listings refresh --failed --yes",
        "sweep start",
        "inbox list",
        "holds list",
    ],
)
def test_a_command_says_so_in_one_line(newer, cli, command):
    result = cli(*command.split())
    assert (result.exit_code, result.stdout) == (1, "")
    assert REFUSAL in result.stderr
    assert result.stderr.count("\n") == 1
