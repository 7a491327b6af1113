"""The stream's consumer: turns changed rows into events on the bus."""

from typing import Any

from aws_lambda_powertools.utilities.typing import LambdaContext

from spapi_inbox.wiring.invocation import observed
from spapi_inbox.wiring.publish import publish, report_lag
from spapi_inbox.wiring.services import Services

services = Services.in_lambda()


@observed(services)
def handler(event: dict[str, Any], context: LambdaContext) -> None:
    report_lag(services, event["Records"])
    if unpublished := publish(services, event["Records"]):
        services.store.unpublished.keep(unpublished)
