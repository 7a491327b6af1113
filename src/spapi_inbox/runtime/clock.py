"""Time, passed in so that tests can run days in an instant."""

import re
import time
from datetime import UTC, datetime

MINUTE = 60
HOUR = 60 * MINUTE
DAY = 24 * HOUR
_UNITS = {"s": 1, "m": MINUTE, "h": HOUR, "d": DAY}
_YEAR_1 = datetime(1, 1, 1, tzinfo=UTC).timestamp()
_END_OF_YEAR_9999 = datetime(9999, 12, 31, 23, 59, 59, tzinfo=UTC).timestamp()
_LATEST = datetime(9999, 1, 1, tzinfo=UTC).timestamp()


class Clock:
    """The wall clock, in seconds since the epoch."""

    def now(self) -> float:
        return time.time()

    def sleep(self, seconds: float) -> None:
        time.sleep(seconds)


def iso(moment: float) -> str:
    """ISO 8601 in UTC to the millisecond. Always the same width, so it sorts as text."""
    moment = min(max(moment, _YEAR_1), _END_OF_YEAR_9999)  # an offset can push a time past either
    text = datetime.fromtimestamp(moment, UTC).isoformat(timespec="milliseconds")
    return text.replace("+00:00", "Z")


def parse_time(text: object) -> float | None:
    """Read an ISO 8601 time, in UTC unless it says otherwise. None if it isn't one."""
    try:
        moment = datetime.fromisoformat(str(text))
        return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
    except (ValueError, OverflowError):
        return None


def parse_bound(text: str, now: float) -> float | None:
    """One end of a search: an ISO 8601 time, or an age such as 2h. None if it is neither.

    No record is dated before 1970 or in 9999, so the time is clamped to that range.
    """
    if ago := re.fullmatch(r"([0-9]{1,4})([smhd])", text):
        return now - int(ago[1]) * _UNITS[ago[2]]
    moment = parse_time(text)
    return None if moment is None else min(max(moment, 1), _LATEST)
