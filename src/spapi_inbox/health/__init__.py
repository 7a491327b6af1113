"""Whether the copy can be trusted, and if not, why not.

Each minute the schedule takes a `survey` of the lanes. With a few fresh reads it makes up the
`readings`. The `rules` judge those by their `conditions`, for both the `report` and the alarms.
"""

from spapi_inbox.health.report import Gauges, Health, Point
from spapi_inbox.health.rules import RULES, Reason, Rule, Verdict

__all__ = ["RULES", "Gauges", "Health", "Point", "Reason", "Rule", "Verdict"]
