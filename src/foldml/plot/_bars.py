"""Grouped horizontal bar charts, such as the importances of several models."""

from collections.abc import Mapping, Sequence

import numpy as np
from returns.result import Result
lazy from matplotlib.axes import Axes
lazy from matplotlib.figure import Figure

from foldml import explain
from foldml._base import checks
from foldml._base.results import catch_resource_errors, collect_results
from foldml._base.text import format_value
from foldml._model.description import IMPURITY_DECREASE, ImpurityDecreases
from foldml.plot._chart import (
    ANNOTATION_COLOR,
    CHARACTER_WIDTH,
    COLORS,
    GRID_COLOR,
    Chart,
    add_legend,
    get_color,
    measure_legend_width,
)
from foldml.plot._figure import build_single_figure
from foldml.plot._fonts import fit_label, measure_text_width

type _BarSeries = Mapping[str, Mapping[str, float]]
"""For each series, its values by row name."""

_MAX_ROWS = 200


def build_bar_chart(title: str, quantity: str, row_names: Sequence[str], series: _BarSeries) -> Chart:
    """Return a chart that has, in each row, one bar for each series with a value for that row."""
    tick_labels = [fit_label(name, 36, 2) for name in row_names]
    bar_height = 0.8 / len(series)

    def draw_bars(axes: Axes) -> None:
        handles = []
        for series_index, values in enumerate(series.values()):
            row_indices = [index for index, name in enumerate(row_names) if name in values]
            lengths = [float(values[row_names[index]]) for index in row_indices]
            y_positions = np.array(row_indices) + (series_index + 0.5) * bar_height - 0.4
            bars = axes.barh(y_positions, lengths, bar_height * 0.92, color=get_color(series_index))
            axes.bar_label(bars, list(map(_format_bar_value, lengths)), padding=3, fontsize=7.5, color=ANNOTATION_COLOR)
            handles += bars.patches[:1]
        axes.set_yticks(range(len(row_names)), tick_labels, fontsize=9)
        axes.set(xlabel=quantity, ylim=(len(row_names) - 0.4, -0.6))
        axes.margins(x=0.14)
        axes.tick_params(axis="y", length=0)
        axes.grid(axis="x", color=GRID_COLOR)
        if len(series) > 1:
            drawn_names = [name for name, values in series.items() if not values.keys().isdisjoint(row_names)]
            add_legend(axes, handles, drawn_names)

    legend_width = measure_legend_width(list(series)) if len(series) > 1 else 0
    width = 4.0 + CHARACTER_WIDTH * max(map(measure_text_width, tick_labels)) + legend_width
    row_height = max(0.34 if "\n" in "".join(tick_labels) else 0.24, 0.08 + 0.14 * len(series))
    return Chart(title, width, max(2.2, 1.0 + row_height * len(row_names)), draw_bars)


def _format_bar_value(value: float) -> str:
    return f"{value:.3f}" if abs(value) < 10 else f"{value:.4g}"


def build_ranked_bar_chart(noun: str, quantity: str, series: _BarSeries, max_rows: int = 20) -> Chart:
    """Return a bar chart of the `max_rows` rows with the largest absolute value in any series."""
    row_names = dict.fromkeys(name for values in series.values() for name in values)
    ranked = sorted(row_names, key=lambda name: -max(abs(values.get(name, 0.0)) for values in series.values()))
    title = f"{noun}s" if len(ranked) <= max_rows else f"the {max_rows} largest of {len(ranked):,} {noun}s"
    return build_bar_chart(title, quantity, ranked[:max_rows], series)


@catch_resource_errors
def importances(
    models: Mapping[str, Mapping[str, float]], most: int = 20, *, method: str | None = None
) -> Result[Figure, str]:
    """Plot the importances of several models side by side, for the `most` columns with the largest importance.

    The axis names the method of the importances that foldml computed. `method` names that of any other mapping.

    >>> importances({"tree": {"width": 0.9, "length": 0.1}, "forest": {"width": 0.6, "length": 0.4}})
    <Success: Figure(...)>
    """

    def build_chart() -> Result[Chart, str]:
        if not _is_non_empty_mapping(models) or not all(map(_is_non_empty_mapping, models.values())):
            expected = "a non-empty mapping of model names to importances, such as {'forest': model.importances}"
            return checks.report_invalid_value("models", models, expected)
        if not isinstance(method, str | None):
            return checks.report_invalid_value("method", method, "a str or None")
        return Result.do(
            _build_importance_chart(models, max_rows, method)
            for _ in checks.validate_integer("len(models)", len(models), 1, len(COLORS))
            for max_rows in checks.validate_integer("most", most, 1, _MAX_ROWS)
            for _ in collect_results(
                checks.validate_number(f"models[{format_value(model)}][{format_value(column)}]", value, -1e300, 1e300)
                for model, by_column in models.items()
                for column, value in by_column.items()
            )
        )

    return build_single_figure(build_chart)


def _build_importance_chart(models: _BarSeries, max_rows: int, default_method: str | None) -> Chart:
    methods = {name: _find_method(values) or default_method or "unspecified method" for name, values in models.items()}
    if len(distinct_methods := set(methods.values())) == 1:
        return build_ranked_bar_chart("importance", fit_label(distinct_methods.pop(), 50), models, max_rows)
    series = {f"{name}: {methods[name]}": values for name, values in models.items()}
    return build_ranked_bar_chart("importance", "importance, in the unit of each method", series, max_rows)


def _find_method(values: Mapping[str, float]) -> str | None:
    if isinstance(values, explain.Importances):
        return f"permutation ({values.metric_name})"
    return IMPURITY_DECREASE if isinstance(values, ImpurityDecreases) else None


def _is_non_empty_mapping(value: object) -> bool:
    return isinstance(value, Mapping) and len(value) > 0
