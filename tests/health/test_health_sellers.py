"""The rules about a seller's authorisation and removal."""

import pytest

from spapi_inbox import Inbox
from spapi_inbox.runtime.clock import DAY, MINUTE
from tests.health.test_health_rules import breaks, imported, recovers
from tests.world import SELLER


def age(world, days):
    world.services.store.lanes.change(world.lane().id, authorised_at=world.clock.now() - days * DAY)


def add_again(world, *, by_code):
    token = world.amazon.add_seller(SELLER)
    code = world.amazon.accounts.issue_code(token, world.clock.now())
    secret = {"code": code} if by_code else {"refresh_token": token}
    Inbox(world.services).add_seller(SELLER, subscribe=False, **secret)
    world.run(2 * MINUTE)


@pytest.mark.parametrize("by_code", [True, False])
def test_a_public_application_is_warned_30_days_before_the_year_ends(by_code):
    world = imported(public_application=not by_code)
    add_again(world, by_code=by_code)
    age(world, 334.9)
    assert world.broken() == set()
    age(world, 335.1)
    breaks(world, "reauthorisation", "warning", "authorisation ends on")
    add_again(world, by_code=False)
    recovers(world)
    age(world, 366)
    breaks(world, "reauthorisation", "warning", "ran out on")


def test_adding_a_seller_again_with_the_same_token_does_not_put_the_warning_off():
    world = imported(public_application=True)
    age(world, 340)
    token = world.services.store.secrets.refresh_token(world.lane().id)
    Inbox(world.services).add_seller(SELLER, ["US"], token)
    breaks(world, "reauthorisation", "warning", "authorisation ends on")


def test_a_private_application_needs_no_reauthorisation():
    world = imported()
    age(world, 400)
    assert world.broken() == set()


def test_a_removal_shows_while_it_runs_and_alarms_when_it_stops():
    world = imported()
    world.add_seller("A2OTHER")
    inbox = Inbox(world.services)
    inbox.start_removal("A2OTHER")
    world.run(2 * MINUTE)
    breaks(world, "removing", "warning", "still erasing")
    reason = breaks(world, "stuck-removal", "warning", "A2OTHER", within=25 * MINUTE)
    assert reason.command == "spapi-inbox sellers remove A2OTHER"
    inbox.continue_removals(within=600)
    recovers(world)
