"""A record of what `cdk destroy` keeps, in the form that `cdk import` takes to adopt it again."""

from aws_cdk import CfnDeletionPolicy, CfnResource, RemovalPolicy, Stack
from aws_cdk import aws_ssm as ssm
from constructs import Construct

# What CloudFormation identifies each kept type by. It is also the value of the type's Ref.
IDENTIFIERS = {
    "AWS::DynamoDB::Table": "TableName",
    "AWS::Events::EventBus": "Name",
    "AWS::KMS::Key": "KeyId",
    "AWS::Logs::LogGroup": "LogGroupName",
    "AWS::S3::Bucket": "BucketName",
    "AWS::SQS::Queue": "QueueUrl",
}


_KEEPING = (CfnDeletionPolicy.RETAIN, CfnDeletionPolicy.RETAIN_EXCEPT_ON_CREATE)


def record_kept(scope: Construct, parameter_name: str) -> None:
    """Write the record to a parameter that is itself kept. Call it after all else is in `scope`."""
    stack = Stack.of(scope)
    kept = {
        stack.resolve(child.logical_id): {IDENTIFIERS[child.cfn_resource_type]: child.ref}
        for child in scope.node.find_all()
        if isinstance(child, CfnResource) and child.cfn_options.deletion_policy in _KEEPING
    }
    parameter = ssm.CfnParameter(
        scope,
        "Kept",
        name=parameter_name,
        description="After cdk destroy, give this to cdk import --resource-mapping",
        type="String",
        value="{}",
    )
    kept[stack.resolve(parameter.logical_id)] = {"Name": parameter_name}
    parameter.value = stack.to_json_string(kept)
    parameter.apply_removal_policy(RemovalPolicy.RETAIN_ON_UPDATE_OR_DELETE)
