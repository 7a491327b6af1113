"""What an operator does about trouble takes effect, whatever the workers are doing."""

import pytest

from spapi_inbox import Inbox
from spapi_inbox.domain.lane import Fault
from spapi_inbox.runtime.clock import HOUR, MINUTE
from spapi_inbox.store.work_rows import FAILED
from tests.world import SELLER
from tests.world.dynamodb import aws_error

REMEDIES = {
    "resume": lambda inbox, token: inbox.resume_seller(SELLER),
    "add again": lambda inbox, token: inbox.add_seller(SELLER, "US", token),
}


@pytest.mark.parametrize("remedy", REMEDIES.values(), ids=REMEDIES)
@pytest.mark.parametrize("before", ["the pause is saved", "the turn is released"])
def test_a_remedy_during_a_failed_probe_is_not_undone_by_it(world, remedy, before):
    token = world.amazon.add_seller(SELLER)
    world.add_seller(sweeps=False)
    world.amazon.revoke(SELLER)
    world.notify(world.amazon.create(SELLER, "US", "SKU"))
    world.run(HOUR)
    assert world.lane().fault is Fault.TOKEN
    partition, operation = {
        "the pause is saved": ("lanes", "update_item"),
        "the turn is released": ("turns", "delete_item"),
    }[before]
    cured = []

    def intercept(role, service, called, request, proceed):
        here = role == "reconcile" and called == operation and not cured
        if here and request["Key"]["pk"]["S"] == partition:
            world.amazon.reauthorize(SELLER)
            cured.append(remedy(Inbox(world.services), token))
        return proceed()

    world.aws.intercept = intercept
    world.run_until(lambda: cured, within=10 * MINUTE)
    world.run(5)
    assert (list(world.copy()), world.lane().fault) == (["SKU"], None)


@pytest.mark.parametrize(
    ("status", "seen", "cleared"), [(400, False, True), (500, False, False), (400, True, False)]
)
def test_only_a_never_seen_sku_that_amazon_calls_invalid_is_let_go_and_only_by_a_refresh(
    world, status, seen, cleared
):
    world.add_seller(sweeps=False)
    inbox = Inbox(world.services)
    if seen:
        world.notify(world.amazon.create(SELLER, "US", "BAD"))
        world.run(5)
    world.amazon.inject(status, sku="BAD")
    for wait in (HOUR, 34 * HOUR):  # a refresh that comes before the alarm is an ordinary read
        inbox.refresh(sku="BAD")
        world.run(wait)
    assert world.work("BAD").failed

    assert inbox.refresh(failed=True) == 1
    world.run(10)
    work = world.work("BAD")
    assert (work.failed, work.dirty, work.due is not None) == (not cleared,) * 3
    assert list(world.copy()) == ["BAD"] * seen


def test_an_empty_seller_id_is_nobodys(world):
    world.add_seller(sweeps=False)
    world.amazon.inject(500, sku="BAD")
    world.notify(world.amazon.create(SELLER, "US", "BAD"))
    world.run(34 * HOUR)
    lanes, work = world.services.store.lanes, world.services.store.work
    assert (len(lanes.all()), len(list(work.in_trouble(FAILED)))) == (1, 1)
    assert lanes.all("") == lanes.registered("") == list(work.in_trouble(FAILED, "")) == []


def test_lanes_whose_workers_could_not_be_started_are_served_by_the_next_schedule(world):
    sellers = ["A1", "A2", "A3"]
    for seller in sellers:
        world.add_seller(seller, sweeps=False)
        world.services.turns.join(world.lane(seller).id, urgent=True)

    def intercept(role, service, operation, request, proceed):
        if (role, operation) == ("ingest", "start_execution"):
            raise aws_error("ThrottlingException")
        return proceed()

    world.aws.intercept = intercept
    world.notify(*(world.amazon.create(seller, "US", "SKU") for seller in sellers))
    world.run(15)
    assert not any(world.copy(seller) for seller in sellers)
    world.run(MINUTE)
    assert all(world.copy(seller) for seller in sellers)
