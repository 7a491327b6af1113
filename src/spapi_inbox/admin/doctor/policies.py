"""Whether the queue and its key let Amazon and the partner rule in.

This reads the policies' statements, and only the conditions that senders to a queue commonly meet.
Any other condition gives "unknown". Organisation-wide policies are not seen.
"""

import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Any

from spapi_inbox.admin.deployment import Deployment
from spapi_inbox.admin.doctor.aws_hops import RESTORE, find
from spapi_inbox.admin.doctor.result import HopResult, broken, ok, unknown, unused

AMAZON_ACCOUNT = "437568002678"
_MATCHING = ("Bool", "StringEquals", "StringLike", "ArnEquals", "ArnLike")


@dataclass(frozen=True)
class Sender:
    principals: tuple[str, ...]  # its spellings; the first is the usual one
    context: Mapping[str, str]  # condition keys, in lower case
    queue_actions: tuple[str, ...]


def queue_policy(deployment: Deployment) -> HopResult:
    queue = _queue(deployment)
    if queue is None:
        return broken("The queue does not exist.", RESTORE)
    needs = [(each, action) for each in _senders(deployment) for action in each.queue_actions]
    policy = json.loads(queue.get("Policy") or "{}")
    return _judge(deployment, "queue", policy, deployment.outputs["QueueArn"], needs)


def key_policy(deployment: Deployment) -> HopResult:
    queue, kms = _queue(deployment), deployment.services.aws("kms")
    if queue is None:
        return unknown("The queue does not exist, so neither does its choice of key.")
    if not queue.get("KmsMasterKeyId"):
        return unused("The queue has no KMS key.")
    use_ours = "Encrypt the queue with a key of your own that admits its senders, or with SSE-SQS."
    described = find(kms.describe_key, KeyId=queue["KmsMasterKeyId"])
    if described is None:
        return broken("The queue's key does not exist.", use_ours)
    key = described["KeyMetadata"]
    if key.get("KeyManager") == "AWS":
        return broken("The queue has the AWS managed key, which no sender may use.", use_ours)
    if key["KeyState"] != "Enabled":
        return broken(
            f"The queue's key is {key['KeyState']}.",
            f"Cancel any deletion, then run `aws kms enable-key --key-id {key['KeyId']}`.",
        )
    policy = json.loads(kms.get_key_policy(KeyId=key["Arn"], PolicyName="default")["Policy"])
    actions = ("kms:GenerateDataKey", "kms:Decrypt")
    needs = [(sender, action) for sender in _senders(deployment) for action in actions]
    return _judge(deployment, "key", policy, key["Arn"], needs)


def allows(policy: Mapping[str, Any], sender: Sender, action: str, resource: str) -> bool | None:
    """None if it can't be told."""
    effects: dict[str, set[bool | None]] = {"Allow": set(), "Deny": set()}
    for statement in _as_list(policy.get("Statement", [])):
        effects[statement["Effect"]].add(_applies(statement, sender, action, resource))
    if True in effects["Deny"] or not effects["Allow"] - {False}:
        return False
    return True if True in effects["Allow"] and None not in effects["Deny"] else None


def _queue(deployment: Deployment) -> Mapping[Any, str] | None:
    found = find(
        deployment.services.aws("sqs").get_queue_attributes,
        QueueUrl=deployment.services.environment.queue_url,
        AttributeNames=["All"],
    )
    return None if found is None else found.get("Attributes", {})


def _senders(deployment: Deployment) -> Iterator[Sender]:
    secure = {"aws:securetransport": "true"}
    amazon = (f"arn:aws:iam::{AMAZON_ACCOUNT}:root", AMAZON_ACCOUNT)
    yield Sender(amazon, secure, ("sqs:SendMessage", "sqs:GetQueueAttributes"))
    if rule := deployment.outputs.get("PartnerRuleArn"):
        source = {"aws:sourcearn": rule, "aws:sourceaccount": rule.split(":")[4]}
        yield Sender(("events.amazonaws.com",), secure | source, ("sqs:SendMessage",))


def _judge(
    deployment: Deployment,
    what: str,
    policy: Mapping[str, Any],
    resource: str,
    needs: list[tuple[Sender, str]],
) -> HopResult:
    answers = {
        f"{action} to {sender.principals[0]}": allows(policy, sender, action, resource)
        for sender, action in needs
    }
    if refused := ", ".join(need for need, answer in answers.items() if answer is False):
        users_queue = deployment.services.settings.existing_queue_arn
        fix = f"Allow that in the policy of {resource}: see docs/deploying.md."
        return broken(
            f"The {what}'s policy does not allow {refused}.", fix if users_queue else RESTORE
        )
    if unsure := ", ".join(need for need, answer in answers.items() if answer is None):
        return unknown(
            f"The {what}'s policy has conditions that can't be judged from here.",
            f"Check that it allows {unsure}.",
        )
    return ok(f"The {what}'s policy admits every sender.")


def _applies(
    statement: Mapping[str, Any], sender: Sender, action: str, resource: str
) -> bool | None:
    principal = statement.get("Principal", "*")
    groups = principal.values() if isinstance(principal, dict) else [principal]
    principals = {name for group in groups for name in _as_list(group)}
    tests: list[bool | None] = [
        not principals.isdisjoint(("*", *sender.principals)),
        _matches(action, statement.get("Action", "*")),
        _matches(resource, statement.get("Resource", "*")),
    ]
    if statement.keys() & {"NotPrincipal", "NotAction", "NotResource"}:
        tests.append(None)
    for operator, conditions in statement.get("Condition", {}).items():
        for key, patterns in conditions.items():
            value = sender.context.get(key.lower())
            tests.append(_matches(value, patterns) if value and operator in _MATCHING else None)
    return False if False in tests else None if None in tests else True


def _matches(value: str, patterns: object) -> bool:
    return any(fnmatchcase(value.lower(), str(each).lower()) for each in _as_list(patterns))


def _as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]
