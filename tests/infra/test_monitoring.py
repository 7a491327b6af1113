"""The alarms and the dashboard, held against what the handlers print."""

import json
import math
import subprocess
import sys
from pathlib import Path

import pytest

from spapi_inbox.health.rules import HEARTBEAT, WATCHED, bit
from spapi_inbox.runtime.telemetry import NAMESPACE
from spapi_inbox.settings import Settings

pytestmark = pytest.mark.xdist_group("cdk")

# From each service's list of metrics: (namespace, dimensions): names.
AWS_METRICS = {
    ("AWS/SQS", ("QueueName",)): {
        "ApproximateAgeOfOldestMessage",
        "ApproximateNumberOfMessagesVisible",
        "NumberOfMessagesDeleted",
        "NumberOfMessagesSent",
    },
    ("AWS/Lambda", ("FunctionName",)): {
        "ConcurrentExecutions",
        "Errors",
        "IteratorAge",
        "RecursiveInvocationsDropped",
        "Throttles",
    },
    ("AWS/Events", ("EventBusName", "RuleName")): {"FailedInvocations"},
}
CENTS = {"metric": 30, "alarm": 10, "composite": 50, "dashboard": 300}  # a month, at list prices


def run_handlers(sellers):
    command = [sys.executable, "-m", "tests.health.handlers", str(sellers)]
    printed = subprocess.check_output(command, cwd=Path(__file__).parents[2], text=True)
    return list(map(json.loads, printed.splitlines()))


def units_emitted(lines):
    """By (namespace, name, dimensions with their values), which is what CloudWatch bills."""
    pairs = {
        ((group["Namespace"], metric["Name"], tuple((d, line[d]) for d in names)), metric["Unit"])
        for line in lines
        for group in line.get("_aws", {}).get("CloudWatchMetrics", [])
        for names in group["Dimensions"]
        for metric in group["Metrics"]
        if line[metric["Name"]] != []
    }
    assert len(pairs) == len(dict(pairs)), "a metric with two units"
    return dict(pairs)


@pytest.fixture(scope="module")
def printed():
    return run_handlers(sellers=1)


def of_type(template, type):
    resources = template.resources.values()
    return [each["Properties"] for each in resources if each["Type"] == f"AWS::CloudWatch::{type}"]


def widgets(template):
    [dashboard] = of_type(template, "Dashboard")
    return [widget["properties"] for widget in json.loads(dashboard["DashboardBody"])["widgets"]]


def graphed(template):
    """Each line's metric, and the words that tell its reader the unit."""
    for widget in widgets(template):
        for namespace, name, *pairs, options in widget.get("metrics", []):
            dimensions = tuple(zip(pairs[::2], pairs[1::2], strict=True))
            yield (namespace, name, dimensions), f"{widget['title']} {options['label']}"


def alarmed(template):
    for alarm in of_type(template, "Alarm"):
        stats = [each["MetricStat"] for each in alarm.get("Metrics", []) if "MetricStat" in each]
        for stat in stats or [alarm]:
            assert "Unit" not in stat  # an alarm with another unit would never get data
            metric = stat.get("Metric", stat)
            dimensions = tuple((each["Name"], str(each["Value"])) for each in metric["Dimensions"])
            yield metric["Namespace"], metric["MetricName"], dimensions


def test_every_metric_named_is_emitted_or_is_aws_own_and_every_one_emitted_is_shown(usual, printed):
    named = {metric for metric, _ in graphed(usual)} | set(alarmed(usual))
    ours = {metric for metric in named if metric[0] == NAMESPACE}
    assert ours == set(units_emitted(printed))
    for namespace, name, dimensions in named - ours:
        assert name in AWS_METRICS[namespace, tuple(key for key, _ in dimensions)]


def test_a_graph_says_seconds_exactly_when_that_is_the_unit_emitted(usual, printed):
    units = units_emitted(printed)
    for metric, words in graphed(usual):
        if metric[0] == NAMESPACE:
            assert units[metric] == ("Seconds" if "seconds" in words else "Count")


