"""What the engine does for any kind: its switch, its own faults, and its own share of a worker."""

from dataclasses import replace

import pytest

from spapi_inbox import Inbox
from spapi_inbox.admin.doctor.roles import roles
from spapi_inbox.domain.work import Cause, Mark
from spapi_inbox.kinds.listings.work import FULL_SWEEP
from spapi_inbox.kinds.registry import KINDS
from spapi_inbox.runtime.clock import HOUR, MINUTE
from spapi_inbox.wiring import health, schedule
from tests.faults.other_kinds import FACES
from tests.health.watched import Depths
from tests.simulator.caller import CA
from tests.world import SELLER, World

ALL_ON = {face.setting: True for face in FACES.values()}
OPERATIONS = [operation for face in FACES.values() for operation in face.operations]
OTHERS = [kind for kind in KINDS if not kind.essential]


def shop(marketplaces=("US",), **settings):
    world = World(**settings)
    world.aws.sqs = Depths()
    world.amazon.add_seller(SELLER, marketplaces)
    world.amazon.create(SELLER, "US", "SKU")
    world.amazon.set_stock(SELLER, "US", "SKU", fulfillable=5)
    world.amazon.orders.seed(SELLER, "US", 1)
    world.add_seller(marketplaces=marketplaces)
    world.run(5 * MINUTE)
    return world


def stored(world):
    """The kinds that have a record."""
    return {pk.partition("#")[0] for pk, _ in world.aws.dynamodb.rows}.intersection(FACES)


def findings(world):
    schedule.tick(world.functions["schedule"])
    return " ".join(reason.text for reason in health.check(world.services).reasons)


def bill(world):
    """Every request to AWS and to Amazon in an hour with a heartbeat and a notification."""
    requests = []

    def intercept(role, service, operation, request, proceed):
        requests.append((service, operation))
        return proceed()

    world.aws.intercept = intercept
    world.amazon.after_answer = lambda call, response: requests.append(call.operation)
    world.notify(world.amazon.edit(SELLER, "US", "SKU", quantity=77))
    schedule.tick(world.functions["schedule"])
    world.run(HOUR)
    return requests


def test_kinds_that_are_off_cost_what_kinds_that_do_not_exist_cost():
    requests = bill(shop())
    assert "searchListingsItems" in requests
    assert requests == bill(shop(kinds=KINDS[:1]))


def test_switching_kinds_on_loads_them_and_switching_them_off_stops_every_call():
    world = shop()
    assert stored(world) == set()
    world.deploy(subscriptions=ALL_ON)
    world.run(5 * MINUTE)
    assert stored(world) == set(FACES)
    assert {event["kind"] for event in world.events("Import Finished")} == {"listing", *FACES}
    assert {sweep.records for sweep in Inbox(world.services).sweeps()} == {
        kind.flat.plural for kind in KINDS
    }

    world.deploy()
    assert set(OPERATIONS).isdisjoint(bill(world))
    inbox = Inbox(world.services)
    assert {change.kind for change in inbox.changes().items} >= set(FACES)
    assert inbox.remove_seller(SELLER) == []
    assert stored(world) == set()


@pytest.mark.parametrize("kind", OTHERS, ids=lambda kind: kind.record)
def test_a_missing_role_is_named_pauses_one_kind_and_ends_alone(kind):
    world = shop()
    faults = [world.amazon.inject(403, operation=each) for each in FACES[kind.record].operations]
    world.deploy(subscriptions=ALL_ON)
    world.run(HOUR)
    assert stored(world) == set(FACES) - {kind.record}
    assert (world.lane().fault, world.lane().closed_marketplace_ids) == (None, ())
    assert sum(fault.hits for fault in faults) < 50
    assert f"the {kind.role} role" in findings(world)
    assert f"the {kind.role} role" in roles(world.services, [world.lane()]).detail

    for fault in faults:
        fault.clear()
    world.run(15 * MINUTE)
    assert stored(world) == set(FACES)
    assert world.lane().paused_kinds == {}
    assert roles(world.services, [world.lane()]).status == "ok"


def test_a_marketplace_that_refuses_one_kind_stays_open_for_listings():
    world = shop(("US", "CA"))
    fault = world.amazon.inject(400, operation="getInventorySummaries", marketplace="US")
    world.deploy(subscriptions=ALL_ON)
    world.run(10 * MINUTE)
    assert "refuses to show inventory in US" in findings(world)
    world.notify(world.amazon.edit(SELLER, "US", "SKU", quantity=77))
    world.run(3)
    assert world.copy() == world.truth()

    fault.clear()
    world.run(15 * MINUTE)
    assert "inventory" in stored(world)
    assert world.lane().closed_for_kinds == ()


def test_a_revoked_token_pauses_every_kind():
    world = shop(subscriptions=ALL_ON)
    world.amazon.revoke(SELLER)
    world.run(HOUR)
    assert (world.lane().fault, world.lane().paused_kinds) == ("token", {})
    assert world.lane().resume_at > world.clock.now() - MINUTE
    world.amazon.reauthorize(SELLER)
    world.run(15 * MINUTE)
    assert world.lane().fault is None


def test_the_doctor_asks_for_no_kind_in_a_closed_marketplace():
    world = shop(("US", "CA"), subscriptions={"fba_inventory": True})
    world.amazon.inject(403, operation="getInventorySummaries", marketplace="CA")
    assert roles(world.services, [world.lane()]).status == "broken"
    closed = replace(world.lane(), closed_marketplace_ids=(CA,))
    assert roles(world.services, [closed]).status == "ok"


@pytest.mark.parametrize("sweeping", [False, True])
def test_an_import_is_not_announced_unless_its_sweep_has_finished(world, sweeping):
    (lane,) = world.add_seller(sweeps=False)
    types = [KINDS[0].import_task, FULL_SWEEP] if sweeping else [KINDS[0].import_task]
    marks = [Mark(world.key("", kind=type), Cause.SWEEP) for type in types]
    world.amazon.after_answer = lambda call, _: call.operation != "token" and world.run(20)
    world.services.store.work.mark(lane, marks)
    world.tick()
    world.run(10)
    assert world.work("", kind=types[0]).read_at
    assert world.events("Import Finished") == []
    world.amazon.after_answer = None
    world.run(10 * MINUTE)
    assert len(world.events("Import Finished")) == (1 if sweeping else 0)
