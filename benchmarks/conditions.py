"""What every workload holds fixed, for spapi-inbox and the baseline alike."""

import re
from pathlib import Path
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


def peak_megabytes(process: int | str = "self") -> float:
    """Unlike getrusage, this leaves out the process's parent. Zero once the process has ended."""
    peak = re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{process}/status").read_text())
    return int(peak[1]) / 1024 if peak else 0
