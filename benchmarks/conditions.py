"""What every workload holds fixed, for spapi-inbox and the baseline alike."""

from typing import Any

SEED = 8
AMAZON_LATENCY = 0.2
AWS_LATENCY = 0.01  # added to each call
DOCUMENT_BYTES = (2_000, 20_000)
BATCH = 10  # messages in a full batch from the queue
MEGABYTES_PER_VCPU = 1769

PRODUCT, BASELINE = SIDES = ("product", "baseline")

Figures = dict[str, Any]  # what a benchmark returns: plain JSON


def queue_event(bodies: list[str]) -> dict[str, Any]:
    records = [
        {"messageId": str(number), "receiptHandle": str(number), "body": body, "attributes": {}}
        for number, body in enumerate(bodies)
    ]
    return {"Records": records}
