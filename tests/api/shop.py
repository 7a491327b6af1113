"""A small catalogue with one listing of each kind, shared by the API's and the commands' tests."""

import json

from spapi_inbox import Inbox
from spapi_inbox.local.simulator.documents import Issue
from tests.world import SELLER

OTHER = "A2OTHER"
US, CA, DE = "ATVPDKIKX0DER", "A2EUQ1WTGCTBG2", "A1PA6795UKMFR9"
ODD_SKUS = ["-dash", " padded ", "a,b#c/d%2F+e", "Größe-商品", '=HYPERLINK("x")', "two\nlines"]


def stock(world):
    """SELLER in US and CA, and OTHER in DE, imported. In US, GONE is deleted and LOST missing."""
    amazon = world.amazon
    world.add_seller(SELLER, ["US", "CA"], sweeps=False)
    world.add_seller(OTHER, ["DE"], sweeps=False)
    for where in ((SELLER, "US"), (SELLER, "CA"), (OTHER, "DE")):
        amazon.create(*where, "SHARED", asin="B0SHARED00")
    amazon.create(SELLER, "US", "OFF", buyable=False)
    amazon.create(SELLER, "US", "WARNED", issues=[Issue(severity="WARNING")])
    hidden = [Issue(enforcement="SEARCH_SUPPRESSED")]
    amazon.create(SELLER, "US", "HIDDEN", issues=hidden)
    amazon.create(SELLER, "US", "GONE", buyable=False, issues=hidden)
    amazon.create(SELLER, "US", "LOST")
    Inbox(world.services).start_sweep()
    world.run(30)
    world.notify(amazon.delete(SELLER, "US", "GONE"))
    world.run(11 * 60)
    world.notify(amazon.delete(SELLER, "US", "LOST"))
    world.run(5)


def imported(world, skus, **fields):
    world.add_seller()
    world.amazon.seed_catalogue(SELLER, "US", skus, **fields)
    world.run(60)


def json_rows(result):
    assert result.exit_code == 0, result.output
    return [json.loads(line) for line in result.stdout.splitlines()]
