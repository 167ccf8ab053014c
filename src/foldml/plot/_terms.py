"""Charts of the terms of a linear or logistic model."""

lazy from matplotlib.axes import Axes

from foldml.plot._bars import build_ranked_bar_chart
from foldml.plot._chart import ANNOTATION_COLOR, CHARACTER_WIDTH, Chart
from foldml.plot._fonts import fit_label, measure_text_width
from foldml.reports._parameters import LinearTerms

_MAX_TERMS = 20
_MAX_GROUPED_TERMS = 12
_MAX_CLASSES = 4
_TABLE_ROW_HEIGHT = 0.24


def build_term_chart(linear: LinearTerms) -> Chart:
    """Return the effects as ranked bars or, if the spreads are unknown, the coefficients as a table."""
    outputs, quantity = linear.outputs[:_MAX_CLASSES], fit_label(linear.quantity, 56)
    if (effects := linear.compute_effects()) is None:
        chart = _build_coefficient_table(linear, outputs, quantity)
    else:
        series = {
            name: dict(zip(linear.terms, values, strict=True))
            for name, values in zip(outputs or ["model"], effects.T.tolist(), strict=False)
        }
        axis_label = f"change in {quantity}\nper standard deviation (indicator: 0 to 1)"
        chart = build_ranked_bar_chart("effect", axis_label, series, _MAX_GROUPED_TERMS if outputs else _MAX_TERMS)
        chart = chart._replace(height=chart.height + 0.2)
    if len(outputs) == len(linear.outputs):
        return chart
    return chart._replace(title=f"{chart.title}, in {len(outputs)} of {len(linear.outputs):,} classes")


def _build_coefficient_table(linear: LinearTerms, outputs: tuple[str, ...], quantity: str) -> Chart:
    """Bars would suggest that coefficients in different units are comparable, so list them in column order."""
    rows = [["term", *(fit_label(name, 16) for name in outputs or ["coefficient"]), "per"]] + [
        [fit_label(term, 36), *(f"{value:.4g}" for value in values[:_MAX_CLASSES]), unit]
        for term, values, unit in zip(linear.terms[:_MAX_TERMS], linear.coefficients, linear.units, strict=False)
    ]
    widths = [CHARACTER_WIDTH * max(map(measure_text_width, cells)) + 0.3 for cells in zip(*rows, strict=True)]
    footer = f"Coefficients of {quantity}.\nTheir units differ, so their sizes are not comparable."
    width, line_count = max(sum(widths), CHARACTER_WIDTH * measure_text_width(footer)), len(rows) + 2

    def draw_table(axes: Axes) -> None:
        for row_index, cells in enumerate(rows):
            color = "black" if row_index else ANNOTATION_COLOR
            for column_index, cell in enumerate(cells):
                axes.text(sum(widths[:column_index]), row_index, cell, va="top", fontsize=9, color=color)
        axes.text(0, len(rows) + 0.3, footer, va="top", fontsize=8, color=ANNOTATION_COLOR)
        axes.set(xlim=(0, width), ylim=(line_count, -0.2))
        axes.set_axis_off()

    term_count = len(linear.terms)
    title = "coefficients" if term_count <= _MAX_TERMS else f"the first {_MAX_TERMS} of {term_count:,} coefficients"
    return Chart(title, width + 0.2, 0.5 + _TABLE_ROW_HEIGHT * line_count, draw_table)
