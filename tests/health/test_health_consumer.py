"""Events that a consumer never got keep the verdict from being ok."""

from dataclasses import replace

import pytest

from tests.health.test_health_rules import breaks, imported, recovers
from tests.world import ROLES


@pytest.mark.parametrize("queue", ["events-dlq", "events-rule-dlq"])
def test_a_message_in_a_dlq_of_the_consumer_queue_is_failing(queue):
    world = imported()
    world.environment = replace(world.environment, consumer_dlq_urls="events-dlq events-rule-dlq")
    world.functions = {role: world.new_services(role) for role in ROLES}
    world.services = world.functions["operator"]
    world.aws.sqs.waiting[queue] = 1
    breaks(world, "dead-letters", "failing", "consumer queue's DLQs")
    world.aws.sqs.waiting[queue] = 0
    recovers(world)
