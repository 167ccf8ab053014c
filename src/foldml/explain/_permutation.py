"""Permutation importance: how much a score worsens when one column's values are shuffled among the rows."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property, partial
from statistics import fmean, pstdev

import numpy as np
from returns.result import Result, Success

from foldml import _input, limits, metrics, rng, table
from foldml._base import checks
from foldml._base.messages import build_message
from foldml._base.progress import Progress
from foldml._base.results import catch_resource_errors, collect_results
from foldml._base.text import Tabular, format_score, format_value
from foldml._model.classifier import Fitted, Predictor
from foldml.metrics import Metric
from foldml.table import Column, Features, Labels, Table

_MAX_DISPLAYED_COLUMNS = 40


@dataclass(frozen=True, repr=False)
class Importances(Tabular, Mapping[str, float]):
    """The mean loss of score by column name. For every metric, it is positive if the model relies on the column."""

    metric_name: str
    baseline: float
    """The score on the unshuffled rows."""
    columns: tuple[str, ...]
    losses: tuple[tuple[float, ...], ...]
    """Each column's loss in each repeat."""

    @cached_property
    def _mean_losses(self) -> dict[str, float]:
        return dict(zip(self.columns, map(fmean, self.losses), strict=True))

    @property
    def spreads(self) -> dict[str, float]:
        """The standard deviation (ddof=0) of each column's losses."""
        return dict(zip(self.columns, map(pstdev, self.losses), strict=True))

    def ranked(self) -> list[tuple[str, float]]:
        """Return the (name, importance) pairs in descending order of importance. The earlier column wins a tie."""
        return sorted(self.items(), key=lambda item: -item[1])

    def __getitem__(self, name: str) -> float:
        return self._mean_losses[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self.columns)

    def __len__(self) -> int:
        return len(self.columns)

    def _build_grid(self) -> tuple[list[str], list[list[str]]]:
        spreads, displayed = self.spreads, self.ranked()[:_MAX_DISPLAYED_COLUMNS]
        rows = [[name, format_score(mean), format_score(spreads[name])] for name, mean in displayed]
        ellipsis = [["..."] * 3] * (len(rows) < len(self))
        return ["column", f"loss of {self.metric_name}", "spread"], rows + ellipsis


@catch_resource_errors
def permutation[L](
    predictor: Predictor[L],
    x: Features,
    t: Labels[L],
    metric: Metric[L] = metrics.accuracy,
    *,
    repeats: int = 5,
    seed: int = 0,
    columns: Labels[str] | None = None,
    progress: Progress | None = None,
) -> Result[Importances, str]:
    """Shuffle each input column of `predictor`, or each of `columns`, and measure the loss of score.

    `x` and `t` should be held-out rows. A pipeline's input columns are the raw ones, so a text or date column has one
    importance.

    >>> from foldml import tree
    >>> x, t = {"size": range(20), "noise": [0, 1] * 10}, ["small"] * 10 + ["large"] * 10
    >>> importances = permutation(tree.classifier()(x, t).unwrap(), x, t).unwrap()
    >>> importances["size"] > 0.3, importances["noise"]
    (True, 0.0)
    """

    def score_permutations(
        features: Table, actual: Column[L], indices: list[int], random: rng.Random, baseline: float
    ) -> Iterator[Result[float, str]]:
        for completed_count, (name, permuted) in enumerate(_permute_columns(features, indices, repeats, random), 1):
            score = Success(baseline) if permuted is None else metrics.score(predictor, permuted, actual, metric)
            yield score.alt(partial(_add_column_context, name))
            if progress is not None:
                progress(completed_count, repeats * len(indices))

    def build_importances(names: tuple[str, ...], baseline: float, scores: tuple[float, ...]) -> Importances:
        losses = tuple(baseline - score if metric.higher_is_better else score - baseline for score in scores)
        losses_by_column = tuple(losses[offset :: len(names)] for offset in range(len(names)))
        return Importances(metric.name, baseline, names, losses_by_column)

    return Result.do(
        build_importances(tuple(features.columns[index] for index in indices), baseline, scores)
        for _ in checks.validate_integer("repeats", repeats, 1, limits.ROWS)
        for _ in checks.validate_progress(progress)
        for random in rng.seeded(seed)
        for features, actual in _parse_scoring_data(predictor, x, t)
        for names in _input.parse_column_names(
            _get_default_columns(predictor, features) if columns is None else columns
        )
        for indices in _input.find_column_indices(features, names)
        for baseline in metrics.score(predictor, features, actual, metric)
        for scores in collect_results(score_permutations(features, actual, indices, random, baseline))
    )


def _get_default_columns[L](predictor: Predictor[L], x: Table) -> tuple[str, ...]:
    """Return the model's columns or, for a plain function, those that are not group columns."""
    return (
        x.columns if isinstance(predictor, Fitted) else tuple(name for name in x.columns if name not in x.group_columns)
    )


def _add_column_context(name: str, message: str) -> str:
    return build_message(t"Scoring failed with column {format_value(name)} shuffled. {message}")


def _parse_scoring_data[L](predictor: Predictor[L], x: Features, t: Labels[L]) -> Result[tuple[Table, Column[L]], str]:
    """Validate the data and remove the rows of weight 0, whose values a shuffle would move into other rows."""

    def select_weighted_rows(features: Table, actual: Column[L]) -> tuple[Table, Column[L]]:
        rows = _input.find_weighted_rows(actual.weights)
        return (features, actual) if rows is None else (features.take(rows), actual.take(rows))

    return Result.do(
        select_weighted_rows(features, actual)
        for features in (_input.align_columns(x, predictor.columns) if isinstance(predictor, Fitted) else table.of(x))
        for actual in table.column(t)
        for _ in _input.require_same_length(features, actual)
    )


def _permute_columns(
    x: Table, indices: list[int], repeat_count: int, random: rng.Random
) -> Iterator[tuple[str, Table | None]]:
    """Yield each column's name and `x` with that column permuted, or `None` if the permutation changes nothing.

    All columns of one repeat use the same permutation. The tables share one scratch matrix, because copies would take
    O(columns² × rows) time, so each is valid only until the next one is yielded.
    """
    scratch = x.values.copy("K")
    for _ in range(repeat_count):
        row_order, random = rng.permutation(random, len(x)).unwrap()
        for index in indices:
            original = scratch[:, index].copy()
            scratch[:, index] = permuted = original[row_order]
            yield (
                x.columns[index],
                None if np.array_equal(original, permuted) else _input.replace_table(x, values=scratch),
            )
            scratch[:, index] = original
