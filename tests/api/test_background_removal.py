"""A removal that is started by one call and finished by others."""

import pytest

from spapi_inbox import Conflict, Inbox, NotFound
from spapi_inbox.admin.sellers.removals import LEASE, RETRY_AFTER
from spapi_inbox.store import erasure
from tests.api.test_erasure import STUBS, furnish, kinds, mentions
from tests.world import SELLER


class Crash(BaseException):
    pass


@pytest.fixture
def inbox(world, monkeypatch):
    monkeypatch.setattr(erasure, "PAGE", 2)  # so that a small seller takes many pages
    furnish(world, SELLER)
    return Inbox(world.services)


def test_starting_stops_the_seller_at_once_and_erases_nothing(world, inbox):
    started_at = world.clock.now()
    shown = inbox.start_removal(SELLER)
    assert world.clock.now() == started_at
    assert {(each.status, each.removal) for each in shown} == {("removing", "running")}
    assert len(world.copy()) == 20
    with pytest.raises(Conflict, match="unfinished"):
        inbox.add_seller(SELLER, "US", world.amazon.add_seller(SELLER))


def test_slices_of_one_page_each_finish_it_despite_repeated_requests(world, inbox):
    inbox.start_removal(SELLER)
    slices = 0
    while inbox.continue_removals(within=0):
        inbox.start_removal(SELLER)
        slices += 1
        assert slices < 200
    assert slices > 20
    assert mentions(world, SELLER).keys() == STUBS
    with pytest.raises(NotFound):
        inbox.sellers(SELLER)


def test_one_marketplace_is_erased_in_slices_while_the_others_stay(world, inbox):
    world.add_seller(SELLER, ["CA"])
    world.run(30)
    shown = inbox.start_removal(SELLER, "US")
    assert [(each.status, each.removal) for each in shown] == [
        ("active", None),
        ("active", "running"),
    ]
    assert not all(inbox.continue_removals(within=0) for _ in range(300))
    assert (world.copy(), list(world.copy(marketplace="CA"))) == ({}, ["HELD"])
    assert {each.removal for each in inbox.sellers()} == {None}


@pytest.mark.parametrize("every", [3, 11])
def test_crashes_after_any_write_only_delay_it(world, inbox, every):
    writes = 0

    def crash(role, service, operation, request, proceed):
        nonlocal writes
        reply = proceed()
        if operation.startswith(("put", "update", "delete", "batch_write")):
            writes += 1
            if writes % every == 0 and writes < 90:
                raise Crash
        return reply

    world.aws.intercept = lambda role, *call: (
        crash(role, *call) if role == "operator" else call[-1]()
    )
    with pytest.raises(Crash):  # noqa: PT012 - either call may be the one that crashes
        inbox.start_removal(SELLER)
        inbox.continue_removals(within=600)
    for _ in range(40):
        world.run(LEASE + 1)
        try:
            inbox.continue_removals(within=600)
            break
        except Crash:
            pass
    assert mentions(world, SELLER).keys() == STUBS


def test_a_second_run_leaves_a_removal_to_the_one_that_has_it(world, inbox):
    inbox.start_removal(SELLER)
    world.clock.spawn(lambda: inbox.continue_removals(within=600))
    world.run(1)
    writes = world.aws.dynamodb.writes
    assert inbox.continue_removals(within=600) is False
    assert world.aws.dynamodb.writes == writes
    world.run(30)
    assert mentions(world, SELLER).keys() == STUBS


def test_a_failed_unsubscribe_shows_and_is_tried_again(world, inbox):
    inbox.start_removal(SELLER)
    with world.amazon.inject(500, operation="deleteSubscriptionById"):
        inbox.continue_removals(within=600)
    assert "listing" not in kinds(mentions(world, SELLER))
    assert "HTTP 500" in inbox.sellers(SELLER)[0].removal_detail
    world.run(RETRY_AFTER + 1)
    inbox.continue_removals(within=600)
    assert mentions(world, SELLER).keys() == STUBS
