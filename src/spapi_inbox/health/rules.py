"""The health rules. This table drives the verdict, the alarms and the runbook's headings."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from enum import StrEnum
from itertools import islice

from spapi_inbox.health import conditions
from spapi_inbox.health.readings import Readings

RUNBOOK = "docs/runbook.md"


class Verdict(StrEnum):
    """From best to worst."""

    OK = "ok"
    WARNING = "warning"
    FAILING = "failing"


@dataclass(frozen=True)
class Rule:
    name: str  # of its alarm and its runbook entry too
    severity: Verdict
    condition: Callable[[Readings], conditions.Findings]
    summary: str
    command: str  # what to run next
    alarm_of: str | None = None  # the rule whose alarm it raises, if it has none of its own

    @property
    def runbook(self) -> str:
        return f"{RUNBOOK}#{self.name}"


@dataclass(frozen=True)
class Reason:
    rule: str
    severity: Verdict
    text: str
    command: str
    runbook: str


HEARTBEAT = Rule(
    "heartbeat",
    Verdict.FAILING,
    conditions.heartbeat,
    "The schedule has not reported for 10 minutes. Rechecks and sweeps may have stopped.",
    "doctor",
)
DEAD_LETTERS = Rule(
    "dead-letters",
    Verdict.FAILING,
    conditions.dead_letters,
    "A message could not be delivered or recorded, and is lost 14 days after it was sent.",
    "dlq list",
)
# The schedule judges these each minute. Its heartbeat has a bit for each, in this order.
WATCHED = (
    DEAD_LETTERS,
    Rule(
        "failed-work",
        Verdict.FAILING,
        conditions.failed_work,
        "A read has failed every attempt, so its listing is stale.",
        "listings list --failed",
    ),
    Rule(
        "unpublished",
        Verdict.FAILING,
        conditions.unpublished,
        "Events are not reaching the bus: the publisher is stopped, stuck or being refused.",
        "dlq list",
    ),
    Rule(
        "credentials",
        Verdict.FAILING,
        conditions.credentials,
        "The application's client id or secret is missing, wrong or expired. Nothing can be read.",
        "credentials set",
    ),
    Rule(
        "backlog",
        Verdict.WARNING,
        conditions.backlog,
        "Notifications have waited over 10 minutes, or background reads over an hour.",
        "sellers list",
    ),
    Rule(
        "retries",
        Verdict.WARNING,
        conditions.retries,
        "A read has failed more than briefly, and will be tried again.",
        "listings list --dirty",
    ),
    Rule(
        "holds",
        Verdict.WARNING,
        conditions.holds,
        "A notification could not be trusted or scoped, and waits to be released or dropped.",
        "holds list",
    ),
    Rule(
        "paused-lane",
        Verdict.WARNING,
        conditions.paused_lane,
        "A seller's listings are not being read: paused, revoked, closed, or Amazon is down.",
        "sellers list",
    ),
    Rule(
        "deletions",
        Verdict.WARNING,
        conditions.deletions,
        "Listings are missing, and are not deleted without proof or an operator's word.",
        "listings list --state missing",
    ),
    Rule(
        "overdue-sweep",
        Verdict.WARNING,
        conditions.overdue_sweep,
        "A sweep is late or incomplete, so changes that Amazon doesn't announce may be missed.",
        "sweep status",
    ),
    Rule(
        "subscription-drift",
        Verdict.WARNING,
        conditions.subscription_drift,
        "The subscriptions at Amazon are not those in the settings.",
        "subscriptions reconcile",
    ),
    Rule(
        "silence",
        Verdict.WARNING,
        conditions.silence,
        "Sweeps find changes that Amazon should have announced, and no notifications come.",
        "doctor",
    ),
    Rule(
        "account",
        Verdict.WARNING,
        conditions.account,
        "Amazon says that a seller's account is at risk or deactivated.",
        "inbox list --type ACCOUNT_STATUS_CHANGED",
    ),
    Rule(
        "secret",
        Verdict.WARNING,
        conditions.secret,
        "The application's client secret expires within 30 days, or Amazon has replaced it.",
        "credentials set",
    ),
)
# Each alarm has a monthly price, so these raise the alarm of a related rule.
SHARING = (
    Rule(
        "reauthorisation",
        Verdict.WARNING,
        conditions.reauthorisation,
        "A seller must authorise a public application again within 30 days.",
        "sellers list",
        alarm_of="secret",
    ),
    Rule(
        "stuck-removal",
        Verdict.WARNING,
        conditions.stuck_removal,
        "A removal has failed or stopped, so some of a seller's data or subscriptions remain.",
        "sellers list",
        alarm_of="backlog",
    ),
)
# These have no alarm: they follow an earlier alarm, or are normal stages of setting up.
UNALARMED = (
    Rule(
        "lost-events",
        Verdict.WARNING,
        conditions.lost_events,
        "The stream dropped records that the publisher had not read.",
        "listings export",
    ),
    Rule(
        "unconfigured",
        Verdict.WARNING,
        conditions.unconfigured,
        "No seller is registered.",
        "sellers add SELLER_ID",
    ),
    Rule(
        "starting",
        Verdict.WARNING,
        conditions.starting,
        "The schedule has not yet surveyed every seller and marketplace.",
        "health",
    ),
    Rule(
        "importing",
        Verdict.WARNING,
        conditions.importing,
        "A first import has not finished, so the copy is incomplete.",
        "sweep status",
    ),
    Rule(
        "unsubscribed",
        Verdict.WARNING,
        conditions.unsubscribed,
        "A seller has never been subscribed, so only sweeps find its changes.",
        "subscriptions reconcile",
    ),
    Rule(
        "removing",
        Verdict.WARNING,
        conditions.removing,
        "A removal is still erasing.",
        "sellers list",
    ),
)
RULES = (HEARTBEAT, *WATCHED, *SHARING, *UNALARMED)


def judge(readings: Readings) -> tuple[Reason, ...]:
    """The failing rules come first."""
    return tuple(
        Reason(
            rule.name, rule.severity, text, f"spapi-inbox {command or rule.command}", rule.runbook
        )
        for rule in RULES
        for text, command in islice(rule.condition(readings), conditions.MOST_NAMED)
    )


def verdict_of(reasons: Iterable[Reason]) -> Verdict:
    severities = (reason.severity for reason in reasons)
    return max(severities, key=list(Verdict).index, default=Verdict.OK)


def rules_behind(alarm: Rule) -> tuple[Rule, ...]:
    """The rules that raise a rule's alarm, starting with itself."""
    return (alarm, *(rule for rule in SHARING if rule.alarm_of == alarm.name))


def bit(rule: Rule) -> int:
    return 1 << WATCHED.index(rule)


def as_bits(reasons: Iterable[Reason]) -> int:
    """The heartbeat's value. With a bit for each rule, one metric serves every alarm."""
    broken = {reason.rule for reason in reasons}
    raised = (each for each in WATCHED if any(rule.name in broken for rule in rules_behind(each)))
    return sum(map(bit, raised))
