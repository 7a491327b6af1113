"""Each target, beside what was measured."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

from benchmarks.conditions import BASELINE, PRODUCT, SIDES, Figures
from benchmarks.prices import Item, bill


class Target(NamedTuple):
    measure: str
    target: str
    product: str
    baseline: str
    met: bool


def targets(results: Figures) -> Iterator[Target]:
    """Those whose benchmarks are among the results."""
    for name, rows in _ROWS.items():
        if name in results:
            yield from rows(results[name])
    yield from _memory(results)


def _drain(run: Figures, least: int, seconds: int = 0) -> Iterator[Target]:
    def shown(side: str) -> str:
        return f"{run[side]['per_second']:.1f} a second, {run[side]['throttled']:.1%} throttled"

    yield Target(
        f"Drain of {run['listings']:,} listings "
        f"({run['seconds']:.0f} s, hand-overs: {run['hand_overs']})",
        f"{least} a second, under 1% throttled",
        *map(shown, SIDES),
        met=run[PRODUCT]["per_second"] >= least
        and run[PRODUCT]["throttled"] < 0.01
        and run["seconds"] >= seconds,
    )


def _freshness(run: Figures) -> Iterator[Target]:
    for rate, sides in run["rates"].items():
        ours = sides[PRODUCT]
        yield Target(
            f"Queue to stored listing at {rate} a second ({ours['count']:,} arrivals)",
            "median 1 s, p99 3 s",
            _delays(ours),
            _delays(sides[BASELINE]),
            met=ours["median"] <= 1 and ours["p99"] <= 3,
        )


def _disturbed(run: Figures, by: str) -> Iterator[Target]:
    ours = run[PRODUCT]
    measure = f"The same during {by} ({ours['count']} arrivals)"
    shown = f"{_delays(ours)}; from ingest on, p99 {ours['p99_after_queue']:.2f} s"
    yield Target(measure, "p99 5 s", shown, "", met=ours["p99"] <= 5)


def _backlog(run: Figures) -> Iterator[Target]:
    measure = "SP-API calls for 10,000 notifications over 1,000 listings"
    yield Target(measure, "55", f"{run[PRODUCT]:,}", f"{run[BASELINE]:,}", run[PRODUCT] <= 55)


def _ingest(run: Figures) -> Iterator[Target]:
    ours, theirs = (run[side]["per_second"] for side in SIDES)
    yield Target(
        "Ingest, notifications a second per invocation",
        "8 times the baseline",
        f"{ours:.0f} ({ours / theirs:.1f} times)",
        f"{theirs:.0f}",
        met=ours >= 8 * theirs,
    )
    ours, theirs = (run[side]["dynamodb_calls_each"] for side in SIDES)
    measure = "Ingest, DynamoDB calls per notification"
    yield Target(measure, "1.2", f"{ours:.2f}", f"{theirs:.2f}", met=ours <= 1.2)


def _cold_start(run: Figures) -> Iterator[Target]:
    for function in ("ingest", "reconcile"):
        ours, theirs = (run[side][function] for side in SIDES)
        yield Target(
            f"Cold start of {function}",
            "half the baseline's",
            f"{ours:.2f} s ({ours / theirs:.0%})",
            f"{theirs:.2f} s",
            met=ours <= theirs / 2,
        )


def _cost(run: Figures) -> Iterator[Target]:
    for case, measure, most in (
        ("burst", "Cost of a million listing notifications, in bursts", 15),
        ("trickle", "The same in a trickle", 35),
        ("idle", "Idle month, one seller with 10,000 listings", 12),
        ("further_seller", "Each further seller", 0.6),
    ):
        ours, theirs = (sum(bill(run[side][case]).values()) for side in SIDES)
        yield Target(measure, f"${most:.2f}", f"${ours:.2f}", f"${theirs:.2f}", met=ours <= most)
    if units := run.get("log_write_units"):
        measure = "Write units that the change log adds to a change, in a burst"
        yield Target(measure, "0.2", f"{units:.3f}", "", met=units <= 0.2)


def _commands(run: Figures) -> Iterator[Target]:
    for name, measure in (("help", "`spapi-inbox --help`"), ("explain", "`explain` of one file")):
        yield Target(measure, "0.3 s", f"{run[name]:.2f} s", "", met=run[name] <= 0.3)


def _large(run: Figures) -> Iterator[Target]:
    size = f"{run['rows']:,} listings"
    slowest = max(page["seconds"] for page in run["pages"].values())
    for measure, seconds in (
        (f"`health` with {size} and as many inbox rows", run["health"]["seconds"]),
        ("The slowest console page, with the same", slowest),
    ):
        yield Target(measure, "1 s", f"{seconds:.2f} s", "", met=seconds <= 1)
    if queries := run.get("queries"):
        cpu = max(page["cpu"] for page in queries["pages"].values())
        yield Target(
            f"Our CPU for the slowest page of {size}", "0.3 s", f"{cpu:.2f} s", "", cpu <= 0.3
        )
        search = queries["search"]
        # A work row is under 1 KB, and a consistent read of 4 KB is one unit.
        dollars = sum(bill({Item.READ_UNITS: search["rows"] / 4}).values())
        yield Target(
            f"A complete search for the last of {size}",
            "5 s",
            f"{search['seconds']:.1f} s ({search['cpu']:.1f} s of our CPU); "
            f"{search['rows']:,} rows read, under ${dollars:.4f}",
            "",
            met=search["seconds"] <= 5,
        )
        rate = run["rows"] / max(export["seconds"] for export in run["export"].values())
        yield Target(
            f"Export of {size}", "4,000 a second", f"{rate:,.0f} a second", "", rate >= 4000
        )
    peak = max(export["megabytes"] for export in run["export"].values())
    yield Target(f"Peak memory of an export of {size}", "200 MB", f"{peak:.0f} MB", "", peak < 200)


def _sync(run: Figures) -> Iterator[Target]:
    first, (idle, few, _) = run["first"], run["catch_up"]
    rate = first["listings"] / first["seconds"]
    ours, emulator, postgres = (
        f"{first[name] / first['listings'] * 1000:.2f}"
        for name in ("cpu", "emulator_cpu", "postgres_cpu")
    )
    yield Target(
        f"First `sync` of {first['listings']:,} listings to PostgreSQL",
        "4,000 a second, under 200 MB",
        f"{rate:,.0f} a second, {first['megabytes']:.0f} MB; CPU for each: "
        f"ours {ours} ms, the emulator {emulator}, PostgreSQL {postgres}",
        "",
        met=rate >= 4000 and first["megabytes"] < 200,
    )
    yield Target(
        f"Catching up with {', '.join(format(each['listings'], ',') for each in run['catch_up'])} "
        "changes in that catalogue",
        "none under 10% of a first `sync`; a hundredth adds under 5%",
        ", ".join(f"{each['seconds']:.2f} s" for each in run["catch_up"]),
        "",
        met=few["seconds"] - idle["seconds"] < 0.05 * first["seconds"]
        and idle["seconds"] < 0.1 * first["seconds"],
    )


def _sync_freshness(run: Figures) -> Iterator[Target]:
    measure = f"Queue to PostgreSQL row at {run['per_second']:g} a second ({run['count']} arrivals)"
    met = run["median"] <= 2 and run["p99"] <= 5
    yield Target(measure, "median 2 s, p99 5 s", _delays(run), "", met)


def _inventory(run: Figures) -> Iterator[Target]:
    drain, first = run["drain"], run["first_load"]
    yield Target(
        f"FBA stock of {run['skus']:,} notified SKUs, in simulated time",
        "95 a second, under 1% throttled",
        f"{drain['per_second']:.1f} a second, {drain['throttled']:.1%} throttled; "
        f"a first load, which reads each twice, {first['per_second']:.1f}",
        "",
        met=drain["per_second"] >= 95 and drain["throttled"] < 0.01,
    )


def _orders(runs: Figures) -> Iterator[Target]:
    def row(name: str, measure: str, target: str, met: bool) -> Target:
        run = runs[name]
        shown = (
            f"median {run['median']:.2f} s, worst {run['worst']:,.1f} s, "
            f"{run['throttled']:.1%} throttled"
        )
        measure += f" ({run['changes']:,} changes in {run['hours']:g} simulated hours)"
        return Target(measure, target, shown, "", met and run["throttled"] < 0.01)

    yield row("notified", "Ingest to stored order", "median 1 s", runs["notified"]["median"] <= 1)
    yield row("lost", "An order whose notification is lost", "600 s", runs["lost"]["worst"] <= 600)
    for name, how in (
        ("busy", "each notified once"),
        ("busy_lost", "with every notification lost"),
        ("busy_changing", "each placed, paid and shipped within an hour"),
    ):
        _, middle, last = runs[name]["worst_by_third"]
        steady = last <= max(1.2 * middle, 600)
        kept_up = steady and runs[name]["median"] <= 600
        yield row(name, f"40,000 orders a day, {how}", "median 600 s, and not growing", kept_up)


def _offers(run: Figures) -> Iterator[Target]:
    yield Target(
        f"{run['per_second']} offer notifications a second over {run['products']:,} products",
        "no call to Amazon, and the copy keeps up (p99 5 s)",
        f"{run['calls']} calls, {run['wrong']} records wrong; lag: {_delays(run)}",
        "",
        met=run["calls"] == run["wrong"] == 0 and run["p99"] <= 5,
    )


def _memory(results: Figures) -> Iterator[Target]:
    """The highest in any run on the emulator."""
    uses = [item for run in results.values() for item in run.get("memory", {}).items()]
    for function in dict(uses):
        peak, size = max((use["peak"], use["size"]) for name, use in uses if name == function)
        shown = f"{peak:.0f} of {size:,} MB ({peak / size:.0%})"
        yield Target(f"Peak memory of {function}", "under 60%", shown, "", met=peak < 0.6 * size)


def _delays(delays: Figures) -> str:
    return f"median {delays['median']:.2f} s, p99 {delays['p99']:.2f} s"


_ROWS: dict[str, Callable[[Figures], Iterator[Target]]] = {
    "drain": partial(_drain, least=97, seconds=120),
    "drain-5000": partial(_drain, least=90),
    "freshness": _freshness,
    "sweep": partial(_disturbed, by="the seller's first import"),
    "storm": partial(_disturbed, by="another seller's storm"),
    "backlog": _backlog,
    "ingest": _ingest,
    "cold-start": _cold_start,
    "cost": _cost,
    "commands": _commands,
    "large": _large,
    "inventory": _inventory,
    "orders": _orders,
    "offers": _offers,
    "sync": _sync,
    "sync-freshness": _sync_freshness,
}
