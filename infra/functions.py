"""The functions: what triggers each, and exactly what each may do."""

from collections.abc import Mapping, Sequence
from typing import cast

from aws_cdk import Annotations, ArnFormat, Aws, Duration, Stack
from aws_cdk import aws_events as events
from aws_cdk import aws_iam as iam
from aws_cdk import aws_lambda as lambda_
from aws_cdk import aws_sqs as sqs
from constructs import Construct

from spapi_inbox.reconcile.turns import RECONCILE_TIMEOUT
from spapi_inbox.runtime.environment import QUEUE_ARN_VARIABLE, Environment, seller_secrets_prefix
from spapi_inbox.settings import Settings
from spapi_inbox.store import schema

from .bundle import API, PYTHON, Target, build_bundle
from .intake import Intake
from .logs import log_group
from .storage import Storage


class Functions(Construct):
    """No function reserves concurrency: a new account's limit is too low to allow it."""

    def __init__(
        self,
        scope: Construct,
        id: str,
        *,
        settings: Settings,
        environment: Environment,
        target: Target,
        intake: Intake,
        storage: Storage,
        bus: events.IEventBus,
        counted_queues: Sequence[sqs.IQueue],
    ) -> None:
        super().__init__(scope, id)
        bundle = build_bundle(target)
        if not bundle.has_bytecode:
            Annotations.of(self).add_warning_v2(
                "spapi-inbox:no-bytecode",
                f"Python {PYTHON} is not installed here, so the functions carry no bytecode and "
                f"start more slowly. Install it (uv python install {PYTHON}) and deploy again.",
            )
        self._code = lambda_.Code.from_asset(str(bundle.path))
        self._target = target
        self._settings = settings
        self._environment = environment
        self._storage = storage
        self._counted_queues = counted_queues
        self._refresh_tokens = Stack.of(self).format_arn(
            service="secretsmanager",
            resource="secret",
            resource_name=f"{seller_secrets_prefix(environment.name)}*",
            arn_format=ArnFormat.COLON_RESOURCE_NAME,
        )

        self.ingest = self._ingest(intake)
        self.reconcile = self._reconcile()
        self.schedule = self._schedule()
        self.publish = self._publish(bus)

    def add_api(self, intake: Intake) -> tuple[lambda_.Function, lambda_.Function]:
        """The HTTP API's two functions: the one that reads, and the one that manages.

        The first can only log, until it is given the reader's grant.
        """
        code = lambda_.Code.from_asset(str(build_bundle(self._target, API).path))
        # API Gateway gives up after 30 seconds. A page is mostly CPU, so it gets a whole vCPU.
        read = self._function("api_read", seconds=29, megabytes=1769, code=code)
        return read, self._api_manage(code, intake)

    def _ingest(self, intake: Intake) -> lambda_.Function:
        function = self._function("ingest", seconds=30, megabytes=512)
        self._allow_work(function)
        oversized = self._storage.objects(schema.INBOX_PREFIX, schema.HOLDS_PREFIX)
        _allow(function, "s3", ["PutObject"], oversized)
        _allow(
            function,
            "sqs",
            ["ReceiveMessage", "DeleteMessage", "GetQueueAttributes", "ChangeMessageVisibility"],
            [intake.queue.queue_arn],
        )
        # An existing queue's key is unknown. Through SQS, this role reaches only that queue.
        key = "*" if self._settings.existing_queue_arn else intake.key.key_arn
        through_sqs = {"StringEquals": {"kms:ViaService": f"sqs.{Aws.REGION}.amazonaws.com"}}
        _allow(function, "kms", ["Decrypt"], [key], through_sqs)
        function.add_event_source_mapping(
            "Queue",
            event_source_arn=intake.queue.queue_arn,
            batch_size=10,  # A larger batch needs a window, which delays a quiet queue.
            report_batch_item_failures=True,
            max_concurrency=self._settings.max_ingest_concurrency,
        )
        return function

    def _reconcile(self) -> lambda_.Function:
        function = self._function("reconcile", seconds=RECONCILE_TIMEOUT, megabytes=1024)
        self._allow_work(function)
        _allow(function, "dynamodb", ["DeleteItem"], [self._storage.table.table_arn])
        oversized = self._storage.objects(schema.SELLERS_PREFIX)
        _allow(function, "s3", ["GetObject", "PutObject"], oversized)
        secrets = [self._environment.application_secret, self._refresh_tokens]
        _allow(function, "secretsmanager", ["GetSecretValue"], secrets)
        return function

    def _schedule(self) -> lambda_.Function:
        # 1,769 MB buys a whole vCPU, which it needs: 1,000 lanes take 8,000 queries.
        function = self._function("schedule", seconds=50, megabytes=1769)
        self._allow_work(function)
        queues = [queue.queue_arn for queue in self._counted_queues]
        _allow(function, "sqs", ["GetQueueAttributes"], queues)
        unpublished = {"StringLike": {"s3:prefix": f"{schema.UNPUBLISHED_PREFIX}*"}}
        _allow(function, "s3", ["ListBucket"], [self._storage.bucket.bucket_arn], unpublished)
        # For the cleanup of objects that no row points at.
        _allow(function, "dynamodb", ["BatchWriteItem"], [self._storage.table.table_arn])
        sellers = {"StringLike": {"s3:prefix": f"{schema.SELLERS_PREFIX}*"}}
        listing = ["ListBucket", "ListBucketVersions"]
        _allow(function, "s3", listing, [self._storage.bucket.bucket_arn], sellers)
        _allow(
            function, "s3", ["DeleteObjectVersion"], self._storage.objects(schema.SELLERS_PREFIX)
        )
        return function

    def _publish(self, bus: events.IEventBus) -> lambda_.Function:
        function = self._function("publish", seconds=60, megabytes=256)
        table, bucket = self._storage.table, self._storage.bucket
        stream = str(table.table_stream_arn)
        _allow(function, "events", ["PutEvents"], [bus.event_bus_arn])
        _allow(
            function,
            "dynamodb",
            ["GetItem", "Query", "PutItem", "BatchWriteItem"],
            [table.table_arn],
        )
        reading = ["DescribeStream", "GetRecords", "GetShardIterator", "ListStreams"]
        _allow(function, "dynamodb", reading, [stream])
        oversized = self._storage.objects(schema.INBOX_PREFIX, schema.SELLERS_PREFIX)
        _allow(function, "s3", ["GetObject"], oversized)
        # What Lambda documents for a failure destination, which names a bucket and no prefix. It
        # also covers our own writes: unpublished records and large history entries.
        ours = {"StringEquals": {"s3:ResourceAccount": Aws.ACCOUNT_ID}}
        _allow(function, "s3", ["PutObject"], [bucket.arn_for_objects("*")], ours)
        _allow(function, "s3", ["ListBucket"], [bucket.bucket_arn], ours)

        announced = {
            "eventName": ["INSERT", "MODIFY"],
            "dynamodb": {"NewImage": {schema.ANNOUNCE: {"S": [{"exists": True}]}}},
        }
        mapping = function.add_event_source_mapping(
            "Stream",
            event_source_arn=stream,
            starting_position=lambda_.StartingPosition.TRIM_HORIZON,
            filters=[lambda_.FilterCriteria.filter(announced)],
            batch_size=100,
            report_batch_item_failures=True,
            bisect_batch_on_error=True,
            # A failing record blocks its shard, and is gone from the stream after 24 hours.
            retry_attempts=10,
            max_record_age=Duration.hours(6),
        )
        # Only an S3 destination keeps the record itself. CDK's would also grant deletes.
        cast(lambda_.CfnEventSourceMapping, mapping.node.default_child).add_property_override(
            "DestinationConfig.OnFailure.Destination", bucket.bucket_arn
        )
        return function

    def _api_manage(self, code: lambda_.Code, intake: Intake) -> lambda_.Function:
        # Requests end sooner. The time is for erasing a removed seller in the background.
        function = self._function("api_manage", seconds=900, megabytes=1024, code=code)
        function.add_environment(QUEUE_ARN_VARIABLE, intake.queue.queue_arn)
        self._allow_work(function)
        _allow(
            function, "secretsmanager", ["GetSecretValue"], [self._environment.application_secret]
        )
        reading = ["DescribeSecret", "GetSecretValue"]
        writing = ["CreateSecret", "PutSecretValue", "DeleteSecret", "RestoreSecret"]
        _allow(function, "secretsmanager", [*reading, *writing], [self._refresh_tokens])
        # Erasure.
        storage = self._storage
        _allow(function, "dynamodb", ["DeleteItem", "BatchWriteItem"], [storage.table.table_arn])
        _allow(function, "s3", ["ListBucket", "ListBucketVersions"], [storage.bucket.bucket_arn])
        bodies = storage.objects(schema.SELLERS_PREFIX, schema.INBOX_PREFIX, schema.HOLDS_PREFIX)
        _allow(function, "s3", ["GetObject", "DeleteObjectVersion"], bodies)
        unpublished = storage.objects(schema.UNPUBLISHED_PREFIX)
        _allow(function, "s3", ["GetObject", "PutObject", "DeleteObject"], unpublished)
        return function

    def _function(
        self, name: str, *, seconds: int, megabytes: int, code: lambda_.Code | None = None
    ) -> lambda_.Function:
        id = name.title().replace("_", "")
        logs = log_group(self, f"{id}Logs", self._settings)
        intel = self._target is Target.X86_64
        function = lambda_.Function(
            self,
            id,
            description=f"{self._environment.name}: {name}",
            runtime=lambda_.Runtime(f"python{PYTHON}", lambda_.RuntimeFamily.PYTHON),
            architecture=lambda_.Architecture.X86_64 if intel else lambda_.Architecture.ARM_64,
            code=code or self._code,
            handler=f"functions.{name}.handler",
            timeout=Duration.seconds(seconds),
            memory_size=megabytes,
            environment={"POWERTOOLS_SERVICE_NAME": "spapi-inbox", **self._environment.variables()},
            log_group=logs,
            # CDK's default role may write to every log group in the account.
            role=iam.Role(
                self, f"{id}Role", assumed_by=iam.ServicePrincipal("lambda.amazonaws.com")
            ),
        )
        _allow(function, "logs", ["CreateLogStream", "PutLogEvents"], [logs.log_group_arn])
        return function

    def _allow_work(self, function: lambda_.Function) -> None:
        """Read and mark work, and wake a lane. A transaction needs only its items' actions."""
        table = self._storage.table.table_arn
        _allow(function, "dynamodb", ["GetItem", "BatchGetItem", "PutItem", "UpdateItem"], [table])
        _allow(function, "dynamodb", ["Query"], [table, *self._storage.index_arns])
        _allow(function, "states", ["StartExecution"], [self._environment.state_machine_arn])


def _allow(
    function: lambda_.Function,
    service: str,
    actions: Sequence[str],
    resources: Sequence[str],
    conditions: Mapping[str, object] | None = None,
) -> None:
    function.add_to_role_policy(
        iam.PolicyStatement(
            actions=[f"{service}:{action}" for action in actions],
            resources=resources,
            conditions=conditions,
        )
    )
