"""Labels and probabilities for new rows."""

from collections.abc import Callable
from typing import cast

import numpy as np
from returns.result import Failure, Result, Success

from foldml import _input
from foldml._base import checks
from foldml._base.arrays import AnyArray, Floats, freeze_array
from foldml._base.results import catch_resource_errors
from foldml._model.probability import Probabilities
from foldml._optimize.design import estimate_pass_cost
from foldml._runtime import parallel
from foldml.logistic import _kernels
from foldml.logistic._model import LogisticModel
from foldml.table import Column, Features, Row, Table

type _PredictionKernel[Output] = Callable[[Floats, bool, Floats, Floats, int, int], tuple[Output, bool]]

_MIN_CHUNK_OPERATIONS = 12_000_000


@catch_resource_errors
def predict[L](model: LogisticModel[L], x: Features) -> Result[Column[L], str]:
    """Return each row's class of highest score. A tie goes to the first class in `model.classes`.

    >>> from foldml import logistic
    >>> logistic.fit({"size": [1, 2]}, ["small", "large"]).bind(lambda model: predict(model, {"size": [0, 3]}))
    <Success: Column(['small', 'large'])>
    """
    return (
        _parse_rows(model, x)
        .bind(lambda rows: _run_kernel(_kernels.predict_codes, model, rows))
        .map(lambda codes: _input.wrap_column(codes, model.classes))
        .map(lambda output: _input.copy_pandas_index(x, output))
    )


@catch_resource_errors
def predict_one[L](model: LogisticModel[L], row: Row) -> Result[L, str]:
    """Return the label that `predict` returns for one row, with less overhead.

    >>> from foldml import logistic
    >>> logistic.fit({"size": [1, 2]}, ["small", "large"]).bind(lambda model: predict_one(model, {"size": 3}))
    <Success: large>
    """
    is_valid = isinstance(_validate_model(model), Success)
    if is_valid and (values := _input.parse_numeric_row(row, model.columns)) is not None:
        matrix = freeze_array(values[None])
        codes, is_finite = _kernels.predict_codes(matrix, True, model._weights_by_class, model.bias, 0, 1)
        if is_finite:
            return Success(model.classes[codes[0]])
    return predict(model, [row]).map(lambda labels: labels[0])


@catch_resource_errors
def probabilities[L](model: LogisticModel[L], x: Features) -> Result[Probabilities[L], str]:
    """Return the softmax of each row's scores.

    >>> from foldml import expect, logistic
    >>> model = expect(logistic.fit({"size": [1, 2]}, ["small", "large"]))
    >>> print(expect(probabilities(model, {"size": [3]}))[0])
    large: 0.7691, small: 0.2309
    """

    def compute_probabilities(rows: Table) -> Result[Floats, str]:
        return _input.validate_table_size(len(rows), len(model.classes)).bind(
            lambda _: _run_kernel(_kernels.predict_probabilities, model, rows)
        )

    return (
        _parse_rows(model, x)
        .bind(compute_probabilities)
        .map(lambda values: Probabilities(model.classes, values.T))
        .map(lambda output: _input.copy_pandas_index(x, output))
    )


def _validate_model[L](model: LogisticModel[L]) -> Result[None, str]:
    return (
        model.well_formed if isinstance(model, LogisticModel) else checks.validate_type("model", model, LogisticModel)
    )


def _parse_rows[L](model: LogisticModel[L], x: Features) -> Result[Table, str]:
    # Missing and infinite values need no scan here, because they make their row's scores non-finite.
    aligned = (
        _validate_model(model)
        .bind(lambda _: _input.borrow_unchecked_table(x, model.columns))
        .bind(lambda rows: _input.align_columns(rows, model.columns))
    )
    return aligned.bind(
        lambda rows: _input.require_complete_numbers(rows).map(lambda _: rows) if rows.has_text else aligned
    )


def _run_kernel[Output: AnyArray, L](
    kernel: _PredictionKernel[Output], model: LogisticModel[L], rows: Table
) -> Result[Output, str]:
    def predict_range(values: Floats, start: int, stop: int) -> tuple[Output, bool]:
        return kernel(*_kernels.to_kernel_layout(values), model._weights_by_class, model.bias, start, stop)

    def report_overflow(values: Floats) -> Result[Output, str]:
        row = next(row for row in range(len(rows)) if not predict_range(values, row, row + 1)[1])
        return Failure(f"The scores of row {row} overflow float64; expected values in the units of the training data.")

    cost = estimate_pass_cost(len(rows) * len(rows.columns), len(model.classes))
    chunks = _input.map_row_blocks(rows, predict_range, parallel.compute_chunk_count(cost, _MIN_CHUNK_OPERATIONS))
    if not all(is_finite for _, is_finite in chunks):
        return _input.require_complete_numbers(rows).bind(report_overflow)
    if len(chunks) == 1:
        return Success(chunks[0][0])
    # The cast holds because concatenation preserves the dtype.
    return Success(cast(Output, np.concatenate([output for output, _ in chunks], axis=-1)))
