"""Serves the HTTP API's actions: adding, pausing and removing sellers, and refreshing records."""

import os
from typing import Any

from aws_lambda_powertools.utilities.typing import LambdaContext

from spapi_inbox.admin.python_api import Inbox
from spapi_inbox.runtime.environment import QUEUE_ARN_VARIABLE
from spapi_inbox.web.router import router
from spapi_inbox.web.routes import managing
from spapi_inbox.wiring.invocation import observed
from spapi_inbox.wiring.services import Services

services = Services.in_lambda()
inbox = Inbox(services, {"QueueArn": os.environ[QUEUE_ARN_VARIABLE]})
app = router(inbox, managing(services.kinds))

SPARE_SECONDS = 150  # for the step of a removal that is under way when its time is up


@observed(services)
def handler(event: dict[str, Any], context: LambdaContext) -> dict[str, Any] | None:
    if event.get("source") == "aws.events":  # Each minute, removals go on from their checkpoints.
        seconds = context.get_remaining_time_in_millis() / 1000
        inbox.continue_removals(within=seconds - SPARE_SECONDS)
        return None
    return app.resolve(event, context)
