"""How fast a backlog drains, and how fast ingest takes full batches. Real time, on the emulator."""

import json
import random
import time
from statistics import median

from benchmarks.baseline import recipe
from benchmarks.conditions import (
    BASELINE,
    BATCH,
    DOCUMENT_BYTES,
    PRODUCT,
    SIDES,
    Figures,
    queue_event,
)
from benchmarks.rig import US, Rig, rig
from spapi_inbox.admin.sellers import registry
from spapi_inbox.domain.work import Cause, Mark, WorkKey
from spapi_inbox.kinds.listings.api import GET, SEARCH
from spapi_inbox.kinds.listings.work import LISTING
from spapi_inbox.runtime.clock import MINUTE
from spapi_inbox.store.table import Key, Table, Write

SELLER = "A1SELLER"
WARM_UP = 5  # batches


def drain(listings: int) -> Figures:
    """From the wake-up to the last save. The baseline gets the same time."""
    with rig() as stack:
        lane = stack.add_seller(SELLER)
        registry.pause(stack.services, lane)
        for amazon in stack.amazon.values():
            skus = amazon.seed_catalogue(SELLER, US.id, listings, size=DOCUMENT_BYTES)
        keys = [WorkKey(lane.id, LISTING, US.id, sku) for sku in skus]
        stack.services.store.work.mark(lane, [Mark(key, Cause.NOTIFICATION) for key in keys])
        _mark_in_baseline(stack, skus)
        stack.warm(PRODUCT, reconcile=1, publish=1)
        stack.warm(BASELINE, reconcile=2)  # One minute's run can overlap the next.

        start = time.time()
        with stack.baseline_schedule([SELLER]):
            registry.resume(stack.services, lane)
            saved = stack.saved_at[PRODUCT]
            stack.wait_until("the drain", lambda: len(saved) == listings, MINUTE + listings / 20)
        end = max(saved.values())
        workers = stack.invocations[PRODUCT, "reconcile"]
        stack.wait_until("the worker", lambda: workers and workers[-1]["at"] > end, MINUTE)
        return {
            "listings": listings,
            "seconds": end - start,
            "hand_overs": sum(note["at"] < end for note in workers),
            "cpu_per_listing": sum(note["cpu"] for note in workers) / listings,
            "memory": stack.memory(),
            **{side: _progress(stack, side, start, end - start) for side in SIDES},
        }


def ingest(batches: int = 100) -> Figures:
    """Timed at the handler, the two sides in turn. The lane is open, so ingest also wakes it."""
    with rig() as stack:
        stack.add_seller(SELLER)
        stack.warm(PRODUCT, reconcile=1, publish=1)
        amazon = stack.amazon[PRODUCT]
        amazon.set_quota(SELLER, 0.01)  # The reconciler would compete for this machine's cores.
        skus = amazon.seed_catalogue(SELLER, US.id, (WARM_UP + batches) * BATCH)
        bodies = [json.dumps(amazon.notification(amazon.listing(SELLER, US.id, s))) for s in skus]
        for side in SIDES:
            for first in range(0, len(bodies), BATCH):
                event = queue_event(bodies[first : first + BATCH])
                if stack.invoke(side, "ingest", event)["batchItemFailures"]:
                    raise RuntimeError(f"The {side} failed to record a notification.")
        figures: Figures = {"memory": stack.memory()}
        for side in SIDES:
            notes = stack.invocations[side, "ingest"][WARM_UP:]
            count = len(notes) * BATCH
            figures[side] = {
                "per_second": count / sum(note["seconds"] for note in notes),
                "median_batch": median(note["seconds"] for note in notes),
                "cpu_each": sum(note["cpu"] for note in notes) / count,
                "dynamodb_calls_each": sum(note["dynamodb_calls"] for note in notes) / count,
            }
        return figures


def _mark_in_baseline(stack: Rig, skus: list[str]) -> None:
    table = Table(stack.aws("dynamodb"), recipe.TABLE, stack.services.clock, random.Random())
    table.write_many(
        Write(
            Key(f"work#{SELLER}", f"{US.id}#{sku}"),
            {"generation": 1, "due_pk": SELLER, "due_sk": sku},
        )
        for sku in skus
    )


def _progress(stack: Rig, side: str, start: float, seconds: float) -> Figures:
    times = [at - start for at in stack.saved_at[side].values() if at - start <= seconds]
    amazon, reads = stack.amazon[side], (SEARCH.name, GET.name)
    calls = sum(amazon.count(operation) for operation in reads)
    return {
        "per_second": len(times) / seconds,
        "throttled": sum(amazon.count(operation, 429) for operation in reads) / calls,
        "saved_by_second": [
            sum(at <= second for at in times) for second in range(int(seconds) + 1)
        ],
    }
