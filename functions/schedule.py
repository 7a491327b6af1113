"""Runs once a minute: wakes the lanes that have due work, reports health, and tidies the bucket."""

from typing import Any

from aws_lambda_powertools.utilities.typing import LambdaContext

from spapi_inbox.wiring.invocation import observed
from spapi_inbox.wiring.schedule import tick
from spapi_inbox.wiring.services import Services

services = Services.in_lambda()


@observed(services)
def handler(event: dict[str, Any], context: LambdaContext) -> None:
    tick(services)
    services.store.cleanup.run()
