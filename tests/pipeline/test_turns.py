"""Who is read when: within a lane, and among lanes."""

from dataclasses import replace

from spapi_inbox.work import HOT_AFTER, HOT_READ_EVERY
from tests.world import SELLER


def test_a_notified_hot_key_waits_for_its_time_with_the_worker_at_hand(world):
    world.add_seller(sweeps=False)
    world.notify(world.amazon.create(SELLER, "US", "HOT"))
    world.run(5)
    ticket = world.work("HOT")
    hot = replace(ticket, rapid_reads=HOT_AFTER, read_at=world.clock.now())
    assert world.services.work.complete(ticket, hot)
    ticket_reads = []

    def count_ticket_reads(role, service, operation, request, call):
        if (role, operation) == ("reconcile", "batch_get_item"):
            ticket_reads.append(request)
        return call()

    world.aws.intercept = count_ticket_reads
    world.amazon.reset_counts()
    world.notify(world.amazon.edit(SELLER, "US", "HOT", quantity=7))
    world.run(HOT_READ_EVERY - 0.1)
    assert (world.amazon.count(), len(ticket_reads)) == (0, 1)
    world.run(1)
    assert world.copy() == world.truth()
