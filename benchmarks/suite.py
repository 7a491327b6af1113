"""The benchmarks by name, and the order in which they run."""

import os
import platform
import re
import sys
from concurrent.futures import Future, ProcessPoolExecutor
from datetime import UTC, datetime
from importlib import import_module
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
    "freshness": ("freshness", "freshness"),
    "backlog": ("cost", "backlog"),
    "cost": ("cost", "cost"),
    "scaling": ("scaling", "scaling"),
}
# These go by CPU time. At the lowest priority they run beside `freshness`, which mostly waits.
BY_CPU_TIME = ("backlog", "cost", "scaling")


def run(names: list[str]) -> Figures:
    """Each has a process of its own, and one that fails does not cost the others' figures."""
    runs: dict[str, Future[Figures]] = {}
    with (
        ProcessPoolExecutor(1, max_tasks_per_child=1) as real_time,
        ProcessPoolExecutor(1, max_tasks_per_child=1) as beside,
    ):
        for name in names:
            runs[name] = (beside if name in BY_CPU_TIME else real_time).submit(_measure, name)
            if name not in (*BY_CPU_TIME, "freshness"):
                runs[name].exception()
    for name, outcome in runs.items():
        if error := outcome.exception():
            print(f"{name}: {error.__cause__ or error}", file=sys.stderr)
    return {name: outcome.result() for name, outcome in runs.items() if not outcome.exception()}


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
