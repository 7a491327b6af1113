"""The hops in AWS, as they are now rather than as they were deployed."""

import json
from collections.abc import Callable
from typing import ParamSpec, TypeVar

from botocore.exceptions import ClientError

from spapi_inbox.admin.deployment import Deployment
from spapi_inbox.admin.doctor.result import HopResult, broken, ok, unused
from spapi_inbox.runtime.aws import error_code
from spapi_inbox.subscriptions.plan import NO_PARTNER_SOURCE

# A plain deploy compares templates, and so does not notice what was changed by hand.
RESTORE = "Undo the change, or run `cdk deploy --revert-drift`."
_NOT_FOUND = ("ResourceNotFoundException", "NotFoundException", "QueueDoesNotExist")
_NO_SOURCE = unused("The stack has no partner event source.")


P = ParamSpec("P")
T = TypeVar("T")


def find(call: Callable[P, T], *args: P.args, **request: P.kwargs) -> T | None:
    """AWS's answer, or None if it says that there is no such thing."""
    try:
        return call(*args, **request)
    except ClientError as error:
        code = error_code(error)
        if code in _NOT_FOUND or code.endswith("NonExistentQueue"):
            return None
        raise


def partner_source(deployment: Deployment) -> HopResult:
    settings, events = deployment.services.settings, deployment.services.aws("events")
    name = settings.partner_event_source
    if name is None:
        for wanted in settings.desired_subscriptions():
            if wanted.channel == "eventbridge":
                detail, _, fix = NO_PARTNER_SOURCE.partition(". ")
                return broken(f"{wanted.type} can't arrive. {detail}.", fix)
        return _NO_SOURCE
    source = find(events.describe_event_source, Name=name)
    if source is None or source["State"] == "DELETED":
        return broken(
            f"This account and region have no partner event source {name}.",
            "Run `spapi-inbox setup` to have Amazon create it, then `cdk deploy`.",
        )
    if source["State"] != "ACTIVE":
        return broken(
            f"The source is {source['State']}: it has no bus, and its events are dropped.",
            f"Run `aws events create-event-bus --name {name} --event-source-name {name}`.",
        )
    return ok("The source is active.")


def rule(deployment: Deployment) -> HopResult:
    outputs, events = deployment.outputs, deployment.services.aws("events")
    if "PartnerRuleArn" not in outputs:
        return _NO_SOURCE
    bus, name = outputs["PartnerBusName"], outputs["PartnerRuleArn"].rpartition("/")[2]
    found = find(events.describe_rule, Name=name, EventBusName=bus)
    if found is None:
        return broken(f"The partner bus has no rule {name}.", RESTORE)
    if found["State"] == "DISABLED":
        enable = f"aws events enable-rule --name {name} --event-bus-name {bus}"
        return broken("The rule is disabled.", f"Run `{enable}`.")
    narrowed = deployment.services.settings.partner_rule_pattern or {}
    if json.loads(found.get("EventPattern") or "{}") != narrowed | {"source": [bus]}:
        return broken("The rule's pattern is not the one that was deployed.", RESTORE)
    targets = events.list_targets_by_rule(Rule=name, EventBusName=bus)["Targets"]
    if all(target["Arn"] != outputs["QueueArn"] for target in targets):
        return broken("The rule does not send to the queue.", RESTORE)
    return ok("The rule sends the source's events to the queue.")


def queue_mapping(deployment: Deployment) -> HopResult:
    queue = deployment.outputs["QueueArn"]
    return _mapping(deployment, "IngestFunction", "the queue", lambda arn: arn == queue)


def stream_mapping(deployment: Deployment) -> HopResult:
    stream = f":table/{deployment.services.environment.table}/stream/"
    return _mapping(deployment, "PublishFunction", "the table's stream", lambda arn: stream in arn)


def schedule(deployment: Deployment) -> HopResult:
    services, name = deployment.services, deployment.outputs["ScheduleName"]
    found = find(services.aws("scheduler").get_schedule, Name=name)
    if found is None:
        return broken(f"There is no schedule {name}, so no recheck or sweep is started.", RESTORE)
    if found["State"] != "ENABLED":
        return broken(
            "The schedule is disabled, so no recheck or sweep is started.",
            f"Enable {name} in EventBridge Scheduler.",
        )
    if found["Target"]["Arn"] != services.environment.state_machine_arn:
        return broken("The schedule does not start the state machine.", RESTORE)
    return ok(f"It starts the state machine at {found['ScheduleExpression']}.")


def output_bus(deployment: Deployment) -> HopResult:
    name = deployment.services.environment.bus
    if find(deployment.services.aws("events").describe_event_bus, Name=name) is None:
        # PutEvents answers 200 for a bus that does not exist.
        return broken(
            f"There is no bus {name}, so published events are dropped.",
            f"Run `aws events create-event-bus --name {name}`, then restore your rules on it.",
        )
    return ok(f"The bus {name} exists.")


def _mapping(
    deployment: Deployment, output: str, source: str, is_source: Callable[[str], bool]
) -> HopResult:
    function = deployment.outputs[output]
    listed = find(
        deployment.services.aws("lambda").list_event_source_mappings, FunctionName=function
    )
    mappings = listed["EventSourceMappings"] if listed else []
    mapping = next((each for each in mappings if is_source(each["EventSourceArn"])), None)
    if mapping is None:
        return broken(f"Nothing connects {source} to {function}.", RESTORE)
    if mapping["State"] not in ("Enabled", "Updating"):
        enable = f"aws lambda update-event-source-mapping --uuid {mapping['UUID']} --enabled"
        return broken(f"The mapping from {source} is {mapping['State']}.", f"Run `{enable}`.")
    if (result := mapping.get("LastProcessingResult") or "").startswith("PROBLEM"):
        return broken(f"The mapping from {source} reports {result}", f"Read {function}'s log.")
    return ok(f"Lambda reads {source}.")
