"""A queue that gets every event, for consumers that pull."""

from aws_cdk import Duration
from aws_cdk import aws_events as events
from aws_cdk import aws_iam as iam
from aws_cdk import aws_sqs as sqs
from constructs import Construct

from spapi_inbox.events import SOURCE

MAX_RECEIVES = 10
VISIBILITY_SECONDS = 120


class Consumer(Construct):
    """`dlq` takes what consumers keep failing on, and `rule_dlq` what the rule cannot deliver."""

    def __init__(self, scope: Construct, id: str, *, name: str, bus: events.IEventBus) -> None:
        super().__init__(scope, id)
        self.dlq = self._queue("Dlq", f"{name}-events-dlq")
        self.rule_dlq = self._queue("RuleDlq", f"{name}-events-rule-dlq")
        self.dlqs = [self.dlq, self.rule_dlq]
        redrive = sqs.DeadLetterQueue(queue=self.dlq, max_receive_count=MAX_RECEIVES)
        self.queue = self._queue("Queue", f"{name}-events", redrive)
        self.rule = events.CfnRule(
            self,
            "Rule",
            description=f"Sends every event of {name} to its consumer queue",
            event_bus_name=bus.event_bus_name,
            event_pattern={"source": [SOURCE]},
            state="ENABLED",
            targets=[
                events.CfnRule.TargetProperty(
                    id="Queue",
                    arn=self.queue.queue_arn,
                    dead_letter_config=events.CfnRule.DeadLetterConfigProperty(
                        arn=self.rule_dlq.queue_arn
                    ),
                )
            ],
        )
        for queue in (self.queue, self.rule_dlq):
            queue.add_to_resource_policy(
                iam.PolicyStatement(
                    principals=[iam.ServicePrincipal("events.amazonaws.com")],
                    actions=["sqs:SendMessage"],
                    resources=[queue.queue_arn],
                    conditions={"ArnEquals": {"aws:SourceArn": self.rule.attr_arn}},
                )
            )

    def _queue(self, id: str, name: str, redrive: sqs.DeadLetterQueue | None = None) -> sqs.Queue:
        return sqs.Queue(
            self,
            id,
            queue_name=name,
            # EventBridge cannot use the AWS managed KMS key. With SQS's own keys, neither it nor a
            # consumer needs a grant on a key.
            encryption=sqs.QueueEncryption.SQS_MANAGED,
            enforce_ssl=True,
            retention_period=Duration.days(14),
            visibility_timeout=Duration.seconds(VISIBILITY_SECONDS),
            dead_letter_queue=redrive,
        )
