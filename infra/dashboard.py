"""The dashboard, read from the top: verdict, freshness, flow, Amazon's quota, problems."""

from collections.abc import Sequence

from aws_cdk import Aws, Duration
from aws_cdk import aws_cloudwatch as cloudwatch
from aws_cdk import aws_lambda as lambda_
from constructs import Construct

from spapi_inbox.health.rules import RUNBOOK
from spapi_inbox.runtime.telemetry import DIMENSION, NAMESPACE, Metric

from .functions import Functions
from .intake import Intake

MINUTE = Duration.minutes(1)
WIDTH = 24

Lines = dict[str, cloudwatch.Metric]  # by label


def emitted(deployment: str, metric: Metric, statistic: str) -> cloudwatch.Metric:
    return cloudwatch.Metric(
        namespace=NAMESPACE,
        metric_name=metric,
        dimensions_map={DIMENSION: deployment},
        statistic=statistic,
        period=MINUTE,
    )


class Dashboard(Construct):
    """It has no log widgets, which are billed for each refresh."""

    def __init__(
        self,
        scope: Construct,
        id: str,
        *,
        name: str,
        alarms: Sequence[cloudwatch.IAlarm],
        intake: Intake,
        functions: Functions,
    ) -> None:
        super().__init__(scope, id)
        self._name = name
        self._board = cloudwatch.Dashboard(
            self,
            "Board",
            dashboard_name=f"{name}-{Aws.REGION}",  # All of an account's regions share the names.
            default_interval=Duration.hours(3),
        )
        self.dashboard_name = self._board.dashboard_name
        self._verdict(alarms)
        self._freshness()
        self._flow(intake)
        self._quota(functions)
        self._problems(intake, functions)

    def _verdict(self, alarms: Sequence[cloudwatch.IAlarm]) -> None:
        self._section(
            "Verdict",
            f"`spapi-inbox health` gives the reasons. Each alarm has an entry in `{RUNBOOK}`.",
            cloudwatch.AlarmStatusWidget(
                title="The verdict, then each rule", alarms=list(alarms), width=WIDTH, height=4
            ),
        )

    def _freshness(self) -> None:
        self._section(
            "Freshness",
            "How far the copy is behind Amazon. An import or a sweep adds dirty listings too.",
            _graph("Ingest to fresh, seconds", self._percentiles(Metric.TIME_TO_FRESH)),
            _graph(
                "Waiting to be read",
                {"Dirty listings": self._gauge(Metric.DIRTY)},
                right={"Oldest, seconds": self._gauge(Metric.OLDEST_DIRTY_AGE)},
            ),
            _graph(
                "Sweeps",
                {"Unannounced changes": self._sum(Metric.UNANNOUNCED)},
                right={"Since a full sweep, seconds": self._gauge(Metric.SWEEP_AGE)},
            ),
        )

    def _flow(self, intake: Intake) -> None:
        queue = intake.queue
        self._section(
            "Flow",
            "What is acknowledged and not accepted was a duplicate or was held.",
            _graph(
                "Notifications a minute",
                {
                    "Sent to the queue": queue.metric_number_of_messages_sent(),
                    "Acknowledged": queue.metric_number_of_messages_deleted(),
                    "Accepted": self._sum(Metric.ACCEPTED),
                },
            ),
            _graph("Amazon to ingest, seconds", self._percentiles(Metric.DELIVERY_DELAY)),
            _graph(
                "Queue",
                {"Waiting": queue.metric_approximate_number_of_messages_visible()},
                right={"Oldest, seconds": queue.metric_approximate_age_of_oldest_message()},
            ),
        )

    def _quota(self, functions: Functions) -> None:
        running = functions.reconcile.metric("ConcurrentExecutions", statistic="Maximum")
        self._section(
            "Amazon's quota",
            "Throttling slows a lane and fails nothing. A superseded read is made again.",
            _graph("Throttled calls a minute", {"Throttled": self._sum(Metric.THROTTLED)}),
            _graph("Superseded reads a minute", {"Superseded": self._sum(Metric.SUPERSEDED)}),
            _graph("Lanes", {"Being read": running, "Paused": self._gauge(Metric.PAUSED_LANES)}),
        )

    def _problems(self, intake: Intake, functions: Functions) -> None:
        each: dict[str, lambda_.Function] = {
            "Ingest": functions.ingest,
            "Reconcile": functions.reconcile,
            "Schedule": functions.schedule,
            "Publish": functions.publish,
        }
        loops = functions.reconcile.metric("RecursiveInvocationsDropped", statistic="Sum")
        self._section(
            "Problems",
            "Every line here should lie at or near zero.",
            _graph(
                "Waiting for an operator",
                {
                    "DLQ": intake.dlq.metric_approximate_number_of_messages_visible(),
                    "Rule's DLQ": intake.rule_dlq.metric_approximate_number_of_messages_visible(),
                    "Failed work": self._gauge(Metric.FAILED_WORK),
                    "Holds": self._gauge(Metric.HOLDS),
                },
            ),
            _graph(
                "Function errors",
                {name: function.metric_errors() for name, function in each.items()}
                | {"Reconcile, dropped as a loop": loops},
            ),
            _graph(
                "Throttled by Lambda",
                {name: function.metric_throttles() for name, function in each.items()},
                right={
                    "Publisher's lag, ms": functions.publish.metric(
                        "IteratorAge", statistic="Maximum"
                    )
                },
            ),
        )

    def _section(self, title: str, text: str, *widgets: cloudwatch.IWidget) -> None:
        heading = cloudwatch.TextWidget(markdown=f"## {title}\n{text}", width=WIDTH, height=2)
        self._board.add_widgets(heading)
        self._board.add_widgets(*widgets)

    def _sum(self, metric: Metric) -> cloudwatch.Metric:
        return emitted(self._name, metric, "Sum")

    def _gauge(self, metric: Metric) -> cloudwatch.Metric:
        return emitted(self._name, metric, "Maximum")

    def _percentiles(self, metric: Metric) -> Lines:
        return {statistic: emitted(self._name, metric, statistic) for statistic in ("p50", "p99")}


def _graph(title: str, left: Lines, right: Lines | None = None) -> cloudwatch.GraphWidget:
    def labelled(lines: Lines) -> list[cloudwatch.IMetric]:
        return [metric.with_(label=label, period=MINUTE) for label, metric in lines.items()]

    from_zero = cloudwatch.YAxisProps(min=0, show_units=False)
    return cloudwatch.GraphWidget(
        title=title,
        left=labelled(left),
        right=labelled(right or {}),
        left_y_axis=from_zero,
        right_y_axis=from_zero,
        width=WIDTH // 3,
    )
