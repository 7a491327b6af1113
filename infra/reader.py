"""What a program needs to follow and query the copy. It includes no secret and no write."""

from collections.abc import Sequence

from aws_cdk import Aws
from aws_cdk import aws_iam as iam
from aws_cdk import aws_sqs as sqs
from constructs import Construct

from spapi_inbox.store import schema

from .functions import Functions
from .storage import Storage


class Reader(Construct):
    """A managed policy that is attached to nobody, and the same statements as a grant."""

    def __init__(
        self,
        scope: Construct,
        id: str,
        *,
        counted_queues: Sequence[sqs.IQueue],
        storage: Storage,
        functions: Functions,
    ) -> None:
        super().__init__(scope, id)
        table = storage.table.table_arn
        bodies = storage.objects(schema.SELLERS_PREFIX, schema.INBOX_PREFIX, schema.HOLDS_PREFIX)
        queues = [queue.queue_arn for queue in counted_queues]
        self._statements = [
            # A stack's outputs name the function, whose variables hold the deployed settings.
            _allow(["cloudformation:DescribeStacks"], [Aws.STACK_ID]),
            _allow(["lambda:GetFunctionConfiguration"], [functions.reconcile.function_arn]),
            _allow(["dynamodb:GetItem", "dynamodb:BatchGetItem"], [table]),
            _allow(["dynamodb:Query"], [table, *storage.index_arns]),
            _allow(["s3:GetObject"], bodies),
            # `health` counts waiting messages and unpublished events.
            _allow(["sqs:GetQueueAttributes"], queues),
            _allow(["s3:ListBucket"], [storage.bucket.bucket_arn]),
        ]
        self.policy = iam.ManagedPolicy(
            self,
            "Policy",
            description="Follow and query spapi-inbox's copy. No secrets and no writes.",
            statements=self._statements,
        )

    def grant(self, grantee: iam.IGrantable) -> None:
        for statement in self._statements:
            grantee.grant_principal.add_to_principal_policy(statement.copy())


def _allow(actions: list[str], resources: list[str]) -> iam.PolicyStatement:
    return iam.PolicyStatement(actions=actions, resources=resources)
