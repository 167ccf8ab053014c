"""Hiding a split's group columns from a classifier, and from the predictor that the caller receives."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import cast

from returns.result import Result

from foldml import _input
from foldml._model.classifier import Fitted, Predictor
from foldml.selection._fold_runner import Dataset
from foldml.table import Features, Labels, Table


@dataclass(frozen=True, slots=True)
class _GroupHidingPredictor:
    """A proxy for a user's predictor, which may read columns by index and was fitted without `group_names`."""

    predictor: Predictor[object]
    group_names: tuple[str, ...]

    def __call__(self, x: Features) -> Result[Sequence[object], str]:
        return _input.of(x).bind(lambda rows: self.predictor(_input.hide_group_columns(rows, self.group_names)))

    def __getattr__(self, name: str) -> object:
        return getattr(object.__getattribute__(self, "predictor"), name)  # no recursion while unpickling


def adapt_predictor[P: Predictor[object]](predictor: P, x_train: Table) -> P:
    """Return a predictor that accepts rows with or without the columns that were hidden in `x_train`."""
    if isinstance(predictor, Fitted) or not (group_names := _input.get_hidden_names(x_train)):
        return predictor  # a `Fitted` selects its columns by name
    return cast(P, _GroupHidingPredictor(predictor, group_names))  # the proxy forwards calls and attributes


def parse_split[L](
    x_train: Features, t_train: Labels[L], x_test: Features, t_test: Labels[L]
) -> Result[tuple[Dataset[L], Dataset[L]], str]:
    """Validate two sets of a split, which may have been built by hand, and hide the group columns of either in both."""

    def parse_dataset(x: Features, t: Labels[L]) -> Result[Dataset[L], str]:
        return Result.do(
            Dataset(features, labels)
            for features in _input.of(x)
            for labels in _input.column(t)
            for _ in _input.require_same_length(features, labels)
        )

    def hide_groups(dataset: Dataset[L], other: Dataset[L]) -> Dataset[L]:
        return Dataset(_input.hide_group_columns(dataset.x, other.x.group_columns), dataset.t)

    return Result.do(
        (hide_groups(train, test), hide_groups(test, train))
        for train in parse_dataset(x_train, t_train)
        for test in parse_dataset(x_test, t_test)
    )
