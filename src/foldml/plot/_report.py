"""One figure with all the charts of a report."""

from collections.abc import Iterator, Sequence
from typing import cast

from returns.result import Failure, Result, Success
lazy from matplotlib.figure import Figure

from foldml import Fitted, reports
from foldml._base import checks
from foldml._base.results import catch_resource_errors
from foldml._base.text import format_type
from foldml._model import inspection
from foldml._model.description import IMPURITY_DECREASE, Importances
from foldml.plot._bars import build_bar_chart, build_ranked_bar_chart
from foldml.plot._chart import Chart
from foldml.plot._curves import build_loss_chart, build_path_chart, build_score_chart
from foldml.plot._figure import build_figure
from foldml.plot._predictions import build_confusion_chart, build_roc_chart, build_scatter_chart
from foldml.plot._terms import build_term_chart
from foldml.plot._tree import build_tree_chart
from foldml.reports._describe import interpret_description
from foldml.reports._parameters import DisplayedTree, LinearTerms
from foldml.reports._training_summary import MAX_COUNTED_DEPTH
from foldml.selection import Score

type _Charts = Iterator[Result[Chart, str]]

_MAX_GROUPED_BAR_ROWS = 12


@catch_resource_errors
def report(report: reports.Report) -> Result[Figure, str]:
    """Plot all the charts of a report from `foldml.reports` on one figure.

    >>> len(report(reports.depths({"size": range(10), "sold": list("aaaaabbbbb")}, "sold").unwrap()).unwrap().axes)
    2
    """
    return build_figure(lambda: _build_report_charts(report))


def _build_report_charts(report: reports.Report) -> _Charts:
    match report:
        case reports.Depths():
            yield build_score_chart("depth", report.depths, _to_curves(report.scores), report.metric_name)
            yield Success(
                build_tree_chart(report.tree, min(report.tree_depth, MAX_COUNTED_DEPTH), node_rows=report.node_rows)
            )
        case reports.Comparison():
            yield from _build_comparison_charts(report)
        case reports.Regularization():
            yield from _build_regularization_charts(report)
        case reports.Evaluation():
            yield from _build_outcome_charts(report.outcome)
        case reports.Description():
            yield inspection.validate_core_model(report.core).bind(lambda _: _build_parameter_chart(report))
        case reports.Fit():
            if report.held_out is not None:
                yield from _build_outcome_charts(report.held_out.outcome)
            # `Fitted` is invariant in its label type, but a description only reads labels.
            fitted = cast(Fitted[object, object], report.fitted)
            yield reports.describe(fitted, summary=report.summary).bind(_build_parameter_chart)
        case _:
            yield checks.validate_type("report", report, reports.Report).bind(
                lambda _: Failure(f"report has type {format_type(type(report))}; expected a built-in report.")
            )


def _to_curves(scores: Sequence[Score]) -> dict[str, list[float]]:
    return {"train": [score.train for score in scores], "test": [score.test for score in scores]}


def _build_comparison_charts(report: reports.Comparison) -> _Charts:
    standings = {
        standing.model if standing.library == "foldml" else f"{standing.model} ({standing.library})": standing
        for standing in report.standings
    }
    series = {
        "train": {name: standing.score.train for name, standing in standings.items()},
        "test": {name: standing.score.test for name, standing in standings.items()},
    }
    if fold_means := {name: standing.folds.mean for name, standing in standings.items() if standing.folds}:
        series["folds"] = fold_means
    metric = report.metric_name
    yield Success(build_bar_chart(f"{metric} by model", metric, list(standings), series))
    if report.importances:
        yield Success(
            build_ranked_bar_chart("importance", IMPURITY_DECREASE, report.importances, _MAX_GROUPED_BAR_ROWS)
        )
    if report.forest_sizes:
        sizes, scores = zip(*report.forest_sizes, strict=True)
        yield build_score_chart("trees", sizes, _to_curves(scores), metric, title=f"{metric} by forest size")
    if report.losses:
        yield Success(build_loss_chart(report.losses))


def _build_regularization_charts(report: reports.Regularization) -> _Charts:
    trials = report.ridge
    scores = {"train": [trial.train for trial in trials], "validation": [trial.validation for trial in trials]}
    alphas, best_index = [trial.alpha for trial in trials], trials.index(report.best_ridge)
    yield build_score_chart("alpha", alphas, scores, "r2", best_index=best_index, title="ridge: r2 by alpha")
    yield Success(build_path_chart(report.lasso_path, report.spreads, "lasso: "))


def _build_outcome_charts(outcome: reports.ClassOutcome | reports.NumberOutcome) -> _Charts:
    match outcome:
        case reports.NumberOutcome():
            yield Success(build_scatter_chart(outcome.actual, outcome.predicted))
        case reports.ClassOutcome():
            yield Success(build_confusion_chart(outcome.confusion))
            if outcome.probabilities is not None:
                roc_result = build_roc_chart(outcome.actual, outcome.probabilities)
                # Rows of a single class have no ROC curve, which the report's notes already state.
                if isinstance(roc_result, Success):
                    yield roc_result


def _build_parameter_chart(description: reports.Description) -> Result[Chart, str]:
    match parameters := interpret_description(description):
        case DisplayedTree(root, node_rows):
            return Success(build_tree_chart(root, node_rows=node_rows))
        case Importances(by_column, method):
            return Success(build_ranked_bar_chart("importance", method, {"model": by_column}))
        case LinearTerms():
            return Success(build_term_chart(parameters))
        case None:
            return Failure(
                f"The report's model has type {format_type(type(description.core))}, which has no parameters to plot; "
                "expected a built-in model."
            )
