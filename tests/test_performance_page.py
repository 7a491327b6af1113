"""The performance page shows the saved figures and no others."""

from benchmarks import page
from benchmarks.chart import chart


def test_the_page_and_its_chart_are_what_the_saved_figures_generate():
    """After a change to a table or a target, run `make bench ARGS="--saved --write-docs"`."""
    results, text = page.saved(), page.PAGE.read_text()
    assert results
    assert text == page.filled(text, results)
    assert page.CHART.read_text() == chart(results)
