"""Composition of steps and a classifier into one classifier, so that the steps are fitted on training rows only."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import overload

from returns.result import Result

from foldml import _input, table
from foldml._base.results import catch_resource_errors
from foldml._model.classifier import Classifier, Fitted, as_fitted, run_classifier
from foldml._model.probability import Probabilities
from foldml._model.wrapper import WrapperClassifier, get_group_names
from foldml.prepare._preparation import Preparation, copy_if_shared, fit_steps, transform_record, transform_table
from foldml.prepare._step import FittedStep, Step
from foldml.table import Column, Features, Labels, Row, Table


@dataclass(frozen=True, slots=True)
class Pipeline[M, L]:
    """The model of a fitted pipeline: the fitted steps, and the `inner` model that was fitted on their output."""

    preparation: Preparation
    inner: Fitted[M, L]

    @property
    def steps(self) -> tuple[FittedStep, ...]:
        return self.preparation.steps

    def fitted(self) -> Fitted[Pipeline[M, L], L]:
        """Return the predictor of this model."""
        predict_probabilities = None if self.inner.predict_probabilities is None else _predict_probabilities
        return Fitted(self, self.preparation.columns, _predict_table, _predict_row, predict_probabilities)


def _predict_table[M, L](model: Pipeline[M, L], x: Table) -> Result[Sequence[L], str]:
    return transform_table(model.preparation, x).bind(model.inner)


def _predict_row[M, L](model: Pipeline[M, L], row: Row) -> Result[L, str]:
    return transform_record(model.preparation, row).bind(model.inner.one)


def _predict_probabilities[M, L](model: Pipeline[M, L], x: Table) -> Result[Probabilities[L], str]:
    return transform_table(model.preparation, x).bind(model.inner.probabilities)


@dataclass(frozen=True, slots=True)
class _PipelineClassifier[L](WrapperClassifier):
    steps: Sequence[Step]
    classifier: Classifier[L]

    def get_group_names(self) -> tuple[str, ...]:
        return get_group_names(self.classifier)

    @catch_resource_errors
    def __call__(self, x: Features, t: Labels[L]) -> Result[Fitted[Pipeline[object, L], L], str]:
        # A user's classifier may keep its table, so it must not receive one that is borrowed from a mutable array.
        return Result.do(
            Pipeline(preparation, as_fitted(predictor, transformed.columns)).fitted()
            for features in _input.borrow_table(x)
            for labels in table.column(t)
            for _ in _input.validate_training_data(features, labels, labels.weights)
            for preparation, transformed in fit_steps(
                self.steps, _input.hide_group_columns(features, self.get_group_names()), labels.weights
            )
            for predictor in run_classifier(
                self.classifier, transformed if features is x else copy_if_shared(transformed, features), labels
            )
        )


@overload
def pipeline[M, L](
    steps: Sequence[Step], classifier: Callable[[Table, Column[L]], Result[Fitted[M, L], str]]
) -> Callable[[Features, Labels[L]], Result[Fitted[Pipeline[M, L], L], str]]: ...
@overload
def pipeline[L](
    steps: Sequence[Step], classifier: Classifier[L]
) -> Callable[[Features, Labels[L]], Result[Fitted[Pipeline[object, L], L], str]]: ...
def pipeline[L](steps: Sequence[Step], classifier: Classifier[L]) -> object:
    """Return a classifier, or a regressor, that fits `steps` and then fits `classifier` on their output.

    >>> from foldml import logistic, prepare
    >>> classifier = pipeline([prepare.one_hot()], logistic.classifier())
    >>> fitted = classifier({"pet": ["cat", "dog"]}, ["meow", "woof"]).unwrap()
    >>> fitted.one({"pet": "dog"}), fitted.model.inner.model.columns
    (<Success: woof>, ('pet=cat', 'pet=dog'))
    """
    return _PipelineClassifier(tuple(steps) if isinstance(steps, list) else steps, classifier)
