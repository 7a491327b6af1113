"""The real stack, deployed to the emulator by the real `cdk deploy`."""

import fcntl
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cache, partial
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import botocore.session
from botocore.config import Config

from spapi_inbox.admin.deployment import Deployment, find_deployment, stack_outputs
from spapi_inbox.local.emulator import REGION, emulator
from spapi_inbox.local.toolkit import cdk, write_project
from spapi_inbox.project import require_extra, require_node
from spapi_inbox.runtime.aws import THREADS, AwsClients
from spapi_inbox.runtime.errors import Problem
from spapi_inbox.settings import Settings
from spapi_inbox.store import schema
from spapi_inbox.store.secrets import Credentials
from spapi_inbox.wiring.services import Services

ENV_FILE = "env"
PLACEHOLDER_CREDENTIALS = Credentials("local-client-id", "local-client-secret")

_QUALIFIER = "hnb659fds"  # CDK's default
_BOOTSTRAP_VERSION = "30"


@contextmanager
def local_stack(
    directory: Path,
    settings: Settings,
    amazon_endpoint: str,
    token_url: str,
    *,
    credentials: Credentials = PLACEHOLDER_CREDENTIALS,
) -> Iterator[dict[str, str]]:
    """Deploy to a new emulator, and yield the variables that point commands and SDKs at it.

    The application secret holds `credentials`. `directory/cdk` is the CDK project, for further
    `toolkit.cdk` commands. Nothing that was deployed or stored survives the block.
    """
    require_tools()
    project = directory / "cdk"
    # A new emulator has no queue or bus of the user's, so the stack makes its own.
    settings = settings.model_copy(
        update={"existing_queue_arn": None, "existing_partner_bus": False}
    )
    context = {
        "settings": settings.model_dump_json(exclude_defaults=True),
        "target": "host",
        "amazon_endpoint": amazon_endpoint,
        "token_url": token_url,
    }
    with _locked(directory), emulator(directory) as aws:
        shutil.rmtree(project / "cdk.out", ignore_errors=True)
        write_project(project, context)
        _bootstrap(aws)
        cdk(project, aws, "deploy", "--method=direct", "--require-approval=never")
        variables = aws | {"SPAPI_INBOX_STACK": settings.stack_name}
        variables |= _addresses(aws, outputs(aws, settings.stack_name))
        services = local_services(variables)
        services.store.secrets.set_credentials(credentials)
        # The emulator's CloudFormation drops this property.
        services.aws("dynamodb").update_time_to_live(
            TableName=services.environment.table,
            TimeToLiveSpecification={"Enabled": True, "AttributeName": schema.EXPIRES},
        )
        yield variables


def local_deployment(variables: Mapping[str, str], stack: str | None = None) -> Deployment:
    """A stack on the emulator: by default the one that the variables name."""
    return find_deployment(stack or variables["SPAPI_INBOX_STACK"], _clients(variables))


def local_services(variables: Mapping[str, str]) -> Services:
    """What a function of the local stack works with, for use in this process."""
    return local_deployment(variables).services


def require_tools() -> None:
    require_extra("local", "The local stack")
    require_node()


def client(aws: Mapping[str, str], service: str) -> Any:
    """A client of the emulator, whatever profile or keys this process has."""
    unconfigured = {
        "profile": (None, None, None, None),
        "config_file": (None, None, aws["AWS_CONFIG_FILE"], None),
    }
    return botocore.session.Session(unconfigured).create_client(
        service,
        region_name=REGION,
        endpoint_url=aws["AWS_ENDPOINT_URL"],
        aws_access_key_id=aws["AWS_ACCESS_KEY_ID"],
        aws_secret_access_key=aws["AWS_SECRET_ACCESS_KEY"],
        config=Config(proxies={}, max_pool_connections=2 * THREADS),
    )


def outputs(aws: Mapping[str, str], stack_name: str) -> dict[str, str]:
    return stack_outputs(stack_name, _clients(aws))


def _addresses(aws: Mapping[str, str], deployed: Mapping[str, str]) -> dict[str, str]:
    """Variables for the optional parts that the stack has."""
    found = {}
    if "ApiUrl" in deployed:
        found["SPAPI_INBOX_API_URL"] = api_url(aws, deployed)
    if "ConsumerQueueUrl" in deployed:
        found["SPAPI_INBOX_CONSUMER_QUEUE_URL"] = deployed["ConsumerQueueUrl"]
    return found


def api_url(aws: Mapping[str, str], deployed: Mapping[str, str]) -> str:
    """The emulator's own URL has the API's id as a subdomain, which few systems can resolve."""
    api_id = str(urlsplit(deployed["ApiUrl"]).hostname).partition(".")[0]
    return f"{aws['AWS_ENDPOINT_URL']}/_aws/execute-api/{api_id}"


def _clients(aws: Mapping[str, str]) -> AwsClients:
    return cache(partial(client, aws))


@contextmanager
def _locked(directory: Path) -> Iterator[None]:
    try:
        directory.mkdir(parents=True, exist_ok=True)
        lock = (directory / "lock").open("a")
    except OSError as error:
        raise Problem(f"Cannot use {directory} as a folder: {error.strerror}.") from error
    with lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise Problem(f"A local stack is already running in {directory}.") from None
        (directory / ENV_FILE).unlink(missing_ok=True)  # A killed run may have left one.
        yield


def _bootstrap(aws: Mapping[str, str]) -> None:
    """Make the two things that a deploy here needs of `cdk bootstrap`, which takes 8 seconds."""
    account = client(aws, "sts").get_caller_identity()["Account"]
    client(aws, "s3").create_bucket(Bucket=f"cdk-{_QUALIFIER}-assets-{account}-{REGION}")
    client(aws, "ssm").put_parameter(
        Name=f"/cdk-bootstrap/{_QUALIFIER}/version", Type="String", Value=_BOOTSTRAP_VERSION
    )
