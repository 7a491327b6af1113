"""Run the benchmarks, print the figures, and with --write-docs put them in the docs."""

import argparse
import json
import sys

from rich.console import Console
from rich.markdown import Markdown

from benchmarks import page
from benchmarks.suite import BENCHMARKS, run


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    parser.add_argument(
        "--only",
        action="append",
        choices=BENCHMARKS,
        metavar="NAME",
        help=f"run just this one; may be repeated: {', '.join(BENCHMARKS)}",
    )
    parser.add_argument("--saved", action="store_true", help="run nothing: use the saved figures")
    parser.add_argument("--json", action="store_true", help="print every figure as JSON")
    parser.add_argument(
        "--write-docs", action="store_true", help="merge into the saved figures, redraw the docs"
    )
    options = parser.parse_args()
    if sys.platform != "linux" and not options.saved:
        parser.error("The benchmarks read /proc, so they need Linux.")

    names = [name for name in BENCHMARKS if name in (options.only or BENCHMARKS)]
    results = {}
    for name, figures in page.saved().items() if options.saved else run(names):
        results[name] = figures
        if options.write_docs:
            page.write(page.saved() | results)
    if options.json:
        print(json.dumps(results))
    else:
        Console(width=max(Console().width, 130)).print(Markdown(page.summary(results)))
    if not options.saved and (failed := [name for name in names if name not in results]):
        sys.exit(f"Failed: {', '.join(failed)}")


if __name__ == "__main__":
    main()
