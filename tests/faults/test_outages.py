"""Long outages, with the queue, the state machine and the stream retrying as they are deployed."""

import pytest

from spapi_inbox.runtime.clock import DAY, HOUR, MINUTE
from tests.faults.schedule import MAIN, SKUS, US, Schedule


@pytest.fixture
def schedule():
    """A seller who has been imported. Only the test puts in faults."""
    schedule = Schedule(seed=0, share=0)
    schedule.add_seller(MAIN, [US], SKUS)
    schedule.run(5 * MINUTE)
    with schedule.promises.reading_the_log():
        yield schedule


@pytest.mark.parametrize("how", ["AWS 5xx", "throttling", "hang"])
def test_two_hours_without_dynamodb_dead_letter_nothing(schedule, how):
    cloud = schedule.cloud
    if how == "hang":
        cloud.batch_size = 1  # records that really hang side by side take turns here
    schedule.change()
    schedule.run(0.3)  # so that the outage also catches a read
    cloud.chaos.dynamodb_down = how
    for _ in range(24):
        schedule.change()
        schedule.run(5 * MINUTE)
    waiting = list(cloud.queue)
    assert len(waiting) > 10
    cloud.chaos.dynamodb_down = None

    cloud.run_until(lambda: not cloud.queue, within=3 * HOUR, step=MINUTE)
    assert cloud.dlq == []
    assert max(message.receives for message in waiting) == 4
    schedule.settle()


@pytest.mark.parametrize(
    ("how", "lasts"),
    [(503, DAY), (429, HOUR), ("timeout", HOUR), ("not_json", HOUR), ("empty", HOUR)],
)
def test_an_outage_at_amazon_fails_no_work_and_costs_no_attempt(schedule, how, lasts):
    cloud = schedule.cloud
    outage = cloud.amazon.inject(how)
    schedule.finish_feed()
    for _ in range(24):
        schedule.change()
        schedule.run(lasts / 24)
        assert not any(row.get("attempts") for row in cloud.aws.dynamodb.rows.values())
    assert 24 < outage.hits < lasts / 5  # it keeps probing, and slowly
    assert schedule.promises.differences(schedule.keys)
    assert cloud.dlq == []
    outage.clear()
    schedule.settle()
