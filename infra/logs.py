"""Log groups that keep their lines for as long as the settings say."""

from typing import cast

from aws_cdk import RemovalPolicy
from aws_cdk import aws_logs as logs
from constructs import Construct

from spapi_inbox.settings import Settings


def log_group(
    scope: Construct, id: str, settings: Settings, *, name: str | None = None
) -> logs.LogGroup:
    group = logs.LogGroup(
        scope, id, log_group_name=name, removal_policy=RemovalPolicy.RETAIN_ON_UPDATE_OR_DELETE
    )
    # The construct takes retention only as an enum of names, such as ONE_YEAR.
    cast(logs.CfnLogGroup, group.node.default_child).retention_in_days = settings.log_retention_days
    return group
