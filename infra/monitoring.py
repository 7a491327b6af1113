"""An alarm for each health rule, a composite alarm over them, and the topic they notify."""

from aws_cdk import Aws, Fn
from aws_cdk import aws_cloudwatch as cloudwatch
from aws_cdk import aws_cloudwatch_actions as actions
from aws_cdk import aws_iam as iam
from aws_cdk import aws_sns as sns
from aws_cdk import aws_sqs as sqs
from constructs import Construct

from spapi_inbox.health.conditions import HEARTBEAT_LIMIT
from spapi_inbox.health.rules import DEAD_LETTERS, HEARTBEAT, WATCHED, Rule, bit, rules_behind
from spapi_inbox.runtime.telemetry import Metric
from spapi_inbox.settings import Settings

from .consumer import Consumer
from .dashboard import MINUTE, Dashboard, emitted
from .functions import Functions
from .intake import Intake

MINUTES_TO_RECOVER = 5  # so that a rule that comes and goes sends one message


class Monitoring(Construct):
    """Each alarm notifies of its own problem. The composite alarm notifies of recovery.

    `plain_alarms_only` leaves out what the emulator can't deploy: metric math and the composite.
    """

    def __init__(
        self,
        scope: Construct,
        id: str,
        *,
        settings: Settings,
        intake: Intake,
        functions: Functions,
        consumer: Consumer | None = None,
        plain_alarms_only: bool = False,
    ) -> None:
        super().__init__(scope, id)
        self._name = settings.stack_name
        self.topic = self._topic(settings)
        self.alarms: list[cloudwatch.IAlarm] = [self._heartbeat_alarm()]
        if intake.partner_rule and settings.partner_event_source:
            source, arn = settings.partner_event_source, intake.partner_rule.attr_arn
            self.alarms.append(self._forwarding_alarm(source, arn))
        if consumer:
            self.alarms += [
                self._consumer_alarm(consumer.dlq, "events-dlq", "A consumer kept failing on"),
                self._consumer_alarm(consumer.rule_dlq, "events-rule-dlq", "The rule gave up on"),
            ]
        if not plain_alarms_only:
            self.alarms += map(self._rule_alarm, WATCHED)
            self.alarms.insert(0, self._verdict())
        self.dashboard = Dashboard(
            self,
            "Dashboard",
            name=self._name,
            alarms=self.alarms,
            intake=intake,
            functions=functions,
        )

    def _verdict(self) -> cloudwatch.CompositeAlarm:
        verdict = cloudwatch.CompositeAlarm(
            self,
            "Verdict",
            composite_alarm_name=f"{self._name}-verdict",
            alarm_description="OK while every health rule holds. Run `spapi-inbox health`.",
            alarm_rule=cloudwatch.AlarmRule.any_of(*self.alarms),
        )
        verdict.add_ok_action(actions.SnsAction(self.topic))
        return verdict

    def _topic(self, settings: Settings) -> sns.ITopic:
        topic: sns.ITopic
        if settings.alarm_topic_arn:
            topic = sns.Topic.from_topic_arn(self, "Topic", settings.alarm_topic_arn)
        else:
            # Not encrypted: alarms name no seller, and must get through when the key is the fault.
            topic = sns.Topic(self, "Topic", enforce_ssl=True)
            # Enforcing SSL replaces the default policy, which is what lets an alarm publish.
            topic.add_to_resource_policy(
                iam.PolicyStatement(
                    principals=[iam.ServicePrincipal("cloudwatch.amazonaws.com")],
                    actions=["sns:Publish"],
                    resources=[topic.topic_arn],
                    conditions={"StringEquals": {"aws:SourceAccount": Aws.ACCOUNT_ID}},
                )
            )
        if settings.alarm_email:
            sns.Subscription(
                self,
                "Email",
                topic=topic,
                protocol=sns.SubscriptionProtocol.EMAIL,
                endpoint=settings.alarm_email,
            )
        return topic

    def _heartbeat_alarm(self) -> cloudwatch.Alarm:
        minutes = HEARTBEAT_LIMIT // 60
        return self._alarm(
            HEARTBEAT,
            emitted(self._name, Metric.HEARTBEAT, "SampleCount"),
            missing=cloudwatch.TreatMissingData.BREACHING,
            comparison=cloudwatch.ComparisonOperator.LESS_THAN_THRESHOLD,
            minutes=(minutes, minutes),
        )

    def _rule_alarm(self, rule: Rule) -> cloudwatch.Alarm:
        """Picks the rule's bit out of the heartbeat. Without a heartbeat, nothing has recovered."""
        is_broken = cloudwatch.MathExpression(
            expression=f"FLOOR(bits / {bit(rule)}) - 2 * FLOOR(bits / {2 * bit(rule)})",
            using_metrics={"bits": emitted(self._name, Metric.HEARTBEAT, "Maximum")},
            label=rule.name,
            period=MINUTE,
        )
        return self._alarm(rule, is_broken, missing=cloudwatch.TreatMissingData.IGNORE)

    def _forwarding_alarm(self, bus: str, rule_arn: str) -> cloudwatch.Alarm:
        """The queue and the DLQ share a KMS key, so a key failure blocks delivery to both."""
        rule_name = Fn.select(bus.count("/") + 2, Fn.split("/", rule_arn))  # ...:rule/<bus>/<name>
        failures = cloudwatch.Metric(
            namespace="AWS/Events",
            metric_name="FailedInvocations",
            dimensions_map={"EventBusName": bus, "RuleName": rule_name},
            statistic="Sum",
            period=MINUTE,
        )
        missing = cloudwatch.TreatMissingData.NOT_BREACHING
        return self._alarm(DEAD_LETTERS, failures, missing=missing, suffix="-partner-rule")

    def _consumer_alarm(self, dlq: sqs.Queue, name: str, cause: str) -> cloudwatch.Alarm:
        """An idle queue stops reporting, so missing data leaves the alarm as it is."""
        alarm = cloudwatch.Alarm(
            self,
            f"Consumer{dlq.node.id}",
            alarm_name=f"{self._name}-{DEAD_LETTERS.severity}-{name}",
            alarm_description=f"{cause} events, which wait in the queue {self._name}-{name}. "
            "Runbook: docs/events.md#dead-letters",
            metric=dlq.metric_approximate_number_of_messages_visible(period=MINUTE),
            threshold=1,
            evaluation_periods=1,
            treat_missing_data=cloudwatch.TreatMissingData.IGNORE,
        )
        alarm.add_alarm_action(actions.SnsAction(self.topic))
        return alarm

    def _alarm(
        self,
        rule: Rule,
        metric: cloudwatch.IMetric,
        *,
        missing: cloudwatch.TreatMissingData,
        comparison: cloudwatch.ComparisonOperator | None = None,
        minutes: tuple[int, int] = (1, MINUTES_TO_RECOVER),
        suffix: str = "",
    ) -> cloudwatch.Alarm:
        """By default, it fires when the metric reached 1 in any one of the last five minutes."""
        summary = " Or: ".join(each.summary for each in rules_behind(rule))
        alarm = cloudwatch.Alarm(
            self,
            rule.name + suffix,
            alarm_name=f"{self._name}-{rule.severity}-{rule.name}{suffix}",
            alarm_description=f"{summary} Run `spapi-inbox health`, then "
            f"`spapi-inbox {rule.command}`. Runbook: {rule.runbook}",
            metric=metric,
            threshold=1,
            comparison_operator=comparison,
            datapoints_to_alarm=minutes[0],
            evaluation_periods=minutes[1],
            treat_missing_data=missing,
        )
        alarm.add_alarm_action(actions.SnsAction(self.topic))
        return alarm
