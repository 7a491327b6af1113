"""Cold starts from the zipped bundles, and the start of the command. Medians of fresh processes."""

import json
import os
import resource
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
from spapi_inbox.local.emulator import emulator
from spapi_inbox.local.sandbox import default_settings
from spapi_inbox.local.simulator import Simulator
from spapi_inbox.runtime.environment import Environment

RUNS = 21
# The product builds a client when it is first needed, which must not hide its cost.
STARTS = {
    (PRODUCT, "ingest"): "import functions.ingest as it; it.services.aws('stepfunctions')",
    (BASELINE, "ingest"): "import baseline.ingest",
    (PRODUCT, "reconcile"): "import functions.reconcile as it; it.services.aws('secretsmanager')",
    (BASELINE, "reconcile"): "import baseline.reconcile",
}


def cold_start() -> Figures:
    """CPU time of a new interpreter that sees only the bundle, until it could make its calls."""
    bundles = {PRODUCT: build_bundle(Target.HOST).path, BASELINE: baseline_bundle()}
    required = {each.name: "unused" for each in fields(Environment) if each.default is MISSING}
    environment = Environment(**required | {"settings": default_settings().model_dump_json()})
    with TemporaryDirectory() as folder, emulator(Path(folder)) as aws:
        for side, bundle in bundles.items():
            with ZipFile(bundle) as zipped:
                zipped.extractall(Path(folder, side))

        def start(side: str, function: str) -> float:
            root = Path(folder, side)
            variables = aws | environment.variables()
            variables |= {"LAMBDA_TASK_ROOT": str(root), "PYTHONPATH": str(root)}
            # Lambda's folder is read-only (-B), and an instance is never shut down tidily.
            code = f"import os; {STARTS[side, function]}; os._exit(0)"
            before = _children_cpu()
            _run([sys.executable, "-S", "-B", "-P", "-c", code], variables, root)
            return _children_cpu() - before

        rounds = [{each: start(*each) for each in STARTS} for _ in range(RUNS)]
    figures = {side: {"zip_megabytes": path.stat().st_size / 1e6} for side, path in bundles.items()}
    for side, function in STARTS:
        figures[side][function] = median(each[side, function] for each in rounds)
    return figures


def commands() -> Figures:
    amazon = Simulator()
    amazon.add_seller("A1SELLER")
    notification = amazon.notification(amazon.create("A1SELLER", "US", "SKU-1"))
    program = Path(sys.executable).with_name("spapi-inbox")
    variables = os.environ | {"PYTHONDONTWRITEBYTECODE": ""}  # an installed package has bytecode
    with TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "one.json").write_text(json.dumps(notification))
        return {
            name: median(_run([program, *words], variables, folder) for _ in range(RUNS))
            for name, words in (("help", ["--help"]), ("explain", ["explain", "one.json"]))
        }


def _run(command: Sequence[str | Path], variables: dict[str, str], folder: Path) -> float:
    start = time.perf_counter()
    subprocess.run(command, env=variables, cwd=folder, check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - start


def _children_cpu() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime
