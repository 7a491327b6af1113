"""The commit, when the real ingest function dies after it or DynamoDB refuses it."""

from queue import Queue

import pytest

from spapi_inbox.local.observer import notification_id, wait_for
from spapi_inbox.local.simulator import version_of
from spapi_inbox.store.table import Write
from spapi_inbox.store.work_rows import row_key
from tests.e2e import tap
from tests.e2e.deployed import listing_key

pytestmark = pytest.mark.xdist_group("e2e")


class HeldAnswers:
    """Keeps each of Amazon's answers about a SKU in flight until it is let go."""

    def __init__(self, amazon, sku):
        self._asked, self._let_go = Queue(), Queue()

        def hold(call, response):
            if sku in call.skus:
                self._asked.put(response.status)
                self._let_go.get(timeout=60)

        amazon.after_answer = hold

    def next_status(self):
        return self._asked.get(timeout=60)

    def let_go(self):
        self._let_go.put(None)


def test_the_reference_trace(stack):
    seller, sku, amazon = "A1TRACE", "TRACED", stack.amazon
    key = listing_key(stack.add_lane(seller), sku)
    first = amazon.create(seller, "US", sku)
    message, answers = amazon.notification(first), HeldAnswers(amazon, sku)

    def state():
        """Generation, applied generation, dirty, and which version of Amazon's is stored."""
        work, document = stack.work(key), stack.services.store.records.get([key]).get(key)
        stored = version_of(document.item) if document else None
        return work.generation, work.applied_generation, work.dirty, stored

    def inbox_rows():
        return len(stack.services.store.inbox.find(notification_id(message)))

    # The process dies right after the commit, before acknowledging.
    (stack.folder / tap.KILL_AFTER_COMMIT).touch()
    with stack.first_receive(message) as reply:
        assert "died" in reply["errorMessage"]
        assert (state(), inbox_rows()) == ((1, 0, True, None), 1)

    # The message is delivered again.
    wait_for("the acknowledgement", lambda: not stack.depth(stack.environment.queue_url))
    [line] = stack.logged("Ingest", notification_id=notification_id(message))
    assert line["message"] == "Duplicate"
    assert (state(), inbox_rows()) == ((1, 0, True, None), 1)

    # The first read. The wake-up died with the process, so it is left to the schedule.
    stack.tick()
    assert answers.next_status() == 200
    answers.let_go()
    stack.clean(sku, seller)
    assert state() == (1, 1, False, 1)

    # A notification with an older event time still causes a read.
    second = amazon.edit(seller, "US", sku, quantity=2)
    stack.send([amazon.notification(second, happened_at=first.changed_at - 3600)])
    assert answers.next_status() == 200
    assert state() == (2, 1, True, 1)

    # Another arrives while that read is in flight, and supersedes it.
    stack.send([amazon.notification(amazon.edit(seller, "US", sku, quantity=3))])
    wait_for("the third mark", lambda: stack.work(key).generation == 3)
    amazon.inject(500, sku=sku, times=1)
    answers.let_go()
    assert answers.next_status() == 500
    assert state() == (3, 1, True, 1)

    # The next read fails.
    answers.let_go()
    assert answers.next_status() == 200
    assert state() == (3, 1, True, 1)

    # A later read succeeds.
    answers.let_go()
    stack.clean(sku, seller)
    assert state() == (3, 3, False, 3)


def test_a_failed_transaction_leaves_neither_inbox_row_nor_work(stack):
    seller, sku = "A1REFUSED", "TWICE"
    lane = stack.add_lane(seller, ["US", "CA"])
    listings = [stack.amazon.create(seller, country, sku) for country in ("US", "CA")]
    message = stack.amazon.notification(listings[0], channel="sqs")
    del message["Payload"]["MarketplaceId"]  # so it marks both
    keys = [listing_key(lane, sku, country) for country in ("US", "CA")]
    table, id = stack.services.store.table, notification_id(message)
    # DynamoDB cannot add to this generation, so it refuses one of the three writes.
    spoilt = row_key(keys[0])
    table.write(Write(spoilt, {"generation": "text", "revision": 0}))

    with stack.first_receive(message) as reply:
        assert reply == {"batchItemFailures": [{"itemIdentifier": "first"}]}
        [line] = stack.logged("Ingest", notification_id=id)
        assert "TransactWriteItems" in line["exception"]
        assert (stack.services.store.inbox.find(id), stack.work(keys[1])) == ([], None)
        table.write(Write(spoilt))

    wait_for("the second delivery", lambda: stack.services.store.inbox.find(id))
    assert [stack.work(key).generation for key in keys] == [1, 1]
