"""One function type for every model: `(X, t) -> (X -> labels)`."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from operator import call
from typing import Generic, TypeVar
lazy import annotationlib
lazy import inspect

from returns.result import Failure, Result

from foldml import _input
from foldml._base.messages import build_message
from foldml._base.results import catch_resource_errors, require
from foldml._base.text import format_count, format_type, format_value, format_values
from foldml._input import Column, Features, Labels, Row, Table
from foldml._model.probability import Probabilities, validate_layout

# Declared, because the function fields of `Fitted` would make the inferred variance invariant. Covariance lets mypy
# give a list of different classifiers a common type.
M_co = TypeVar("M_co", covariant=True)
T = TypeVar("T")

type Predictor[T] = Callable[[Table], Result[Sequence[T], str]]
type Classifier[L] = Callable[[Table, Column[L]], Result[Predictor[L], str]]
type Regressor = Classifier[float]


@dataclass(frozen=True, slots=True)
class Fitted(Generic[M_co, T]):  # noqa: UP046  # see M_co
    """A model with its prediction functions: a `Predictor` that can be inspected, compared and saved.

    >>> from foldml import expect, tree
    >>> fitted = expect(tree.classifier()({"size": [1, 2]}, ["small", "large"]))
    >>> fitted.columns, fitted({"size": [0, 3]}), fitted.one({"size": 3})
    (('size',), <Success: Column(['small', 'large'])>, <Success: large>)
    """

    model: M_co
    columns: tuple[str, ...]
    predict: Callable[[M_co, Table], Result[Sequence[T], str]] = field(repr=False)
    predict_one: Callable[[M_co, Row], Result[T, str]] | None = field(default=None, repr=False)
    predict_probabilities: Callable[[M_co, Table], Result[Probabilities[T], str]] | None = field(
        default=None, repr=False
    )

    @catch_resource_errors
    def __call__(self, x: Features) -> Result[Column[T], str]:
        return self._parse_rows(x).bind(
            lambda rows: self._call_model("predict function", self.predict, rows).bind(
                lambda output: _parse_predictions(output, rows)
            )
        )

    def _parse_rows(self, x: Features) -> Result[Table, str]:
        # A user's function may read `x.values` by position, so it must not see a group column or another order.
        is_custom = self.predict_one is None
        return _input.align_columns(x, self.columns) if is_custom else _input.require_columns(x, self.columns)

    def _call_model[A](self, name: str, function: Callable[[M_co, Table], Result[A, str]], x: Table) -> Result[A, str]:
        return _call_result_function(name, "(model, x)", function, self.model, _input.drop_pandas_index(x))

    @catch_resource_errors
    def one(self, row: Row) -> Result[T, str]:
        """Predict one row."""
        if self.predict_one is not None and self._has_model_columns(row):
            return self.predict_one(self.model, row)
        return self([row]).map(lambda predicted: predicted[0])

    def _has_model_columns(self, row: Row) -> bool:
        if type(row) is dict or isinstance(row, Mapping):
            return all(map(row.__contains__, self.columns))
        cells = _input.get_positional_cells(row, self.columns)
        return cells is not None and self.columns == _input.get_default_names(len(cells))

    @catch_resource_errors
    def probabilities(self, x: Features) -> Result[Probabilities[T], str]:
        """Return each row's probability of each class."""
        if (predict := self.predict_probabilities) is None:
            return Failure(
                f"This {type(self.model).__name__} has no probabilities; use a built-in classifier, "
                "or pass probabilities= to of_model."
            )
        return self._parse_rows(x).bind(
            lambda rows: self._call_model("probabilities function", predict, rows).bind(
                lambda output: _parse_probabilities(output, rows)
            )
        )


class UserPredictions[T](Column[T]):
    """The list or array that a user's predictor returned, in which a number may be a class or a regression value.

    The column of a built-in model is unambiguous: it has `levels` if, and only if, it holds classes.
    """


def run_predictor[T](predictor: Predictor[T], x: Table) -> Result[Column[T], str]:
    """Call `predictor` on `x` and validate its output, because it may be a user's function.

    >>> from returns.result import Success
    >>> from foldml import table
    >>> run_predictor(lambda x: Success(["a"] * len(x)), table.of([[1], [2]]).unwrap())
    <Success: Column(['a', 'a'])>
    """
    return _call_result_function("predictor", "x", predictor, _input.drop_pandas_index(x)).bind(
        lambda output: _parse_predictions(output, x)
    )


def _parse_predictions[T](output: Sequence[T], x: Table) -> Result[Column[T], str]:
    """Return one prediction for each row, with the pandas index of `x`."""

    def require_row_count(column: Column[T]) -> Result[Column[T], str]:
        if len(column) == len(x):
            return Result.from_value(_input.copy_pandas_index(x, column))
        return Failure(f"The predictor returned {len(column):,} predictions for {len(x):,} rows; expected one per row.")

    def parse_output() -> Result[Column[T], str]:
        if isinstance(output, Column):
            return Result.from_value(output)
        parsed = _input.column(output).alt(
            lambda message: build_message(t"The predictor's output is invalid. {message}")
        )
        return parsed.map(lambda column: _input.create_unchecked(UserPredictions, vars(column)))

    return parse_output().bind(require_row_count)


