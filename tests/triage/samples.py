"""Notifications of our own application, and what commands print."""

import json

from tests.notifications.messages import message
from tests.world import APPLICATION, SELLER
from tests.world.dynamodb import aws_error

SECRET = "amzn1.oa2-cs.v1.canary"


def sent(id, *args, **changes):
    notification = message(*args, **changes)
    notification["NotificationMetadata"] |= {"ApplicationId": APPLICATION, "NotificationId": id}
    return notification


def order(id, **payload):
    return sent(id, "ORDER_CHANGE", payload={"SellerId": SELLER} | payload)


def new_secret(id):
    payload = {"applicationOAuthClientNewSecret": {"clientId": "c", "newClientSecret": SECRET}}
    return sent(id, "APPLICATION_OAUTH_CLIENT_NEW_SECRET", payload=payload)


def rows(result):
    return [json.loads(line) for line in result.stdout.splitlines()]


def fail_once(world, failing):
    """Make the operator's next call of an operation fail."""
    left = [failing]

    def intercept(role, service, operation, request, proceed):
        if role == "operator" and operation in left:
            left.clear()
            raise aws_error("InternalError")
        return proceed()

    world.aws.intercept = intercept
