"""Followers of the world's change log that a test steps a page at a time."""

from functools import partial

from spapi_inbox import Inbox
from spapi_inbox.admin.copies import Copies
from spapi_inbox.kinds.listings.work import LISTING
from spapi_inbox.sync.database import Database, Stack
from spapi_inbox.sync.engines import engine_for
from spapi_inbox.sync.follower import Follower
from spapi_inbox.sync.schema import Schema
from tests.sync.tables import comparable
from tests.world import SELLER


def pages(world, tables, *, limit=3, follow=False, changes=None, flats=None, notes=None):
    services = world.services
    schema = Schema(flats or {str(kind.record): kind.flat for kind in services.kinds})
    stack = Stack(world.environment.name, Inbox(services).change_log_id)
    database = Database(engine_for(tables.url), schema, stack)
    changes = changes or partial(Inbox(services).changes, limit=limit)
    note = (notes if notes is not None else []).append
    try:
        yield from Follower(changes, database, world.clock, services.jobs, note).run(follow=follow)
    finally:
        database.close()


def sync(world, tables, **options):
    """Returns how many changes it wrote."""
    world.events()
    return sum(page.changes for page in pages(world, tables, **options))


def edit(world, sku, **fields):
    world.notify(world.amazon.edit(SELLER, "US", sku, **fields))
    world.run(10)
    world.events()


def the_copy(world):
    """Every listing, found by its work row and not through the log."""
    store = world.services.store
    keys = [
        work.key
        for lane in store.lanes.registered()
        for marketplace_id in lane.marketplace_ids
        for work in store.work.scan(LISTING, lane.id, marketplace_id)
    ]
    copies = Copies(store.records, world.kinds).get(keys).values()
    assert copies
    return comparable(copy.as_dict() for copy in copies)
