"""What every Lambda handler does around its work: structured logs in, metrics out."""

from collections.abc import Callable
from functools import wraps
from typing import Any, TypeVar

from aws_lambda_powertools import Logger, Metrics
from aws_lambda_powertools.utilities.typing import LambdaContext

from spapi_inbox.runtime.telemetry import NAMESPACE, SERVICE, UNITS, Meter
from spapi_inbox.wiring.services import Services

T = TypeVar("T")
Handler = Callable[[dict[str, Any], LambdaContext], T]

logger = Logger(service=SERVICE, location=None, utc=True)


def observed(services: Services) -> Callable[[Handler[T]], Handler[T]]:
    metrics = Metrics(namespace=NAMESPACE, service=services.environment.name)

    def decorate(handler: Handler[T]) -> Handler[T]:
        @wraps(handler)
        def observing(event: dict[str, Any], context: LambdaContext) -> T:
            logger.append_keys(request_id=context.aws_request_id, lane=event.get("lane"))
            try:
                return handler(event, context)
            finally:
                _emit(services.meter, metrics)

        return observing

    return decorate


def _emit(meter: Meter, metrics: Metrics) -> None:
    counts, samples = meter.drain()
    billed = {metric: [count] for metric, count in counts.items() if metric in UNITS}
    for metric, values in (billed | samples).items():
        for value in values:
            metrics.add_metric(metric, UNITS[metric], value)
    if metrics.metric_set:
        for metric in counts.keys() - UNITS.keys():
            metrics.add_metadata(metric, counts[metric])
        metrics.flush_metrics()