def test_more_sellers_and_skus_bill_no_more_metrics(printed):
    assert units_emitted(run_handlers(sellers=3)) == units_emitted(printed)


def test_the_dashboard_metrics_and_alarms_cost_at_most_nine_dollars(usual, printed):
    counts = {
        "metric": len(units_emitted(printed)),
        "alarm": len(list(alarmed(usual))),
        "composite": len(of_type(usual, "CompositeAlarm")),
        "dashboard": len(of_type(usual, "Dashboard")),
    }
    assert sum(CENTS[item] * count for item, count in counts.items()) <= 900
    assert len(list(graphed(usual))) <= 50  # the most that a dashboard's price includes


def test_the_handlers_log_duplicates_and_leave_the_time_of_the_last_read(printed):
    assert any(line.get("Duplicate") == 1 for line in printed)
    assert printed[-1]["seconds_since_read"] < 5


def test_each_rules_alarm_fires_on_its_own_bit_alone(usual):
    everything = sum(map(bit, WATCHED))
    for rule in WATCHED:
        alarm = usual[f"Monitoring/{rule.name}"]
        [expression] = [each["Expression"] for each in alarm["Metrics"] if "Expression" in each]
        assert alarm["ComparisonOperator"] == "GreaterThanOrEqualToThreshold"
        fires = [
            eval(expression, {"FLOOR": math.floor, "bits": bits}) >= alarm["Threshold"]
            for bits in (0, everything - bit(rule), bit(rule), everything)
        ]
        assert fires == [False, False, True, True]


def test_ten_minutes_without_a_heartbeat_alarm(usual):
    alarm = usual["Monitoring/heartbeat"]
    assert alarm["Period"] * alarm["DatapointsToAlarm"] == 600
    assert (alarm["Statistic"], alarm["TreatMissingData"]) == ("SampleCount", "breaching")
    assert (alarm["ComparisonOperator"], alarm["Threshold"]) == ("LessThanThreshold", 1)


def test_each_alarm_names_its_runbook_entry_tells_the_topic_and_is_in_the_verdict(usual):
    verdict = usual["Monitoring/Verdict"]
    for rule in (HEARTBEAT, *WATCHED):
        alarm = usual[f"Monitoring/{rule.name}"]
        assert alarm["AlarmName"] == f"spapi-inbox-{rule.severity}-{rule.name}"
        assert alarm["AlarmDescription"].endswith(f"docs/runbook.md#{rule.name}")
        assert alarm["AlarmActions"] == verdict["OKActions"] == ["<Monitoring/Topic>"]
        assert f"<Monitoring/{rule.name}.Arn>" in verdict["AlarmRule"]
    [(action, _, statement)] = usual.allowed("Monitoring/Topic/Policy")
    assert (action, statement["Principal"]["Service"]) == (
        "sns:Publish",
        "cloudwatch.amazonaws.com",
    )


def test_the_dashboard_reads_from_the_verdict_down(usual):
    headings = [each["markdown"].split("\n")[0] for each in widgets(usual) if "markdown" in each]
    sections = ["Verdict", "Freshness", "Flow", "Amazon's quota", "Problems"]
    assert headings == [f"## {section}" for section in sections]


def test_alarms_go_to_the_users_own_topic_and_address(tmp_path):
    from aws_cdk import App, Stack
    from aws_cdk.assertions import Template

    from spapi_inbox.cdk import SpapiInbox

    topic = "arn:aws:sns:us-east-1:111122223333:ops"
    settings = Settings(application_ids=("a",), alarm_topic_arn=topic, alarm_email="a@example.com")
    stack = Stack(App(outdir=str(tmp_path)), "Stack")
    SpapiInbox(stack, "Inbox", settings=settings)
    template = Template.from_stack(stack)
    template.resource_count_is("AWS::SNS::Topic", 0)
    template.all_resources_properties("AWS::CloudWatch::Alarm", {"AlarmActions": [topic]})
    subscription = {"TopicArn": topic, "Protocol": "email", "Endpoint": "a@example.com"}
    template.has_resource_properties("AWS::SNS::Subscription", subscription)
