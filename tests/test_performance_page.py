"""The performance page and the README show the saved figures and no others."""

from benchmarks import page
from benchmarks.chart import chart
from benchmarks.targets import targets


def test_the_page_and_its_chart_are_what_the_saved_figures_generate():
    """After a change to a table or a target, run `make bench ARGS="--saved --write-docs"`."""
    results, text = page.saved(), page.PAGE.read_text()
    assert results
    assert text == page.filled(text, results)
    assert page.CHART.read_text() == chart(results)


def test_the_readmes_headlines_are_among_the_saved_figures():
    readme = (page.PAGE.parents[1] / "README.md").read_text()
    table = readme.partition("| Measure | spapi-inbox | Baseline |\n")[2].partition("\n\n")[0]
    rows = [line.strip("| ").split(" | ") for line in table.splitlines()[1:]]
    assert rows
    for measure, ours, theirs in rows:
        assert any(
            f"{row.product} ".startswith(f"{ours} ") and f"{row.baseline} ".startswith(f"{theirs} ")
            for row in targets(page.saved())
        ), measure
