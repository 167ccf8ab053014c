"""Line charts: scores by hyperparameter, losses by iteration, and coefficient paths."""

from collections.abc import Mapping, Sequence
from dataclasses import fields, is_dataclass
from itertools import takewhile

import numpy as np
from returns.result import Failure, Result, Success
lazy from matplotlib.axes import Axes
lazy from matplotlib.figure import Figure
lazy from matplotlib.ticker import MaxNLocator

from foldml import _input, linear, logistic, selection
from foldml._base import checks
from foldml._base.arrays import Floats
from foldml._base.results import catch_resource_errors, collect_results, require
from foldml._base.text import format_number, format_value, format_values
from foldml.plot._chart import (
    ANNOTATION_COLOR,
    COLORS,
    DEFAULT_HEIGHT,
    DEFAULT_WIDTH,
    GRID_COLOR,
    UNLABELED_COLOR,
    Chart,
    add_legend,
    get_color,
    measure_legend_width,
    select_x_scale,
    set_plain_tick_format,
)
from foldml.plot._figure import build_single_figure
from foldml.plot._fonts import fit_label
from foldml.reports._training_summary import compute_spreads
from foldml.table import Features, Labels

_MAX_MARKERS = 25
_MAX_LINEAR_SCALE_ITERATIONS = 100


def build_score_chart(
    setting: str,
    values: Sequence[object],
    scores: Mapping[str, Labels[float]],
    metric: str,
    *,
    best_index: int | None = None,
    spreads: Sequence[float] = (),
    title: str = "",
) -> Result[Chart, str]:
    """Return a chart with a curve for each entry of `scores`. `spreads` is drawn as a band around the last curve."""

    def build_chart(curves: Sequence[Floats]) -> Chart:
        width = DEFAULT_WIDTH - 1 + measure_legend_width(list(scores))
        default_title = f"{fit_label(metric)} by {fit_label(setting)}"
        return Chart(title or default_title, width, DEFAULT_HEIGHT, lambda axes: draw_curves(axes, curves))

    def draw_curves(axes: Axes, curves: Sequence[Floats]) -> None:
        x = _configure_x_axis(axes, values)
        order = np.argsort(x, kind="stable")
        marker = "o" if len(values) <= _MAX_MARKERS else ""
        lines = [
            axes.plot(x[order], curve[order], marker=marker, color=get_color(index))[0]
            for index, curve in enumerate(curves)
        ]
        if any(spreads):
            center, spread = curves[-1][order], np.array(spreads)[order]
            color = get_color(len(curves) - 1)
            axes.fill_between(x[order], center - spread, center + spread, color=color, alpha=0.2, linewidth=0)
        names = list(scores)
        if best_index is not None:
            lines.append(axes.axvline(x[best_index], color=ANNOTATION_COLOR, linestyle=":", linewidth=1))
            names.append(f"best: {_format_setting_value(values[best_index])}")
        axes.set(xlabel=fit_label(setting), ylabel=fit_label(metric))
        axes.grid(axis="y", color=GRID_COLOR)
        add_legend(axes, lines, names)

    return _parse_curves(values, scores).map(build_chart)


def _parse_curves(values: Sequence[object], scores: Mapping[str, Labels[float]]) -> Result[tuple[Floats, ...], str]:
    def parse_curve(name: str) -> Result[Floats, str]:
        parameter = f"scores[{format_value(name)}]"
        return Result.do(
            curve
            for curve in _input.parse_finite_numbers(parameter, scores[name])
            for _ in require(
                len(curve) == len(values),
                f"{parameter} has length {len(curve):,}; expected {len(values):,} scores, one for each of the values.",
            )
            for _ in collect_results(
                _input.require_same_index(scores[other], scores[name], f"scores[{format_value(other)}]", parameter)
                for other in takewhile(lambda other: other != name, scores)
            )
        )

    if not _input.is_sequence(values) or len(values) == 0:
        return checks.report_invalid_value("values", values, "a non-empty list")
    if not isinstance(scores, Mapping) or len(scores) == 0:
        expected = "a non-empty mapping of curve names to scores, such as {'test': [0.6, 0.9]}"
        return checks.report_invalid_value("scores", scores, expected)
    return collect_results(map(parse_curve, scores))


def _configure_x_axis(axes: Axes, values: Sequence[object]) -> Floats:
    """Set the scale and ticks for `values`, and return their x coordinates.

    If any value is not a number, such as `None` for an unlimited depth, the values are evenly spaced in their order.
    """
    results = collect_results(checks.validate_number("values", value, -1e100, 1e100) for value in values)
    if (x := results.map(np.array).value_or(None)) is None:
        x = np.arange(len(values), dtype=np.float64)
        stride = len(values) // _MAX_MARKERS + 1
        tick_labels = list(map(_format_setting_value, values[::stride]))
        is_rotated = sum(map(len, tick_labels)) > 50
        axes.set_xticks(x[::stride], tick_labels, rotation=45 * is_rotated, ha="right" if is_rotated else "center")
        return x
    if x.min() >= 0:
        select_x_scale(axes, x)
    if axes.get_xscale() != "linear" and len(x) <= 8:
        axes.set_xticks(x)
    elif axes.get_xscale() == "linear" and (x % 1 == 0).all():
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    return x


