"""Whether the copy can be trusted, and if not, why not.

Each minute the schedule takes a `survey` of the lanes. That and a few fresh reads are the `facts`,
which the `rules` judge by their `conditions`, for the `report` and the alarms alike.
"""

from spapi_inbox.health.report import Gauges, Health, Point, check, series
from spapi_inbox.health.rules import RULES, Reason, Rule, Verdict

__all__ = ["RULES", "Gauges", "Health", "Point", "Reason", "Rule", "Verdict", "check", "series"]
