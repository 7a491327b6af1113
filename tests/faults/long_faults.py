"""Faults that last for hours. Each is a context manager, given a schedule and its chance."""

from contextlib import contextmanager

from spapi_inbox.runtime.clock import HOUR

LONG_FAULTS = {}


def long_fault(name):
    def register(function):
        LONG_FAULTS[name] = contextmanager(function)
        return function

    return register


@long_fault("hours of lag")
def lag(schedule, rng):
    schedule.lag = rng.uniform(0.5, 3) * HOUR
    yield
    schedule.lag = 0


@long_fault("hours of false 404s")
def false_404s(schedule, rng):
    with _in_a_marketplace(schedule, rng, "not_found", rng.choice((1, 1, 0.9, 0.6))):
        yield


@long_fault("hours of stale answers")
def stale_answers(schedule, rng):
    schedule.change(schedule.keys[0], only="issues")  # which does not move the listing's date
    schedule.run(10)
    with _in_a_marketplace(schedule, rng, "stale", rng.choice((1, 0.5, 0.2))):
        yield


@long_fault("hours of partial answers")
def partial_answers(schedule, rng):
    kind = rng.choice(("partial", "no_summary"))
    with _in_a_marketplace(schedule, rng, kind, rng.choice((1, 0.5, 0.2))):
        yield


@long_fault("a marketplace answers 403")
def forbidden_marketplace(schedule, rng):
    with _in_a_marketplace(schedule, rng, 403, 1):
        yield


@long_fault("a marketplace is closed")
def closed_marketplace(schedule, rng):
    scope = rng.choice(schedule.keys)[:2]
    schedule.cloud.amazon.close_marketplace(*scope)
    yield
    schedule.cloud.amazon.reopen_marketplace(*scope)


@long_fault("the publisher is stopped")
def stopped_publisher(schedule, rng):
    schedule.cloud.publisher_stopped = True
    yield
    schedule.cloud.start_publisher()


@long_fault("no worker starts")
def stopped_workers(schedule, rng):
    schedule.cloud.workers_stopped = True
    yield
    schedule.cloud.workers_stopped = False


def _in_a_marketplace(schedule, rng, kind, probability):
    seller, marketplace, _ = rng.choice(schedule.keys)
    inject = schedule.cloud.amazon.inject
    return inject(kind, seller=seller, marketplace=marketplace, probability=probability)
