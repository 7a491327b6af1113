"""When to read a clean key again. Amazon's reads lag its notifications, and can be stale."""

from collections.abc import Sequence

from spapi_inbox.runtime.clock import DAY, HOUR, MINUTE

# While reads contradict a notification: steadily for the lags that Amazon has, then ever slower.
STEADY_EVERY = 25 * MINUTE
STEADY_FOR = 2 * HOUR + STEADY_EVERY
GIVE_UP_AFTER = DAY


def next_recheck(
    delays: Sequence[int],
    notified_at: float | None,
    sent_at: float,
    *,
    changed: bool,
    contradicted: bool,
) -> float | None:
    """When the read sent at `sent_at` is rechecked, if it is. No `delays` turns rechecks off."""
    if not delays:
        return None
    times = [sent_at + delays[0]] if changed else []
    if notified_at is not None:
        age = sent_at - notified_at
        times += [notified_at + delay for delay in delays if delay > age + 1]
        if contradicted and age < GIVE_UP_AFTER:
            wait = STEADY_EVERY if age < STEADY_FOR else min(age, GIVE_UP_AFTER - age)
            times.append(sent_at + wait)
    return min(times, default=None)
