"""The adapter that turns a scikit-learn estimator into a `Classifier` or `Regressor`."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Generic, Protocol, TypeVar, cast

import numpy as np
from returns.result import Failure, Result, Success
lazy from sklearn.base import clone, is_classifier, is_regressor

from foldml import _input
from foldml._base import checks
from foldml._base.arrays import AnyArray, Codes, Floats
from foldml._base.extras import require_extra
from foldml._base.results import catch_resource_errors
from foldml._base.text import format_printable, format_type, format_value, format_values
from foldml._input import Categories, Column, Features, Labels, Table
from foldml._model.classifier import Fitted
from foldml._model.probability import Probabilities
from foldml.interop import _conversion
from foldml.interop._metadata import build_fit_arguments, iterate_components

# A type parameter would be inferred as covariant, but a model is invariant in its label type, as `Fitted` is.
Label = TypeVar("Label")


class Estimator(Protocol):
    """A fitted scikit-learn estimator. scikit-learn is untyped, so attributes such as `coef_` are `Any`."""

    def __getattr__(self, name: str, /) -> Any: ...  # type: ignore[explicit-any]  # see the docstring


@dataclass(frozen=True, slots=True)
class SklearnModel(Generic[Label]):  # noqa: UP046  # see `Label`
    """A fitted clone of the estimator, with the columns and classes of its fit. For a regressor, `classes` is `None`.

    >>> from sklearn.linear_model import LogisticRegression
    >>> model = from_sklearn(LogisticRegression())({"size": [1, 2]}, ["small", "large"]).unwrap().model
    >>> model.estimator.coef_.shape, model.classes
    ((1, 1), ('large', 'small'))
    """

    estimator: Estimator
    columns: tuple[str, ...]
    classes: tuple[Label, ...] | None
    categories: tuple[Categories, ...] = field(repr=False)
    named: bool = field(repr=False)
    """Whether the estimator was fitted on a frame rather than an array."""
    categorical_columns: tuple[str, ...] = field(default=(), repr=False)
    """The text columns that the estimator receives with a categorical dtype."""


@dataclass(frozen=True, slots=True)
class _SklearnClassifier:
    estimator: object

    @catch_resource_errors
    def __call__[L](self, x: Features, t: Labels[L]) -> Result[Fitted[SklearnModel[L], L], str]:
        return require_extra("sklearn", "sklearn").bind(lambda _: _fit_clone(self.estimator, x, t)).map(_to_fitted)


def from_sklearn[L](estimator: object) -> Callable[[Features, Labels[L]], Result[Fitted[SklearnModel[L], L], str]]:
    """Wrap a scikit-learn classifier as a `Classifier`, or a scikit-learn regressor as a `Regressor`.

    Each call fits a clone of `estimator`. An exception that the clone raises becomes a `Failure`.

    >>> from sklearn.neighbors import KNeighborsClassifier
    >>> nearest = from_sklearn(KNeighborsClassifier(1))
    >>> nearest({"size": [1, 2]}, ["small", "large"]).bind(lambda fitted: fitted.one({"size": 3}))
    <Success: large>
    """
    # This clone isolates the classifier from later changes to `estimator`. If it fails, each fit reports the cause.
    with suppress(Exception):
        return _SklearnClassifier(clone(estimator))
    return _SklearnClassifier(estimator)


def _fit_clone[L](template: object, x: Features, t: Labels[L]) -> Result[SklearnModel[L], str]:
    try:
        estimator, predicts_classes, predicts_numbers = clone(template), is_classifier(template), is_regressor(template)
    except TypeError, AttributeError, RuntimeError, ValueError:  # scikit-learn raises each of these for a non-estimator
        predicts_classes = predicts_numbers = False
    if predicts_classes:
        return Result.do(
            model
            for features, (codes, classes, weights) in _input.parse_classification_data(x, t)
            for model in _fit_estimator(
                estimator, features, _conversion.convert_classes(classes)[codes], weights, classes
            )
        )
    if predicts_numbers:
        # That the labels must be numbers is known only at run time, from the estimator.
        data = _input.parse_regression_data(x, cast("Labels[float]", t))
        return data.bind(lambda pair: _fit_estimator(estimator, pair[0], pair[1].to_numpy(), pair[1].weights, None))
    return checks.report_invalid_value("estimator", template, "a scikit-learn classifier or regressor, such as SVC()")


def _fit_estimator[L](
    estimator: Estimator, x: Table, t: AnyArray, weights: Floats | None, classes: tuple[L, ...] | None
) -> Result[SklearnModel[L], str]:
    model = SklearnModel(
        estimator, x.columns, classes, x.categories, not x.unnamed, _find_categorical_columns(estimator, x)
    )
    return Result.do(
        model
        for built_arguments in _catch_errors(
            estimator, "fit", partial(build_fit_arguments, estimator, weights, x.row_keys)
        )
        for arguments in built_arguments
        for features in _convert_features(model, x)
        for _ in _catch_errors(estimator, "fit", partial(estimator.fit, features, t, **arguments))
    )


def _find_categorical_columns(estimator: Estimator, x: Table) -> tuple[str, ...]:
    """Return the columns that were categorical in their source, or all text if the estimator asks for that dtype."""
    reads_dtypes = any(
        getattr(component, "enable_categorical", False) is True
        or (isinstance(option := getattr(component, "categorical_features", None), str) and option == "from_dtype")
        for component in iterate_components(estimator)
    )
    text_columns = (name for name, categories in zip(x.columns, x.categories, strict=True) if categories is not None)
    return tuple(name for name in text_columns if reads_dtypes or name in x.categorical_columns)


def _convert_features[L](model: SklearnModel[L], x: Table) -> Result[object, str]:
    return _conversion.convert_features(x, model.categories, model.named, model.categorical_columns)


def _to_fitted[L](model: SklearnModel[L]) -> Fitted[SklearnModel[L], L]:
    has_probabilities = model.classes is not None and hasattr(model.estimator, "predict_proba")
    return Fitted(model, model.columns, _predict_rows, None, _predict_probabilities if has_probabilities else None)


def _predict_rows[L](model: SklearnModel[L], x: Table) -> Result[Sequence[L], str]:
    if len(x) == 0:  # scikit-learn rejects an empty input
        return _input.column([])
    output, output_name = _call_estimator(model, "predict", x), f"{_format_attribute(model.estimator, 'predict')}(x)"
    if (classes := model.classes) is None:
        return output.bind(lambda values: _input.parse_finite_numbers(output_name, values)).map(Column)
    codes = output.bind(lambda labels: _find_class_indices(output_name, labels, classes))
    return codes.map(lambda indices: _input.wrap_column(indices, classes))


def _predict_probabilities[L](model: SklearnModel[L], x: Table) -> Result[Probabilities[L], str]:
    classes = model.classes or ()

    def reorder_columns(output: AnyArray, class_indices: Codes) -> Result[Probabilities[L], str]:
        if output.shape != (expected_shape := (len(x), len(class_indices))):
            problem = f"an array of shape {output.shape}; expected {expected_shape}, with one column for each class"
        elif not np.isfinite(output).all():
            problem = "NaN or infinity; expected finite probabilities, so check the estimator's parameters"
        else:
            values = np.zeros((len(x), len(classes)))
            values[:, class_indices] = output
            return Success(Probabilities(classes, values))
        return Failure(f"{_format_attribute(model.estimator, 'predict_proba')} returned {problem}.")

    if len(x) == 0:
        return Success(Probabilities(classes, np.zeros((0, len(classes)))))
    return Result.do(
        probabilities
        for output in _call_estimator(model, "predict_proba", x)
        for indices in _find_class_indices(
            _format_attribute(model.estimator, "classes_"), model.estimator.classes_, classes
        )
        for probabilities in reorder_columns(output, indices)
    )


def _call_estimator[L](model: SklearnModel[L], method_name: str, x: Table) -> Result[AnyArray, str]:
    method = getattr(model.estimator, method_name)
    return (
        _input.align_columns(x, model.columns)
        .bind(partial(_convert_features, model))
        .bind(lambda features: _catch_errors(model.estimator, method_name, lambda: np.asarray(method(features))))
    )


def _find_class_indices(name: str, labels: AnyArray, classes: tuple[object, ...]) -> Result[Codes, str]:
    """Return the index in `classes` of each of the estimator's `labels`, which the message calls `name`."""
    known_labels = _conversion.convert_classes(classes)
    order = np.argsort(known_labels)
    with suppress(TypeError):  # labels of another type cannot be compared
        indices = order[np.searchsorted(known_labels[order], labels).clip(max=len(known_labels) - 1)]
        if indices.ndim == 1 and (known_labels[indices] == labels).all():
            return Success(indices.astype(np.int32))
    return Failure(f"{name} is {format_value(labels)}; expected each element to be one of {format_values(classes)}.")


def _catch_errors[A](estimator: object, method_name: str, call: Callable[[], A]) -> Result[A, str]:
    try:
        return Success(call())
    except Exception as error:  # an estimator may raise any exception for data that it does not support
        reason = format_printable(" ".join(str(error).split()))
        return Failure(f"{_format_attribute(estimator, method_name)} raised {type(error).__name__}: {reason}")


def _format_attribute(estimator: object, attribute: str) -> str:
    return f"{format_type(type(estimator))}.{attribute}"
