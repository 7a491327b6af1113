"""From the queue to the stored listing, at random arrivals. Real time, on the emulator."""

import math
import random
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

from benchmarks.conditions import DOCUMENT_BYTES, PRODUCT, SEED, SIDES, Figures
from benchmarks.rig import US, Rig, rig
from spapi_inbox import Inbox
from spapi_inbox.runtime.clock import MINUTE


class Stream(NamedTuple):
    seller: str
    per_second: float
    seconds: float


# The baseline reads 5 listings a second, so a minute at 20 gives it four minutes of work.
STREAMS = (Stream("A1SLOW", 0.1, 240), Stream("A2STEADY", 1, 240), Stream("A3FAST", 20, 60))
WATCHED = Stream("A1WATCHED", 2, 60)
STORM = Stream("A2STORM", 100, 60)
SWEPT_LISTINGS = 10_000


def freshness(streams: tuple[Stream, ...] = STREAMS) -> Figures:
    """One seller for each rate, all at once, with both sides getting the same arrivals."""
    with rig() as stack:
        for stream in streams:
            stack.add_seller(stream.seller)
        _warm_up(stack, len(streams), SIDES)
        with stack.baseline_schedule([stream.seller for stream in streams]):
            sent = _play(stack, streams, SIDES)
            rates = {
                f"{stream.per_second:g}": {
                    side: _delays(stack, side, sent[stream.seller]) for side in SIDES
                }
                for stream in streams
            }
        return {"rates": rates, "memory": stack.memory()}


def during_sweep() -> Figures:
    """A seller's notifications while its own first import takes the same quota."""
    with rig() as stack:
        stack.add_seller(WATCHED.seller)
        _warm_up(stack, lanes=1)
        amazon, inbox = stack.amazon[PRODUCT], Inbox(stack.services)
        amazon.seed_catalogue(WATCHED.seller, US.id, SWEPT_LISTINGS, size=DOCUMENT_BYTES)
        inbox.start_sweep(WATCHED.seller)
        sent = _play(stack, (WATCHED,), (PRODUCT,))
        delays = _delays(stack, PRODUCT, sent[WATCHED.seller])
        imported = len(stack.saved_at[PRODUCT].keys() - sent[WATCHED.seller].keys())
        if imported >= SWEPT_LISTINGS:
            raise RuntimeError("The import ended before the notifications did.")
        return {PRODUCT: delays, "imported": imported, "memory": stack.memory()}


def during_storm() -> Figures:
    """A seller's notifications while another's fill the same queue, and that seller's quota."""
    with rig() as stack:
        for stream in (WATCHED, STORM):
            stack.add_seller(stream.seller)
        _warm_up(stack, lanes=2)
        sent = _play(stack, (WATCHED, STORM), (PRODUCT,))
        times = sent[STORM.seller].values()
        return {
            PRODUCT: _delays(stack, PRODUCT, sent[WATCHED.seller]),
            "storm_per_second": len(times) / (max(times) - min(times)),
            "memory": stack.memory(),
        }


def percentile(values: list[float], share: float) -> float:
    """By nearest rank: with fewer than 100 values, the 99th percentile is the largest."""
    return sorted(values)[math.ceil(share * len(values)) - 1]


def _warm_up(stack: Rig, lanes: int, sides: tuple[str, ...] = (PRODUCT,)) -> None:
    """Cold starts have a benchmark of their own. A lane's next run can overlap its last."""
    most = stack.services.settings.max_ingest_concurrency
    stack.warm(PRODUCT, publish=1)
    for side in sides:
        stack.warm(side, reconcile=lanes + 1, ingest=most)
    stack.wait_until("the first saves", lambda: len(stack.saved_at[PRODUCT]) == most, MINUTE)
    stack.saved_at[PRODUCT].clear()


def _play(
    stack: Rig, streams: tuple[Stream, ...], sides: tuple[str, ...]
) -> dict[str, dict[str, float]]:
    """Each arrival is a new listing and its notification. Returns when, by seller and SKU.

    That is the planned time, so a sender that falls behind adds to the delay instead of hiding it.
    """
    chance = random.Random(SEED)
    arrivals = sorted((at, each.seller) for each in streams for at in _arrivals(each, chance))
    sent: dict[str, dict[str, float]] = {stream.seller: {} for stream in streams}
    start = time.time()
    with ThreadPoolExecutor(8) as senders:
        sends = []
        for number, (at, seller) in enumerate(arrivals):
            time.sleep(max(start + at - time.time(), 0))
            sku, size = f"{seller}-{number}", chance.randint(*DOCUMENT_BYTES)
            sent[seller][sku] = start + at
            for side in sides:
                listing = stack.amazon[side].create(seller, US.id, sku, size=size)
                sends.append(
                    senders.submit(stack.send, side, stack.amazon[side].notification(listing))
                )
    for send in sends:
        send.result()
    return sent


def _arrivals(stream: Stream, chance: random.Random) -> Iterator[float]:
    at = 0.0
    while (at := at + chance.expovariate(stream.per_second)) < stream.seconds:
        yield at


def _delays(stack: Rig, side: str, sent: dict[str, float]) -> Figures:
    saved, marked = stack.saved_at[side], stack.marked_at[side]
    stack.wait_until(f"the {side} to save", lambda: saved.keys() >= sent.keys(), 6 * MINUTE)
    delays = [saved[sku] - at for sku, at in sent.items()]
    return {
        "count": len(delays),
        "median": percentile(delays, 0.5),
        "p99": percentile(delays, 0.99),
        "p99_after_queue": percentile([saved[sku] - marked[sku] for sku in sent], 0.99),
    }
