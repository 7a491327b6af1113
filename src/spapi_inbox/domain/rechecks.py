"""When to read a clean key again. Amazon's reads lag its notifications, and can be stale."""

from collections.abc import Sequence

from spapi_inbox.runtime.clock import DAY, HOUR, MINUTE

# While reads contradict a notification, and after a doubtful answer is saved: rechecks are steady
# for as long as Amazon is known to lag, and then back off.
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
    unsettled_since: float | None = None,
) -> float | None:
    """When the read sent at `sent_at` is rechecked, if it is. No `delays` turns rechecks off."""
    if not delays:
        return None
    times = [sent_at + delays[0]] if changed else []
    if notified_at is not None:
        times += [notified_at + delay for delay in delays if delay > sent_at - notified_at + 1]
    for since in (notified_at if contradicted else None, unsettled_since):
        if since is not None and (age := sent_at - since) < GIVE_UP_AFTER:
            wait = STEADY_EVERY if age < STEADY_FOR else min(age, GIVE_UP_AFTER - age)
            times.append(sent_at + wait)
    return min(times, default=None)
