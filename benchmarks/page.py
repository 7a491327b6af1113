"""The saved figures, and the tables that are made from them for the terminal and the docs."""

import json
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from benchmarks.chart import chart
from benchmarks.conditions import MEGABYTES_PER_VCPU, PRODUCT, SIDES, Figures
from benchmarks.prices import MILLION, Item, bill
from benchmarks.targets import targets

RESULTS = Path(__file__).with_name("results.json")
PAGE = RESULTS.parents[1] / "docs" / "performance.md"
CHART = PAGE.with_suffix(".svg")

CASES = {
    "burst": "Bursts",
    "trickle": "Trickle",
    "idle": "Idle",
    "further_seller": "Further seller",
}
# At ten times the size, more than this is growth beyond the job. The margin is for noise.
MOST_GROWTH = 15
_BLOCK = re.compile(r"(<!-- generated: (\w+) -->\n).*?(<!-- end -->)", re.DOTALL)


def saved() -> Figures:
    return dict(json.loads(RESULTS.read_bytes())) if RESULTS.exists() else {}


def write(results: Figures) -> None:
    lines = (f"{json.dumps(name)}: {json.dumps(results[name])}" for name in sorted(results))
    RESULTS.write_text("{\n" + ",\n".join(lines) + "\n}\n")
    PAGE.write_text(filled(PAGE.read_text(), results))
    CHART.write_text(chart(results))


def filled(text: str, results: Figures) -> str:
    """The page with each generated block made afresh."""
    blocks = _blocks(results)
    return _BLOCK.sub(lambda block: f"{block[1]}{blocks.get(block[2], '')}{block[3]}", text)


def summary(results: Figures) -> str:
    return "\n".join(_blocks(results).values())


def _blocks(results: Figures) -> dict[str, str]:
    rows = [(*row[:-1], "yes" if row.met else "**no**") for row in targets(results)]
    headings = ("Measure", "Target", "spapi-inbox", "Baseline", "Met")
    blocks = {"targets": _table(headings, rows)} if rows else {}
    if "cost" in results:
        blocks |= {"cost": _cost(results["cost"]), "units": _units(results["cost"])}
    if results.keys() >= {"drain", "ingest"}:
        blocks["cpu"] = _cpu(results)
    if "large" in results:
        blocks["large"] = _large(results["large"])
    if "scaling" in results:
        blocks["scaling"] = _scaling(results["scaling"])
    runs = sorted({f"{run['date']} on {run['machine']}" for run in results.values()})
    return blocks | {"machine": f"Measured {'; '.join(runs)}.\n"}


def _cost(run: Figures) -> str:
    bills = [bill(run[side][case]) for case in CASES for side in SIDES]
    names = sorted(
        {line for each in bills for line in each}, key=lambda n: (-bills[0].get(n, 0), n)
    )
    rows = [(name, *(_dollars(each.get(name, 0)) for each in bills)) for name in names]
    rows.append(("**Total**", *(f"**{sum(each.values()):.2f}**" for each in bills)))
    headings = [heading for case in CASES.values() for heading in (case, "baseline")]
    return _table(("US dollars", *headings), rows)


def _units(run: Figures) -> str:
    usages = [run[side][case] for case in ("burst", "trickle") for side in SIDES]
    rows = [
        (name, *(f"{usage.get(item, 0) / MILLION:{style}}" for usage in usages))
        for name, item, style in (
            ("Write units", Item.WRITE_UNITS, ".1f"),
            ("Read units", Item.READ_UNITS, ".1f"),
            ("Bytes stored", Item.TABLE_BYTE_MONTHS, ",.0f"),
            ("Invocations", Item.INVOCATIONS, ".2f"),
            ("Lambda GB-seconds", Item.LAMBDA_GB_SECONDS, ".3f"),
            ("Bytes logged", Item.LOG_BYTES, ",.0f"),
        )
    ]
    return _table(("For one notification", "Bursts", "baseline", "Trickle", "baseline"), rows)


def _cpu(results: Figures) -> str:
    def row(function: str, run: Figures, cpu: float, unit: str) -> Sequence[str]:
        size = run["memory"][function]["size"]
        most = min(size / MEGABYTES_PER_VCPU, 1) / cpu
        return function, f"{size:,} MB", f"{cpu * 1000:.1f} ms a {unit}", f"{most:.0f} a second"

    drain, ingest = results["drain"], results["ingest"]
    rows = [
        row("reconcile", drain, drain["cpu_per_listing"], "listing"),
        row("ingest", ingest, ingest[PRODUCT]["cpu_each"], "notification"),
    ]
    return _table(("Function", "Size", "CPU time here", "Most for one instance"), rows)


def _large(run: Figures) -> str:
    rows = [
        (f"`{name}`", f"{it['seconds']:.2f}", f"{it['cpu']:.2f}", it["calls"], f"{it['rows']:,}")
        for name, it in run["pages"].items()
    ]
    commands = {"health": run["health"]} | {
        f"listings export --format {name}": it for name, it in run["export"].items()
    }
    whole = [
        (f"`{name}`", f"{it['seconds']:.2f}", f"{it['cpu']:.2f}", f"{it['megabytes']:.0f} MB")
        for name, it in commands.items()
    ]
    return "\n".join(
        (
            _table(("Call", "Seconds", "Our CPU seconds", "DynamoDB calls", "Rows read"), rows),
            _table(("Whole command", "Seconds", "Our CPU seconds", "Peak memory"), whole),
        )
    )


def _scaling(run: Figures) -> str:
    def row(name: str, usual: Figures, larger: Figures) -> Sequence[str]:
        ratio = larger["seconds"] / usual["seconds"]
        return (
            f"`{name}`",
            f"{usual['seconds'] * 1000:,.1f}",
            f"{larger['seconds'] * 1000:,.1f}",
            f"{ratio:.1f}" if ratio <= MOST_GROWTH else f"**{ratio:.1f}**",
            *(f"{usual[count]:,} → {larger[count]:,}" for count in ("calls", "rows")),
        )

    rows = [row(name, *sizes) for name, sizes in run["jobs"].items()]
    return _table(("Job", "Usual, ms", "Ten times, ms", "Ratio", "AWS calls", "Rows read"), rows)


def _dollars(amount: float) -> str:
    return f"{amount:.2f}" if abs(amount) >= 0.005 else ""


def _table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = (headings, ["---"] * len(headings), *rows)
    return "".join(f"| {' | '.join(map(str, line))} |\n" for line in lines)
