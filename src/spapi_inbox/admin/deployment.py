"""Finding a deployment by its stack's name, with the caller's own AWS credentials."""

import os
from dataclasses import dataclass
from typing import TYPE_CHECKING

import botocore.session
from botocore.config import Config
from botocore.exceptions import ClientError

from spapi_inbox.runtime.aws import AWS_CONFIG, AwsClients, aws_clients, error_code
from spapi_inbox.runtime.environment import Environment
from spapi_inbox.runtime.errors import NotFound, Problem
from spapi_inbox.wiring.services import Services

if TYPE_CHECKING:
    import boto3

# A person can wait longer than a function can, and may be far from the region.
OPERATOR_CONFIG = AWS_CONFIG.merge(Config(connect_timeout=5, read_timeout=30))
REGION_VARIABLES = ("AWS_REGION", "AMAZON_REGION", "AWS_DEFAULT_REGION", "AMAZON_DEFAULT_REGION")


@dataclass(frozen=True)
class Deployment:
    stack: str
    outputs: dict[str, str]
    services: Services  # wired as the functions are, with the settings that were deployed


def operator_clients(session: "boto3.Session | None" = None) -> AwsClients:
    """A session that has a region keeps it."""
    region = (session.region_name if session else None) or _region_of_cdk()
    return aws_clients(session, OPERATOR_CONFIG.merge(Config(region_name=region)))


def _region_of_cdk() -> str | None:
    """The region in the CDK CLI's order, which differs from botocore's.

    Where none is set, the CLI goes on to the EC2 instance's region and us-east-1. We don't guess.
    """
    if region := next(filter(None, map(os.environ.get, REGION_VARIABLES)), None):
        return region
    profile = os.environ.get("AWS_PROFILE") or os.environ.get("AWS_DEFAULT_PROFILE") or "default"
    profiles = botocore.session.Session().full_config["profiles"]
    regions = (profiles.get(name, {}).get("region") for name in (profile, "default"))
    return next(filter(None, regions), None)


def find_deployment(stack: str, aws: AwsClients | None = None) -> Deployment:
    aws = aws or operator_clients()
    outputs = stack_outputs(stack, aws)
    function = aws("lambda").get_function_configuration(FunctionName=outputs["ReconcileFunction"])
    environment = Environment.read(function["Environment"]["Variables"])
    return Deployment(stack, outputs, Services(environment, aws))


def stack_outputs(stack: str, aws: AwsClients) -> dict[str, str]:
    cloudformation = aws("cloudformation")
    where = f"{stack} in {cloudformation.meta.region_name}"
    try:
        described = cloudformation.describe_stacks(StackName=stack)["Stacks"][0]
    except ClientError as error:
        if error_code(error) != "ValidationError":
            raise
        raise NotFound(
            f"There is no stack {where}. Check --stack and AWS_REGION, or deploy it."
        ) from None
    outputs = {each["OutputKey"]: each["OutputValue"] for each in described.get("Outputs", [])}
    if "ReconcileFunction" not in outputs:
        status = described["StackStatus"]
        raise Problem(f"Stack {where} ({status}) holds no finished spapi-inbox deployment.")
    return outputs
