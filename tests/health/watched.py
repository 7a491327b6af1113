"""A world whose schedule also reports health, and whose queues have a depth."""

from collections import defaultdict

from spapi_inbox.domain.work import Cause, Mark, WorkKey
from spapi_inbox.health.rules import WATCHED, bit
from spapi_inbox.kinds.registry import AUDIT
from spapi_inbox.runtime.telemetry import Metric
from spapi_inbox.wiring import health, schedule
from tests.world import World
from tests.world.aws import Sqs


class Depths(Sqs):
    def __init__(self):
        super().__init__()
        self.waiting, self.in_flight = defaultdict(int), defaultdict(int)

    def get_queue_attributes(self, **request):
        counts = {
            "ApproximateNumberOfMessages": self.waiting[request["QueueUrl"]],
            "ApproximateNumberOfMessagesNotVisible": self.in_flight[request["QueueUrl"]],
        }
        return {"Attributes": {name: str(counts[name]) for name in request["AttributeNames"]}}


def count_as_subscribed(services, lane):
    """Leave the row that `subscriptions reconcile` does, but with no daily audit to come."""
    key = WorkKey(lane.id, AUDIT)
    services.store.work.mark(lane, [Mark(key, Cause.OPERATOR)])
    ticket = services.store.work.tickets([key])[key]
    services.store.work.complete(ticket, ticket.read(services.clock.now()))


class WatchedWorld(World):
    def __init__(self, **options):
        super().__init__(**options)
        self.aws.sqs = Depths()
        self.scheduled = True
        self.working = True  # when false, workers die as they start
        self.publishing = True  # when false, nothing reads the stream
        self.heartbeats = []

    def add_seller(self, *where, subscribed=True, **options):
        lanes = super().add_seller(*where, **options)
        for lane in lanes if subscribed else ():
            count_as_subscribed(self.services, lane)
        return lanes

    def tick(self):
        if self.scheduled:
            schedule.tick(self.functions["schedule"])
            self.heartbeats += self.functions["schedule"].meter.drain()[1][Metric.HEARTBEAT]
        if self.publishing:
            self.events()

    def execute(self, state):
        if self.working:
            super().execute(state)

    def health(self):
        return health.check(self.services)

    def broken(self):
        return {reason.rule for reason in self.health().reasons}

    def alarms(self):
        """The rules whose bit was set in the last heartbeat."""
        return {rule.name for rule in WATCHED if self.heartbeats[-1] & bit(rule)}

    def announce(self, type, payload):
        """Deliver a notification that is not about a listing."""
        metadata = {
            "applicationId": self.services.settings.application_ids[0],
            "subscriptionId": "subscription",
            "notificationId": f"{type}-{self.clock.now()}",
        }
        message = {"notificationType": type, "payload": payload, "notificationMetadata": metadata}
        assert self.deliver(message | {"payloadVersion": "1.0"}) == []
