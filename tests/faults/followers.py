"""A follower of the change log, and what it must hold in the end."""

from math import inf

from botocore.exceptions import BotoCoreError, ClientError

from spapi_inbox import CursorExpired, Inbox
from tests.faults import rows
from tests.faults.broken import FOLLOWER_MISSES_NOTHING
from tests.faults.chaos import Killed


class Follower:
    """Keeps records and a cursor that outlast its process, as a database would."""

    def __init__(self):
        self.held = {}  # by (seller, marketplace id, name)
        self.cursor = None
        self.expiries = 0

    def step(self, inbox, limit=500, applies=None):
        """Take a page, or only the first items that `applies(count)` allows. Returns `more`."""
        try:
            page = inbox.changes(self.cursor, limit=limit)
        except CursorExpired:
            self.held, self.cursor = {}, None
            self.expiries += 1
            return True
        count = applies(len(page.items)) if applies else len(page.items)
        for change in page.items[:count]:
            self._apply(change)
            self.cursor = change.cursor
        if count < len(page.items):
            return True
        self.cursor = page.cursor
        return page.more

    def catch_up(self, inbox, limit=500):
        while self.step(inbox, limit):
            pass
        return self

    def check(self, world, require):
        copy = rows.the_copy(world.aws.dynamodb.rows, world.aws.s3.objects)
        wrong = [key for key in copy | self.held if copy.get(key) != self.held.get(key)]
        require(not wrong, FOLLOWER_MISSES_NOTHING, "a follower differs from the copy in", wrong)

    def _apply(self, change):
        key, record = (change.seller_id, change.marketplace_id, change.id), change.record
        if change.kind != "seller" and record is None:
            self.held.pop(key, None)
        elif change.kind != "seller":
            self.held[key] = record["state"], record["revision"], record["item"]
        elif record:
            self.held[key] = record["status"] == "paused", list(record["marketplace_ids"])
        else:
            self.held = {key: each for key, each in self.held.items() if key[0] != change.seller_id}


def follow_with_faults(follower, cloud, rng, naps):
    """Until the calm, it crashes at any call or item and sleeps for one of `naps` at a time."""

    def applies(count):
        crashes = count and cloud.chaos.strikes("crash within a page")
        return rng.randrange(count) if crashes else count

    process = None
    while not cloud.calm:
        if not process or process.dead:
            process = cloud.new_process("follow")
            process.deadline, inbox = inf, Inbox(process.services)
        try:
            more = follower.step(inbox, rng.choice((1, 2, 5, 500)), applies)
        except (Killed, ClientError, BotoCoreError):
            more = True
        cloud.clock.sleep(rng.choice(naps) if not more or rng.random() < 0.2 else 0)
