"""Stopping a foreground command so that its clean-up runs."""

import signal
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NoReturn

_STOPS = (signal.SIGINT, signal.SIGTERM)


@contextmanager
def interruptible() -> Iterator[None]:
    """Raise KeyboardInterrupt on the first SIGINT or SIGTERM. Later ones cannot cut clean-up short.

    SIGINT is claimed too, because a shell starts background jobs with it ignored.
    """

    def interrupt(*_: object) -> NoReturn:
        for stop in _STOPS:
            signal.signal(stop, signal.SIG_IGN)
        raise KeyboardInterrupt

    before = {stop: signal.signal(stop, interrupt) for stop in _STOPS}
    try:
        yield
    finally:
        for stop, handler in before.items():
            signal.signal(stop, handler)
