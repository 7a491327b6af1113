"""The table, and the bucket for what does not fit in it. Both outlive the stack."""

from aws_cdk import Duration, RemovalPolicy
from aws_cdk import aws_dynamodb as dynamodb
from aws_cdk import aws_s3 as s3
from constructs import Construct

from spapi_inbox.settings import Settings
from spapi_inbox.store import schema

# DynamoDB removes an expired row days late. Until then the row's object must still be there.
EXPIRY_LAG_DAYS = 3


class Storage(Construct):
    def __init__(self, scope: Construct, id: str, *, settings: Settings) -> None:
        super().__init__(scope, id)
        self.table = dynamodb.Table(
            self,
            "Table",
            # With a fixed name, a deploy after a destroy fails rather than start on an empty table.
            table_name=settings.stack_name,
            partition_key=_string(schema.PARTITION_KEY),
            sort_key=_string(schema.SORT_KEY),
            billing_mode=dynamodb.BillingMode.PAY_PER_REQUEST,
            time_to_live_attribute=schema.EXPIRES,
            stream=dynamodb.StreamViewType.NEW_AND_OLD_IMAGES,
            point_in_time_recovery_specification=dynamodb.PointInTimeRecoverySpecification(
                point_in_time_recovery_enabled=True
            ),
            removal_policy=RemovalPolicy.RETAIN_ON_UPDATE_OR_DELETE,
        )
        self.table.add_global_secondary_index(
            index_name=schema.DUE_INDEX,
            partition_key=_string(schema.DUE_PARTITION_KEY),
            sort_key=_string(schema.DUE_SORT_KEY),
            projection_type=dynamodb.ProjectionType.KEYS_ONLY,
        )
        self.table.add_global_secondary_index(
            index_name=schema.LIST_INDEX,
            partition_key=_string(schema.LIST_PARTITION_KEY),
            sort_key=_string(schema.LIST_SORT_KEY),
            projection_type=dynamodb.ProjectionType.INCLUDE,
            non_key_attributes=list(schema.LIST_ATTRIBUTES),
        )
        self.index_arns = [
            f"{self.table.table_arn}/index/{index}"
            for index in (schema.DUE_INDEX, schema.LIST_INDEX)
        ]

        inbox_lifetime = Duration.days(settings.inbox_retention_days + EXPIRY_LAG_DAYS)
        hold_lifetime = Duration.days(schema.HOLD_RETENTION_DAYS + EXPIRY_LAG_DAYS)
        self.bucket = s3.Bucket(
            self,
            "Bucket",
            block_public_access=s3.BlockPublicAccess.BLOCK_ALL,
            encryption=s3.BucketEncryption.S3_MANAGED,
            enforce_ssl=True,
            lifecycle_rules=[
                s3.LifecycleRule(prefix=schema.INBOX_PREFIX, expiration=inbox_lifetime),
                s3.LifecycleRule(prefix=schema.EXPIRING_HOLDS_PREFIX, expiration=hold_lifetime),
            ],
            removal_policy=RemovalPolicy.RETAIN_ON_UPDATE_OR_DELETE,
        )

    def objects(self, *prefixes: str) -> list[str]:
        """The ARNs of the objects under these prefixes."""
        return [self.bucket.arn_for_objects(f"{prefix}*") for prefix in prefixes]


def _string(name: str) -> dynamodb.Attribute:
    return dynamodb.Attribute(name=name, type=dynamodb.AttributeType.STRING)
