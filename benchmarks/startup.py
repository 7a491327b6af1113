"""Cold starts from the zipped bundles, and the start of the command. Medians of fresh processes."""

import json
import os
import subprocess
import sys
import time
from collections.abc import Sequence
from dataclasses import MISSING, fields
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from zipfile import ZipFile

from benchmarks.baseline_stack import baseline_bundle
from benchmarks.conditions import BASELINE, PRODUCT, Figures
from infra.bundle import Target, build_bundle
from spapi_inbox.environment import Environment
from spapi_inbox.local.emulator import emulator
from spapi_inbox.local.sandbox import default_settings
from spapi_inbox.local.simulator import Simulator

RUNS = 9
PACKAGES = {PRODUCT: "functions", BASELINE: "baseline"}


def cold_start() -> Figures:
    """A new interpreter that sees only the bundle, until its handler is ready to be called."""
    bundles = {PRODUCT: build_bundle(Target.HOST).path, BASELINE: baseline_bundle()}
    required = {each.name: "unused" for each in fields(Environment) if each.default is MISSING}
    environment = Environment(**required | {"settings": default_settings().model_dump_json()})
    figures: Figures = {}
    with TemporaryDirectory() as folder, emulator(Path(folder)) as aws:
        for side, bundle in bundles.items():
            root = Path(folder, side)
            with ZipFile(bundle) as zipped:
                zipped.extractall(root)
            variables = aws | environment.variables()
            variables |= {"LAMBDA_TASK_ROOT": str(root), "PYTHONPATH": str(root)}
            figures[side] = {"zip_megabytes": bundle.stat().st_size / 1e6}
            for function in ("ingest", "reconcile"):
                # Lambda's folder is read-only (-B), and an instance is never shut down tidily.
                code = f"import os, {PACKAGES[side]}.{function}; os._exit(0)"
                command = [sys.executable, "-S", "-B", "-P", "-c", code]
                figures[side][function] = _seconds(command, variables, root)
    return figures


def commands() -> Figures:
    amazon = Simulator()
    amazon.add_seller("A1SELLER")
    notification = amazon.notification(amazon.create("A1SELLER", "US", "SKU-1"))
    program = Path(sys.executable).with_name("spapi-inbox")
    with TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "one.json").write_text(json.dumps(notification))
        return {
            "help": _seconds([program, "--help"], dict(os.environ), folder),
            "explain": _seconds([program, "explain", "one.json"], dict(os.environ), folder),
        }


def _seconds(command: Sequence[str | Path], variables: dict[str, str], folder: Path) -> float:
    def once() -> float:
        start = time.perf_counter()
        subprocess.run(command, env=variables, cwd=folder, check=True, stdout=subprocess.DEVNULL)
        return time.perf_counter() - start

    return median(once() for _ in range(RUNS))
