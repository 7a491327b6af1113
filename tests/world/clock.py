"""Simulated time. Actors are greenlets, and only `sleep` passes control, so every run repeats."""

import heapq
from concurrent.futures import Executor, Future
from itertools import count

from greenlet import getcurrent, greenlet

from spapi_inbox.runtime.clock import Clock

START = 1_800_000_000.0


class SimulatedClock(Clock):
    """When the test itself sleeps, the actors run."""

    def __init__(self):
        self._now = START
        self._hub = getcurrent()
        self._sleepers = []
        self._order = count()

    def now(self):
        return self._now

    def sleep(self, seconds):
        until = self._now + seconds
        if getcurrent() is not self._hub:
            self._wake_at(until, getcurrent())
            self._hub.switch()
            return
        while self._sleepers and self._sleepers[0][0] <= until:
            self._now, _, actor = heapq.heappop(self._sleepers)
            actor.switch()
        self._now = until

    def spawn(self, function, after=0):
        """Start an actor. What it raises reaches the test."""
        self._wake_at(self._now + after, greenlet(function, parent=self._hub))

    def _wake_at(self, moment, actor):
        heapq.heappush(self._sleepers, (moment, next(self._order), actor))


class SimulatedExecutor(Executor):
    """Submitted jobs overlap in simulated time. `map` runs in turn, in the caller."""

    def __init__(self, clock):
        self._clock = clock

    def submit(self, function, /, *args):
        future = Future()

        def run():
            try:
                future.set_result(function(*args))
            except BaseException as error:
                future.set_exception(error)

        self._clock.spawn(run)
        return future

    def map(self, function, *iterables):
        return iter(list(map(function, *iterables)))
