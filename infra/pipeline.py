"""The whole pipeline as one construct."""

from aws_cdk import CfnOutput
from aws_cdk import aws_events as events
from aws_cdk import aws_iam as iam
from aws_cdk import aws_secretsmanager as secretsmanager
from constructs import Construct

from spapi_inbox.runtime.environment import Environment
from spapi_inbox.settings import Settings

from .api import Api
from .bundle import Target
from .consumer import Consumer
from .functions import Functions
from .intake import Intake
from .kept import record_kept
from .monitoring import Monitoring
from .reader import Reader
from .storage import Storage
from .workflow import Workflow, state_machine_arn


class SpapiInbox(Construct):
    """Receives SP-API notifications, keeps a copy of every listing, and publishes to `bus`.

    Resources are named for `settings.stack_name`, so deployments with different names can share an
    account. A stack holds at most one, because commands find it by the stack's outputs.
    """

    def __init__(
        self,
        scope: Construct,
        id: str,
        *,
        settings: Settings,
        target: Target = Target.ARM64,
        amazon_endpoint: str = Environment.amazon_endpoint,
        token_url: str = Environment.token_url,
    ) -> None:
        super().__init__(scope, id)
        name = settings.stack_name
        self.settings = settings
        self.intake = Intake(self, "Intake", settings=settings)
        self.storage = Storage(self, "Storage", settings=settings)
        self.bus = events.EventBus(self, "Bus", event_bus_name=name)
        self.consumer = (
            Consumer(self, "Consumer", name=name, bus=self.bus) if settings.consumer_queue else None
        )
        # The template gives it no value, so no deploy can overwrite what `credentials set` stored.
        self.application_secret = secretsmanager.CfnSecret(
            self, "ApplicationSecret", description=f"SP-API client id and secret of {name}"
        )
        consumer_dlqs = self.consumer.dlqs if self.consumer else []
        counted = [self.intake.queue, self.intake.dlq, self.intake.rule_dlq, *consumer_dlqs]
        environment = Environment(
            settings=settings.model_dump_json(exclude_defaults=True),
            name=name,
            table=self.storage.table.table_name,
            bucket=self.storage.bucket.bucket_name,
            queue_url=self.intake.queue.queue_url,
            dlq_url=self.intake.dlq.queue_url,
            rule_dlq_url=self.intake.rule_dlq.queue_url,
            bus=self.bus.event_bus_name,
            state_machine_arn=state_machine_arn(self, settings),
            application_secret=self.application_secret.ref,
            consumer_dlq_urls=" ".join(queue.queue_url for queue in consumer_dlqs),
            amazon_endpoint=amazon_endpoint,
            token_url=token_url,
        )
        self.functions = Functions(
            self,
            "Functions",
            settings=settings,
            environment=environment,
            target=target,
            intake=self.intake,
            storage=self.storage,
            bus=self.bus,
            counted_queues=counted,
        )
        self.workflow = Workflow(
            self,
            "Workflow",
            settings=settings,
            reconcile=self.functions.reconcile,
            schedule=self.functions.schedule,
        )
        self.reader = Reader(
            self, "Reader", counted_queues=counted, storage=self.storage, functions=self.functions
        )
        self.monitoring = Monitoring(
            self,
            "Monitoring",
            settings=settings,
            intake=self.intake,
            functions=self.functions,
            consumer=self.consumer,
            plain_alarms_only=target is Target.HOST,
        )
        self.api: Api | None = None
        if settings.api:
            read, manage = self.functions.add_api(self.intake)
            self.reader.grant(read)
            self.api = Api(self, "Api", settings=settings, read=read, manage=manage)
        record_kept(self, f"/{name}/kept")
        for key, value in self._outputs().items():
            CfnOutput(self, f"{key}Output", key=key, value=value)

    def grant_read(self, grantee: iam.IGrantable) -> None:
        """Allow `sync`, `changes` and queries, and no secret or write."""
        self.reader.grant(grantee)

    def _outputs(self) -> dict[str, str]:
        outputs = {
            "IngestFunction": self.functions.ingest.function_name,
            "ReconcileFunction": self.functions.reconcile.function_name,
            "ScheduleFunction": self.functions.schedule.function_name,
            "PublishFunction": self.functions.publish.function_name,
            "QueueArn": self.intake.queue.queue_arn,
            "QueueUrl": self.intake.queue.queue_url,
            "DlqArn": self.intake.dlq.queue_arn,
            "KeyArn": self.intake.key.key_arn,
            "TableName": self.storage.table.table_name,
            "BucketName": self.storage.bucket.bucket_name,
            "ApplicationSecretArn": self.application_secret.ref,
            "BusName": self.bus.event_bus_name,
            "ReaderPolicyArn": self.reader.policy.managed_policy_arn,
            "ScheduleName": self.workflow.schedule.ref,
            "AlarmTopicArn": self.monitoring.topic.topic_arn,
            "DashboardName": self.monitoring.dashboard.dashboard_name,
        }
        if self.consumer:
            outputs["ConsumerQueueUrl"] = self.consumer.queue.queue_url
        if self.api:
            outputs |= self.api.outputs
        if rule := self.intake.partner_rule:
            return outputs | {
                "PartnerBusName": str(self.settings.partner_event_source),
                "PartnerRuleArn": rule.attr_arn,
            }
        return outputs | {
            "PartnerSourceMissing": "Notifications that Amazon sends only through EventBridge "
            "cannot arrive yet. Run spapi-inbox setup to set partner_event_source, then deploy."
        }