def _parse_probabilities[T](output: Probabilities[T], x: Table) -> Result[Probabilities[T], str]:
    if not isinstance(output, Probabilities):
        return Failure(
            f"The probabilities function returned a value of type {format_type(type(output))}; expected Probabilities."
        )
    if type(layout := validate_layout(output)) is Failure:
        return layout
    if len(output) != len(x):
        return Failure(
            f"The probabilities function returned {format_count(len(output), 'row')} but x has {len(x):,}; "
            "expected one for each row of x."
        )
    return Result.from_value(_input.copy_pandas_index(x, output))


def validate_result[T](function_name: str, result: Result[T, str]) -> Result[T, str]:
    """Return the `Result` of a user's function, or a failure if it returned something else."""
    if isinstance(result, Result):
        return result
    return Failure(f"The {function_name} returned {format_value(result)}; expected Success(...) or Failure(...).")


def call_user_function[*Arguments, T](function: Callable[[*Arguments], T], *arguments: *Arguments) -> Result[T, str]:
    """Call a user's function. A wrong signature is a failure, but an exception from inside it propagates."""
    try:
        return Result.from_value(function(*arguments))
    except TypeError as error:
        # A decorator's wrapper adds a frame to the traceback even if the call fails before the function starts.
        has_started = error.__traceback__ is not None and error.__traceback__.tb_next is not None
        if has_started and _accepts_arguments(function, arguments):
            raise
        return Failure(f"{format_value(function)} cannot be called with these arguments ({error})")


def _accepts_arguments[*Arguments](function: Callable[[*Arguments], object], arguments: tuple[*Arguments]) -> bool:
    try:
        inspect.signature(function, annotation_format=annotationlib.Format.STRING).bind(*arguments)
    except TypeError:
        return False
    except ValueError:  # a built-in function may have no signature
        return True
    return True


def _call_result_function[*Arguments, T](
    name: str, parameters: str, function: Callable[[*Arguments], Result[T, str]], *arguments: *Arguments
) -> Result[T, str]:
    """Call a function that may be a user's, and return its `Result`. The messages use `name` and `parameters`."""
    outcome = call_user_function(function, *arguments)
    if type(outcome) is Failure:
        return Failure(f"The {name} {outcome.failure()}; expected a function of {parameters}.")
    return validate_result(name, outcome.unwrap())


def run_classifier[L, T](
    classifier: Callable[[Table, Column[L]], Result[T, str]], x: Table, t: Column[L]
) -> Result[T, str]:
    """Fit `classifier` and validate the predictor that it returns, because it may be a user's function."""

    def require_callable(predictor: T) -> Result[T, str]:
        if callable(predictor):
            return Result.from_value(predictor)
        return Failure(
            f"The classifier returned {format_value(predictor)}; expected a predictor function (see of_model)."
        )

    # The rows are already paired. With their indexes, a frame that the classifier builds would not match `t`.
    x, t = _input.drop_pandas_index(x), _input.drop_pandas_index(t)
    return _call_result_function("classifier", "(x, t), such as tree.classifier()", classifier, x, t).bind(
        require_callable
    )


def as_fitted[T](predictor: Predictor[T], columns: tuple[str, ...]) -> Fitted[object, T]:
    """Return a `Fitted` unchanged, or wrap a plain function as the model of one."""
    if isinstance(predictor, Fitted):
        return predictor
    return Fitted(predictor, columns, call)


@dataclass(frozen=True, slots=True)
class _CustomClassifier[M, L]:
    fit: Callable[[Table, Column[L]], Result[M, str]]
    predict: Callable[[M, Table], Result[Sequence[L], str]]
    probabilities: Callable[[M, Table], Result[Probabilities[L], str]] | None

    @catch_resource_errors
    def __call__(self, x: Features, t: Labels[L]) -> Result[Fitted[M, L], str]:
        functions = [self.fit, self.predict, *([] if self.probabilities is None else [self.probabilities])]
        # The table is copied, because a user's model may keep it.
        return Result.do(
            Fitted(model, features.columns, self.predict, None, self.probabilities)
            for _ in require(
                all(map(callable, functions)), f"of_model received {format_values(functions)}; expected functions."
            )
            for features in _input.of(x).map(_input.hide_group_columns)
            for labels in _input.column(t)
            for _ in _input.require_same_length(features, labels)
            for model in _call_result_function(
                "fit function", "(x, t)", self.fit, _input.drop_pandas_index(features), _input.drop_pandas_index(labels)
            )
        )


def of_model[L, M](
    fit: Callable[[Table, Column[L]], Result[M, str]],
    predict: Callable[[M, Table], Result[Sequence[L], str]],
    probabilities: Callable[[M, Table], Result[Probabilities[L], str]] | None = None,
) -> Callable[[Features, Labels[L]], Result[Fitted[M, L], str]]:
    """Build a classifier from a function that fits a model and a function that predicts with it.

    `fit` does not receive group columns, and `predict` receives the same columns as `fit` did, in the same order.

    >>> from returns.result import Success
    >>> first = of_model(lambda x, t: Success(t[0]), lambda label, x: Success([label] * len(x)))
    >>> first([[1], [2]], ["a", "b"]).bind(lambda fitted: fitted([[3]]))
    <Success: Column(['a'])>
    """
    return _CustomClassifier(fit, predict, probabilities)