def _format_setting_value(value: object) -> str:
    if value is None:
        return "no limit"
    return format_number(float(f"{value:.4g}")) if isinstance(value, float) else fit_label(value, 16)


@catch_resource_errors
def curves(
    setting: str, values: Sequence[object], scores: Mapping[str, Labels[float]], metric: str = "score"
) -> Result[Figure, str]:
    """Plot named curves of `scores` against the `values` of a setting, such as the depth. `None` means no limit.

    >>> curves("depth", [1, 2, None], {"train": [0.7, 0.9, 1.0], "test": [0.6, 0.9, 0.8]}, "accuracy")
    <Success: Figure(...)>
    """
    return build_single_figure(lambda: build_score_chart(setting, values, scores, metric))


@catch_resource_errors
def scores[S, P](search: selection.Search[S, P], setting: str | None = None) -> Result[Figure, str]:
    """Plot the train and validation scores of a search against the one setting that varies, with the folds' spread.

    `setting` is the label of the x axis if the candidates are plain values instead of settings objects.

    >>> from foldml import datasets, tree
    >>> candidates = [tree.Settings(max_depth=depth) for depth in (1, 2, None)]
    >>> scores(selection.search(tree.classifier, candidates, *datasets.iris()).unwrap()).unwrap().axes[0].get_xlabel()
    'max_depth'
    """

    def build_chart() -> Result[Chart, str]:
        if not isinstance(setting, str | None):
            return checks.report_invalid_value("setting", setting, "a str or None")
        return Result.do(
            chart
            for _ in checks.validate_type("search", search, selection.Search)
            for name, values in _find_varying_setting([run.settings for run in search.experiments], setting)
            for chart in _build_search_chart(search, name, values)
        )

    return build_single_figure(build_chart)


def _build_search_chart[S, P](
    search: selection.Search[S, P], setting: str, values: Sequence[object]
) -> Result[Chart, str]:
    runs = search.experiments
    return build_score_chart(
        setting,
        values,
        {"train": [run.train for run in runs], "validation": [run.validation for run in runs]},
        search.metric_name,
        best_index=runs.index(search.best),
        spreads=[run.spread for run in runs],
    )


def _find_varying_setting(
    candidates: Sequence[object], setting: str | None
) -> Result[tuple[str, Sequence[object]], str]:
    """Return the name of the field in which the candidates differ, and its value in each candidate."""
    first = candidates[0]
    if not is_dataclass(first) or len(set(map(type, candidates))) > 1:
        return Success((setting or "candidate", candidates))
    values_by_field = {field.name: [getattr(other, field.name) for other in candidates] for field in fields(first)}
    varying_fields = [name for name, values in values_by_field.items() if values.count(values[0]) < len(values)]
    if len(varying_fields) > 1:
        return Failure(
            f"The candidates of search differ in {format_values(varying_fields)}; expected one varying setting. "
            "Search over one setting, or use plot.curves."
        )
    allowed_fields = varying_fields or list(values_by_field)
    if (name := setting or next(iter(allowed_fields), "")) not in allowed_fields:
        return checks.report_invalid_value("setting", setting, "None, or the field in which the candidates differ")
    return Success((name, values_by_field[name]))


@catch_resource_errors
def alphas(choice: linear.AlphaChoice) -> Result[Figure, str]:
    """Plot the cross-validated error of `linear.ridge_cv` or `linear.lasso_cv` against alpha, with the folds' spread.

    >>> alphas(linear.ridge_cv({"size": range(10)}, range(10)).unwrap()).unwrap().axes[0].get_xscale()
    'log'
    """

    def build_chart() -> Result[Chart, str]:
        return build_score_chart(
            "alpha",
            choice.alphas,
            {"validation": choice.errors},
            "mean squared error",
            best_index=choice.alphas.index(choice.alpha),
            spreads=choice.fold_errors.std(axis=1).tolist(),
        )

    return build_single_figure(
        lambda: checks.validate_type("choice", choice, linear.AlphaChoice).bind(lambda _: build_chart())
    )


