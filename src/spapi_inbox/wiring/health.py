"""Health, put together for the schedule and for operators."""

from functools import partial

from spapi_inbox.health import Health, Point, report
from spapi_inbox.health import sources as health_sources
from spapi_inbox.health.sources import Queues, Sources
from spapi_inbox.wiring.services import Services


def check(services: Services) -> Health:
    return report.check(sources(services))


def series(services: Services, minutes: int) -> list[Point]:
    return report.series(services.store.surveys, services.clock.now(), minutes)


def count_queues(services: Services) -> Queues:
    return health_sources.count_queues(services.aws("sqs"), services.environment, services.pool)


def sources(services: Services) -> Sources:
    return Sources(
        services.store,
        services.kinds_on,
        services.settings,
        services.clock,
        services.pool,
        partial(count_queues, services),
    )
