"""Promise 8: the verdict is not `ok` during a trouble that the deployment can know of.

Troubles are seen from outside: on the wire, in the queues and in the rows.
"""

from spapi_inbox.runtime.clock import MINUTE
from spapi_inbox.wiring import health
from tests.faults.broken import OK_MEANS_OK

# How long each trouble may last before the verdict must show it.
GRACE = {
    "a dead letter": 0,
    "an unfinished import": 0,
    "a seller who was never subscribed": 0,
    "a change that waits to be published": 20 * MINUTE,
    "a marketplace that refuses reads": 20 * MINUTE,
    "a marked listing that is not read": 20 * MINUTE,
    "a missing listing": 35 * MINUTE,
}


class Verdicts:
    def __init__(self, cloud, promises):
        self.unsubscribed = set()  # sellers
        self.importing = set()  # (seller, marketplace id)
        self._cloud = cloud
        self._promises = promises
        self._since = {}  # by trouble

    def overdue_troubles(self):
        """Call it each minute. Returns the troubles that the next heartbeat must show."""
        now = self._cloud.clock.now()
        self._since = {trouble: self._since.get(trouble, now) for trouble in self._troubles()}
        return {each for each, since in self._since.items() if now - since >= GRACE[each[0]]}

    def check(self, overdue):
        """After a heartbeat, given the troubles that were overdue before it."""
        if lasting := sorted(overdue.intersection(self._troubles())):
            verdict = health.check(self._cloud.services).verdict
            self._promises.require(verdict != "ok", OK_MEANS_OK, "ok, despite", lasting)
            self._cloud.chaos.fired.update({f"verdict checked: {kind}" for kind, *_ in lasting})

    def _troubles(self):
        """Each is its kind, and what tells it from a later one of that kind."""
        cloud, promises = self._cloud, self._promises
        if cloud.dlq:
            yield ("a dead letter",)
        if cloud.aws.dynamodb.stream:
            yield "a change that waits to be published", cloud.records_published
        for scope in self.importing:
            yield "an unfinished import", scope
        for seller in self.unsubscribed:
            yield "a seller who was never subscribed", seller
        for scope in promises.reads.refused:
            yield "a marketplace that refuses reads", scope
        for work in promises.work.values():
            if work.kind == "listing" and work.dirty:
                yield "a marked listing that is not read", work.key, work.applied_marks
        for key, copy in promises.copies.of.items():
            if copy.state == "missing":
                yield "a missing listing", key, copy.read.order
