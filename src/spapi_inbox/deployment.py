"""Finding a deployment by its stack's name, with the caller's own AWS credentials."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from botocore.config import Config
from botocore.exceptions import ClientError

from spapi_inbox.environment import Environment
from spapi_inbox.errors import Problem
from spapi_inbox.wiring import AWS_CONFIG, AwsClients, Services, aws_clients

if TYPE_CHECKING:
    import boto3

# A person can wait longer than a function can, and may be far from the region.
OPERATOR_CONFIG = AWS_CONFIG.merge(Config(connect_timeout=5, read_timeout=30))


@dataclass(frozen=True)
class Deployment:
    stack: str
    outputs: dict[str, str]
    services: Services  # wired as the functions are, with the settings that were deployed


def operator_clients(session: "boto3.Session | None" = None) -> AwsClients:
    return aws_clients(session, OPERATOR_CONFIG)


def find_deployment(stack: str, aws: AwsClients | None = None) -> Deployment:
    aws = aws or operator_clients()
    cloudformation = aws("cloudformation")
    where = f"{stack} in {cloudformation.meta.region_name}"
    try:
        described = cloudformation.describe_stacks(StackName=stack)["Stacks"][0]
    except ClientError as error:
        if error.response["Error"]["Code"] != "ValidationError":
            raise
        raise Problem(
            f"There is no stack {where}. Check --stack and AWS_DEFAULT_REGION, or deploy it."
        ) from None
    outputs = {each["OutputKey"]: each["OutputValue"] for each in described.get("Outputs", [])}
    if "ReconcileFunction" not in outputs:
        status = described["StackStatus"]
        raise Problem(f"Stack {where} ({status}) holds no finished spapi-inbox deployment.")
    function = aws("lambda").get_function_configuration(FunctionName=outputs["ReconcileFunction"])
    environment = Environment.read(function["Environment"]["Variables"])
    return Deployment(stack, outputs, Services(environment, aws))
