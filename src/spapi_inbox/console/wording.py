"""The templates' filters: times, numbers and ids formatted for reading."""

import re
from collections.abc import Callable
from datetime import datetime
from typing import Any

from spapi_inbox.admin.display import indented, printable
from spapi_inbox.domain.marketplaces import MARKETPLACES
from spapi_inbox.health.conditions import duration
from spapi_inbox.runtime.clock import Clock, iso, parse_time

Moment = str | datetime
COMMAND = re.compile(r"`(spapi-inbox [\w -]+)`")  # any other backtick may be part of a SKU


def filters(clock: Clock) -> dict[str, Callable[..., Any]]:
    def relative(moment: Moment) -> str:
        age = clock.now() - _seconds(moment)
        return f"{duration(age)} ago" if age > -1 else f"in {duration(-age)}"

    return {
        "relative": relative,
        "iso": lambda moment: iso(_seconds(moment)),
        "duration": duration,
        "delay": lambda seconds: f"{seconds:.1f} s" if seconds < 60 else duration(seconds),
        "number": "{:,}".format,
        "country": lambda id: MARKETPLACES[id].country if id in MARKETPLACES else id,
        "split_at_commands": COMMAND.split,
        "printable": printable,
        "indented": indented,
    }


def _seconds(moment: Moment) -> float:
    if isinstance(moment, datetime):
        return moment.timestamp()
    return parse_time(moment) or 0