def build_loss_chart(losses: Sequence[float]) -> Chart:
    def draw_losses(axes: Axes) -> None:
        marker = "o" if len(losses) <= _MAX_MARKERS else ""
        axes.plot(np.arange(1, len(losses) + 1), losses, color=get_color(0), marker=marker, linewidth=1.5)
        if len(losses) > _MAX_LINEAR_SCALE_ITERATIONS:
            axes.set_xscale("log")
            set_plain_tick_format(axes.xaxis)
        else:
            axes.xaxis.set_major_locator(MaxNLocator(integer=True))
        axes.set(xlabel="step", ylabel="mean loss")
        axes.set_ylim(bottom=0)
        axes.grid(axis="y", color=GRID_COLOR)

    return Chart("loss of logistic regression", DEFAULT_WIDTH, DEFAULT_HEIGHT, draw_losses)


@catch_resource_errors
def loss[L](model: logistic.LogisticModel[L]) -> Result[Figure, str]:
    """Plot the mean loss before each step of a logistic fit.

    >>> loss(logistic.fit([[0], [1]], ["a", "b"], logistic.GradientDescent(epochs=50)).unwrap())
    <Success: Figure(...)>
    """
    return build_single_figure(
        lambda: Result.do(
            build_loss_chart(model.losses)
            for _ in checks.validate_type("model", model, logistic.LogisticModel)
            for _ in require(len(model.losses) > 0, "model.losses is empty; expected a model from logistic.fit.")
        )
    )


def build_path_chart(path: linear.Path, spreads: Mapping[str, float], title_prefix: str = "") -> Chart:
    """Plot effects if `spreads` has every column. Coefficients have different units, so they are not ranked by size."""
    if spreads.keys() >= set(path.columns):
        values = path.coefficients * [spreads[name] for name in path.columns]
        title, quantity = "effects by alpha", "effect per standard deviation\n(indicator: 0 to 1)"
        priorities = np.abs(values).max(axis=0)
    else:
        values, title, quantity = path.coefficients, "coefficients by alpha", "coefficient, per unit of each column"
        # The largest alpha at which each column is selected. On a ridge path, all columns tie.
        priorities = np.where(values != 0, np.array(path.alphas)[:, None], -1).max(axis=0)
    ranked_indices = np.argsort(-priorities, kind="stable")
    labeled_indices, unlabeled_indices = ranked_indices[: len(COLORS)].tolist(), ranked_indices[len(COLORS) :]
    unlabeled_count = len(unlabeled_indices)
    names = [path.columns[index] for index in labeled_indices]
    if unlabeled_count:
        names.append(f"{unlabeled_count:,} more")

    def draw_path(axes: Axes) -> None:
        order = np.argsort(path.alphas)
        x, y = np.array(path.alphas)[order], values[order]
        marker = "o" if len(x) <= 8 else ""
        # The unlabeled paths are one line with NaN separators, because thousands of separate lines draw slowly.
        joined_x = np.tile(np.append(x, np.nan), unlabeled_count)
        joined_y = np.vstack([y[:, unlabeled_indices], np.full(unlabeled_count, np.nan)]).T.ravel()
        unlabeled_lines = axes.plot(joined_x, joined_y, color=UNLABELED_COLOR, linewidth=0.8)
        lines = [
            axes.plot(x, y[:, index], color=get_color(rank), marker=marker)[0]
            for rank, index in enumerate(labeled_indices)
        ]
        axes.axhline(0, color=ANNOTATION_COLOR, linewidth=0.6)
        select_x_scale(axes, x)
        axes.set(xlabel="alpha", ylabel=quantity)
        add_legend(axes, [*lines, *unlabeled_lines][: len(names)], names)

    return Chart(title_prefix + title, DEFAULT_WIDTH - 1 + measure_legend_width(names), DEFAULT_HEIGHT, draw_path)


@catch_resource_errors
def coefficients(path: linear.Path, x: Features | None = None) -> Result[Figure, str]:
    """Plot the coefficients of `linear.ridge_path` or `linear.lasso_path` against alpha.

    With the training features `x`, each is multiplied by its column's standard deviation (1 for an indicator), and
    the ten largest are labeled. Without, the units differ, so the ten columns that enter the path first are labeled.

    >>> coefficients(linear.lasso_path({"a": [1, 2, 3], "b": [1, 0, 2]}, [2, 3, 7]).unwrap())
    <Success: Figure(...)>
    """

    def measure_columns(features: Features) -> Result[dict[str, float], str]:
        return Result.do(
            spreads
            for columns in _input.align_columns(features, path.columns)
            for _ in require(len(columns) > 0, "x has no rows; expected the training features of path.")
            for _ in _input.require_complete_numbers(columns)
            for spreads in compute_spreads(columns, None)
        )

    return build_single_figure(
        lambda: Result.do(
            build_path_chart(path, spreads)
            for _ in checks.validate_type("path", path, linear.Path)
            for spreads in (Success({}) if x is None else measure_columns(x))
        )
    )
