"""Background work beside a client of the user's own, which shares the seller's quota."""

import pytest

from spapi_inbox.amazon.pacer import Pacer
from spapi_inbox.kinds.listings.work import LISTING
from tests.api.shop import US
from tests.world import SELLER, World

SEARCH = "searchListingsItems"


class Neighbour:
    """Searches twice a second, whatever the answers."""

    def __init__(self, world, calls, after=0):
        self.statuses = []
        self._world = world
        self._headers = {"x-amz-access-token": world.services.amazon(world.lane()).login.token()}
        for number in range(calls):
            world.clock.spawn(self._call, after + number / 2)

    def _call(self):
        url = f"http://127.0.0.1/na/listings/2021-08-01/items/{SELLER}?marketplaceIds={US}"
        answer = self._world.amazon.handle("GET", f"{url}&pageSize=1", self._headers)
        self.statuses.append(answer.status)


def importing(listings, **settings):
    world = World(**settings)
    world.amazon.add_seller(SELLER)
    world.amazon.seed_catalogue(SELLER, "US", listings)
    world.add_seller()
    return world


def calls_a_second(world, seconds):
    world.amazon.reset_counts()
    world.run(seconds)
    return world.amazon.count(SEARCH, 200) / seconds


@pytest.mark.parametrize(("share", "rate"), [("auto", 5), (0.4, 2)])
def test_an_undisturbed_import_takes_its_whole_share(share, rate):
    world = importing(900, quota_share=share)
    world.run(4)
    assert calls_a_second(world, 8) == pytest.approx(rate, abs=0.25)


def test_one_stray_throttle_does_not_halve_an_import():
    world = importing(900)
    world.run(2)
    world.amazon.inject(429, operation=SEARCH, times=1)
    world.run(4)
    assert calls_a_second(world, 6) > 4.5


def test_an_import_that_meets_throttling_leaves_room_across_hand_overs():
    world = importing(2000)
    neighbour = Neighbour(world, calls=100, after=1)
    world.run(52)  # an invocation hands over after 40 s
    assert neighbour.statuses[:50].count(429) <= 2
    assert neighbour.statuses[50:] == [200] * 50
    assert world.amazon.count(SEARCH, 200) - 100 > 2.3 * 50


def test_notified_reads_are_not_held_to_the_share():
    world = World(quota_share=0.1)
    world.add_seller(sweeps=False)
    world.notify(*(world.amazon.create(SELLER, "US", f"SKU-{n}") for n in range(400)))
    assert world.run_until(lambda: len(world.copy()) == 400, within=10) <= 5


def test_the_whole_quota_is_taken_again_once_throttling_has_ended():
    world, operation = World(), LISTING.quota.operation
    pacer = Pacer(world.clock)
    for _ in range(2):
        world.run(1)
        pacer.record_throttle(operation, world.clock.now())
    for wait, held_back in ((290, True), (20, False)):
        world.run(wait)
        pacer = Pacer(world.clock, pacer.to_json())
        pacer.record_background(operation, "auto")
        assert (pacer.background_ready_at(operation) > world.clock.now()) is held_back
