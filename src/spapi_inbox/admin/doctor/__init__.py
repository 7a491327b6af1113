"""The doctor: checks each hop from Amazon to the output bus, and names the broken one."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from botocore.exceptions import ClientError

from spapi_inbox.admin.api_record import ApiRecord
from spapi_inbox.admin.deployment import Deployment
from spapi_inbox.admin.doctor import aws_hops, policies
from spapi_inbox.admin.doctor.amazon_hops import AmazonHops
from spapi_inbox.admin.doctor.probe import Probe
from spapi_inbox.admin.doctor.result import HopResult, HopStatus, unknown
from spapi_inbox.admin.doctor.roles import roles
from spapi_inbox.domain.lane import Lane
from spapi_inbox.runtime.aws import error_code
from spapi_inbox.runtime.errors import Problem
from spapi_inbox.settings import Settings


@dataclass(frozen=True)
class HopCheck(ApiRecord):
    hop: str
    status: HopStatus
    detail: str
    fix: str | None


def examine(
    deployment: Deployment,
    lanes: list[Lane],
    local: Settings | None,
    *,
    probe_seconds: float | None,
) -> Iterator[HopCheck]:
    """Every hop, in the order that a notification takes them. Only the probe writes anything."""
    amazon = AmazonHops(deployment, lanes)
    hops: dict[str, Callable[[], HopResult]] = {
        "settings": lambda: amazon.settings(local),
        "credentials": amazon.credentials,
        "seller tokens": amazon.seller_tokens,
        "roles": lambda: roles(deployment.services, lanes),
        "destinations": amazon.destinations,
        "subscriptions": amazon.subscriptions,
        "partner source": lambda: aws_hops.partner_source(deployment),
        "rule": lambda: aws_hops.rule(deployment),
        "queue policy": lambda: policies.queue_policy(deployment),
        "key policy": lambda: policies.key_policy(deployment),
        "mapping": lambda: aws_hops.queue_mapping(deployment),
        "schedule": lambda: aws_hops.schedule(deployment),
        "stream mapping": lambda: aws_hops.stream_mapping(deployment),
        "output bus": lambda: aws_hops.output_bus(deployment),
    }
    if all(kind.essential for kind in deployment.services.kinds_on):
        del hops["roles"]
    if probe_seconds is not None:
        probe = Probe(deployment.services, lanes, probe_seconds)
        hops |= {"ingest": probe.through_ingest, "reconciler": probe.through_reconciler}
    for hop, check in hops.items():
        result = _attempt(check)
        yield HopCheck(hop, result.status, result.detail, result.fix)


def _attempt(check: Callable[[], HopResult]) -> HopResult:
    """A check catches the errors that mean "broken". Any other error makes the hop unknown."""
    try:
        return check()
    except ClientError as error:
        code = error_code(error)
        return unknown(
            f"AWS answered {error.operation_name} with {code}.",
            "Run this again with a role that may make that call.",
        )
    except Problem as problem:
        return unknown(str(problem), "Run this again once that is put right.")
