"""The state machine's worker: does one lane's due work."""

from dataclasses import asdict
from typing import Any

from aws_lambda_powertools.utilities.typing import LambdaContext

from spapi_inbox.wiring.invocation import observed
from spapi_inbox.wiring.reconcile import reconcile
from spapi_inbox.wiring.services import Services

services = Services.in_lambda()


@observed(services)
def handler(event: dict[str, Any], context: LambdaContext) -> dict[str, Any]:
    lane, turn = event["lane"], event["turn"]
    result = reconcile(services, lane, turn, context.get_remaining_time_in_millis() / 1000)
    return {"lane": lane, "turn": turn, **asdict(result)}
