"""The benchmarks by name, and the order in which they run."""

import os
import platform
import re
import sys
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor, as_completed
from datetime import UTC, datetime
from importlib import import_module
from multiprocessing import get_context
from pathlib import Path
from typing import Any

from benchmarks.conditions import Figures

# Name: module, function and arguments.
BENCHMARKS: dict[str, tuple[Any, ...]] = {
    "commands": ("startup", "commands"),
    "cold-start": ("startup", "cold_start"),
    "ingest": ("throughput", "ingest"),
    "drain": ("throughput", "drain", 13_000),
    "drain-5000": ("throughput", "drain", 5_000),
    "sweep": ("freshness", "during_sweep"),
    "storm": ("freshness", "during_storm"),
    "large": ("large", "large"),
    "sync": ("sync", "first_sync"),
    "sync-freshness": ("sync", "freshness"),
    "freshness": ("freshness", "freshness"),
    "inventory": ("inventory", "inventory"),
    "backlog": ("cost", "backlog"),
    "cost": ("cost", "cost"),
    "orders": ("orders", "orders"),
    "offers": ("offers", "storm"),
    "scaling": ("scaling", "scaling"),
}
# These go by CPU time. At the lowest priority they run beside `freshness`, which mostly waits.
BY_CPU_TIME = ("backlog", "cost", "scaling", "orders", "offers")


def run(names: list[str]) -> Iterator[tuple[str, Figures]]:
    """The figures as they come. Each has a process of its own, so a failure costs no others."""
    together = [name for name in names if name in ("freshness", *BY_CPU_TIME)]
    for group in [*([name] for name in names if name not in together), together]:
        with ThreadPoolExecutor(2) as threads:
            runs = {threads.submit(_in_a_process, name): name for name in group}
            for outcome in as_completed(runs):
                if error := outcome.exception():
                    print(f"{runs[outcome]}: {error.__cause__ or error}", file=sys.stderr)
                else:
                    yield runs[outcome], outcome.result()


def _in_a_process(name: str) -> Figures:
    start = time.monotonic()
    with ProcessPoolExecutor(1, get_context("spawn")) as process:
        figures = process.submit(_measure, name).result()
    print(f"Finished {name} in {time.monotonic() - start:.0f} s.", file=sys.stderr)
    return figures


def _measure(name: str) -> Figures:
    print(f"Running {name}...", file=sys.stderr)
    if name in BY_CPU_TIME:
        os.nice(19)
    module, function, *arguments = BENCHMARKS[name]
    figures: Figures = getattr(import_module(f"benchmarks.{module}"), function)(*arguments)
    return figures | {"machine": _machine(), "date": f"{datetime.now(UTC):%Y-%m-%d}"}


def _machine() -> str:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    processor = model[1] if model else platform.machine()
    return f"{os.cpu_count()} cores ({processor}), Linux, Python {platform.python_version()}"
