"""Health, put together for the commands and the console."""

from spapi_inbox.health import Health, Point, facts, report
from spapi_inbox.health.facts import Queues
from spapi_inbox.wiring.services import Services


def check(services: Services) -> Health:
    return report.check(services)


def series(services: Services, minutes: int) -> list[Point]:
    return report.series(services, minutes)


def count_queues(services: Services) -> Queues:
    return facts.count_queues(services)
