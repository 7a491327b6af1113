"""The queue for notifications, fed by Amazon directly and by a rule on its partner bus."""

from aws_cdk import Annotations, Aws, Duration, RemovalPolicy
from aws_cdk import aws_events as events
from aws_cdk import aws_iam as iam
from aws_cdk import aws_kms as kms
from aws_cdk import aws_sqs as sqs
from constructs import Construct

from spapi_inbox.settings import Settings

# SP-API sends from this account, for every application. Ingest decides what to trust.
AMAZON = "arn:aws:iam::437568002678:root"

MAX_RECEIVES = 5
VISIBILITY_SECONDS = 180  # Six times ingest's timeout, which leaves room for throttled invokes.


class Intake(Construct):
    def __init__(self, scope: Construct, id: str, *, settings: Settings) -> None:
        super().__init__(scope, id)
        name = settings.stack_name
        # Neither sender may use the AWS managed key for SQS.
        self.key = kms.Key(
            self,
            "Key",
            description=f"Encrypts the queues of {name}",
            enable_key_rotation=True,
            removal_policy=RemovalPolicy.RETAIN_ON_UPDATE_OR_DELETE,
        )
        self.dlq = self._queue("Dlq", f"{name}-dlq")
        self.rule_dlq = self._queue("RuleDlq", f"{name}-rule-dlq")

        self.queue: sqs.IQueue
        if settings.existing_queue_arn:
            self.queue = sqs.Queue.from_queue_arn(self, "Queue", settings.existing_queue_arn)
            Annotations.of(self).add_info(
                "The existing queue is left as it is. It needs a visibility timeout of "
                f"{VISIBILITY_SECONDS} seconds, a redrive to {name}-dlq after {MAX_RECEIVES} "
                "receives, and policies that let Amazon and the partner rule send to it."
            )
        else:
            redrive = sqs.DeadLetterQueue(queue=self.dlq, max_receive_count=MAX_RECEIVES)
            self.queue = self._queue("Queue", name, redrive)
            self._allow_amazon()

        self.partner_bus: events.CfnEventBus | None = None
        self.partner_rule: events.CfnRule | None = None
        if settings.partner_event_source:
            self.partner_rule = self._forward(settings.partner_event_source, settings)
            self._allow_rule(self.partner_rule)

    def _queue(self, id: str, name: str, redrive: sqs.DeadLetterQueue | None = None) -> sqs.Queue:
        return sqs.Queue(
            self,
            id,
            queue_name=name,
            encryption_master_key=self.key,
            enforce_ssl=True,
            retention_period=Duration.days(14),
            visibility_timeout=Duration.seconds(VISIBILITY_SECONDS),
            dead_letter_queue=redrive,
            removal_policy=RemovalPolicy.RETAIN_ON_UPDATE_OR_DELETE,
        )

    def _forward(self, source: str, settings: Settings) -> events.CfnRule:
        if not settings.existing_partner_bus:
            self.partner_bus = events.CfnEventBus(
                self, "PartnerBus", name=source, event_source_name=source
            )
            # Kept even through a rollback: a source without its bus drops events, then expires.
            self.partner_bus.apply_removal_policy(RemovalPolicy.RETAIN)
        # CDK's own SQS target cannot tie an encrypted queue's policy to one rule.
        return events.CfnRule(
            self,
            "PartnerRule",
            description=f"Sends SP-API notifications to {settings.stack_name}",
            event_bus_name=self.partner_bus.ref if self.partner_bus else source,
            event_pattern={**(settings.partner_rule_pattern or {}), "source": [source]},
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

    def _allow_amazon(self) -> None:
        amazon = iam.ArnPrincipal(AMAZON)
        _allow_sender(self.queue, amazon, "sqs:SendMessage", "sqs:GetQueueAttributes")
        self._allow_key_use(amazon)

    def _allow_rule(self, rule: events.CfnRule) -> None:
        service = iam.ServicePrincipal("events.amazonaws.com")
        this_rule = service.with_conditions({"ArnEquals": {"aws:SourceArn": rule.attr_arn}})
        for queue in (self.queue, self.rule_dlq):
            _allow_sender(queue, this_rule, "sqs:SendMessage")  # Leaves an existing queue alone.
        # The rule's ARN can't be used here: key, queue and rule would depend on each other.
        self._allow_key_use(
            service.with_conditions({"StringEquals": {"aws:SourceAccount": Aws.ACCOUNT_ID}})
        )

    def _allow_key_use(self, sender: iam.IPrincipal) -> None:
        self.key.add_to_resource_policy(
            iam.PolicyStatement(
                principals=[sender], actions=["kms:GenerateDataKey", "kms:Decrypt"], resources=["*"]
            )
        )


def _allow_sender(queue: sqs.IQueue, sender: iam.IPrincipal, *actions: str) -> None:
    queue.add_to_resource_policy(
        iam.PolicyStatement(principals=[sender], actions=list(actions), resources=[queue.queue_arn])
    )
