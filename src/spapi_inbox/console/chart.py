"""The geometry of the overview's charts: a bar for each minute, in SVG's coordinates."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import chain, count

from spapi_inbox.admin.triage.health import HealthPoint
from spapi_inbox.health.conditions import duration
from spapi_inbox.runtime.clock import DAY, HOUR, MINUTE, iso

MINUTES = 120
STEP = 4  # the width of a minute
HEIGHT = 100
LABEL_EVERY = 30 * MINUTE
_ROUND_AGES = (10, 30, MINUTE, 4 * MINUTE, 10 * MINUTE, 30 * MINUTE, HOUR, 4 * HOUR, 12 * HOUR)


@dataclass(frozen=True)
class Bar:
    x: int
    height: float  # at least 1, so that a quiet minute differs from one with no heartbeat
    label: str


@dataclass(frozen=True)
class Chart:
    bars: list[Bar]
    levels: list[tuple[float, str]]  # y and label
    times: list[tuple[int, str]]  # x and label
    width: int = MINUTES * STEP
    height: int = HEIGHT


def flow(points: list[HealthPoint], now: float) -> Chart:
    values = {point.at.timestamp(): float(point.received) for point in points}
    tops = (digit * 10**power for power in count(1) for digit in (1, 2, 4, 6))
    top = next(top for top in tops if top >= max(values.values(), default=0))
    return _chart(values, top, now, "{:,.0f}".format)


def freshness(points: list[HealthPoint], now: float) -> Chart:
    values = {point.at.timestamp(): point.oldest_dirty_age for point in points}
    tops = chain(_ROUND_AGES, (DAY * 2**power for power in count()))
    top = next(top for top in tops if top >= max(values.values(), default=0))
    return _chart(values, top, now, lambda age: duration(age).replace("minutes", "min"))


def _chart(
    values: dict[float, float], top: int, now: float, label: Callable[[float], str]
) -> Chart:
    first = (int(now // MINUTE) - MINUTES + 1) * MINUTE
    minutes = [(number * STEP, first + number * MINUTE) for number in range(MINUTES)]
    return Chart(
        bars=[
            Bar(x, max(round(values[at] / top * HEIGHT, 1), 1), f"{_time(at)}: {label(values[at])}")
            for x, at in minutes
            if at in values
        ],
        levels=[(HEIGHT * (1 - share), label(top * share)) for share in (0, 0.5, 1)],
        times=[(x, _time(at)) for x, at in minutes if at % LABEL_EVERY == 0],
    )


def _time(moment: float) -> str:
    return iso(moment)[11:16]
