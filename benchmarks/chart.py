"""The docs' chart, as SVG: the drain over time, and the delay at each rate of arrival."""

import math
from collections.abc import Iterator

from benchmarks.conditions import BASELINE, PRODUCT, SIDES, Figures

WIDTH, HEIGHT = 880, 330
TOP, BOTTOM = 70, 280
COLOURS = {PRODUCT: "#0b6bcb", BASELINE: "#c2570c"}
NAMES = {PRODUCT: "spapi-inbox", BASELINE: "baseline"}
INK, FAINT, GRID = "#1f2328", "#59636e", "#dfe3e8"


def chart(results: Figures) -> str:
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {HEIGHT}" role="img" '
        'font-family="system-ui, sans-serif" font-size="12">',
        "<title>Drain and delay of spapi-inbox and the baseline</title>",
        f'<rect width="{WIDTH}" height="{HEIGHT}" rx="6" fill="#fff"/>',
        *(_drain(results["drain"], 70, 400) if "drain" in results else ()),
        *(_delays(results["freshness"]["rates"], 540, 850) if "freshness" in results else ()),
        "</svg>",
    ]
    return "\n".join(parts) + "\n"


def _drain(run: Figures, left: float, right: float) -> Iterator[str]:
    def x(seconds: float) -> float:
        return left + (right - left) * seconds / run["seconds"]

    def y(listings: float) -> float:
        return BOTTOM - (BOTTOM - TOP) * listings / run["listings"]

    yield from _heading(20, "Draining a backlog", "Listings stored, one seller, default quota")
    for listings in range(0, run["listings"] + 1, 4000):
        yield _line(left, y(listings), right, y(listings), GRID)
        yield _text(left - 8, y(listings) + 4, f"{listings:,}", anchor="end")
    for second in range(0, int(run["seconds"]) + 1, 30):
        yield _text(x(second), BOTTOM + 20, f"{second} s", anchor="middle")
    for side in SIDES:
        counts = run[side]["saved_by_second"]
        points = " ".join(f"{x(second):.1f},{y(count):.1f}" for second, count in enumerate(counts))
        style = f'fill="none" stroke="{COLOURS[side]}" stroke-width="2.5"'
        yield f'<polyline points="{points}" {style}/>'
        label = f"{NAMES[side]}, {run[side]['per_second']:.1f} a second"
        yield _text(right, y(counts[-1]) - 8, label, COLOURS[side], "end")


def _delays(rates: Figures, left: float, right: float) -> Iterator[str]:
    def x(seconds: float) -> float:
        return left + (right - left) * (math.log10(seconds) + 1) / 4  # from 0.1 to 1,000

    yield from _heading(
        left - 90, "Queue to stored listing", "Median (dot) to 99th percentile, logarithmic"
    )
    for seconds in (0.1, 1, 10, 100, 1000):
        yield _line(x(seconds), TOP, x(seconds), BOTTOM, GRID)
        yield _text(x(seconds), BOTTOM + 20, f"{seconds:,} s", anchor="middle")
    for number, (rate, sides) in enumerate(rates.items()):
        middle = TOP + (BOTTOM - TOP) * (number + 0.5) / len(rates)
        yield _text(left - 8, middle + 4, f"{rate} a second", anchor="end")
        for side, y in zip(SIDES, (middle - 10, middle + 10), strict=True):
            median, p99, colour = sides[side]["median"], sides[side]["p99"], COLOURS[side]
            yield _line(x(median), y, x(p99), y, colour, 2.5)
            yield f'<circle cx="{x(median):.1f}" cy="{y:.1f}" r="4.5" fill="{colour}"/>'
            if side == PRODUCT:
                yield _text(x(p99) + 10, y + 4, f"{NAMES[side]}, median {median:.2f} s", colour)
            else:
                yield _text(
                    x(median) - 10, y + 4, f"{NAMES[side]}, median {median:.0f} s", colour, "end"
                )


def _heading(x: float, title: str, subtitle: str) -> Iterator[str]:
    yield f'<text x="{x}" y="26" font-size="15" font-weight="600" fill="{INK}">{title}</text>'
    yield _text(x, 44, subtitle)


def _text(x: float, y: float, text: str, colour: str = FAINT, anchor: str = "start") -> str:
    return f'<text x="{x:.1f}" y="{y:.1f}" fill="{colour}" text-anchor="{anchor}">{text}</text>'


def _line(x1: float, y1: float, x2: float, y2: float, colour: str, width: float = 1) -> str:
    ends = f'x1="{x1:.1f}" y1="{y1:.1f}" x2="{x2:.1f}" y2="{y2:.1f}"'
    return f'<line {ends} stroke="{colour}" stroke-width="{width}"/>'
