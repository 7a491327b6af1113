"""The queue's consumer: records each notification once and marks its work."""

from typing import Any

from aws_lambda_powertools.utilities.batch.types import PartialItemFailureResponse
from aws_lambda_powertools.utilities.typing import LambdaContext

from spapi_inbox.wiring.ingest import new_batch, new_ingest
from spapi_inbox.wiring.invocation import observed
from spapi_inbox.wiring.services import Services

services = Services.in_lambda()
ingest = new_ingest(services)


@observed(services)
def handler(event: dict[str, Any], context: LambdaContext) -> PartialItemFailureResponse:
    return new_batch(services, ingest).run(event)
