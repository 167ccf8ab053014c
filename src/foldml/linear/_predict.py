"""Predictions of a linear model."""

from functools import partial

import numpy as np
from returns.result import Failure, Result, Success

from foldml import _input
from foldml._base import checks
from foldml._base.arrays import freeze_array
from foldml._base.results import catch_resource_errors
from foldml._runtime import parallel
from foldml.linear._kernels.predict import predict_rows
from foldml.linear._model import LinearModel
from foldml.table import Column, Features, Row, Table

_MIN_CHUNK_VALUES = 1_000_000


@catch_resource_errors
def predict(model: LinearModel, x: Features) -> Result[Column[float], str]:
    """Return the prediction for each row of `x`. Columns are matched by name.

    >>> predict(LinearModel(1.0, ("a",), (2.0,)), {"a": [0, 10]})
    <Success: Column([1.0, 21.0])>
    """
    return (
        checks.validate_type("model", model, LinearModel)
        .bind(lambda _: _input.borrow_unchecked_table(x, model.columns))
        .bind(lambda table: _input.align_columns(table, model.columns))
        .bind(lambda table: _predict_table(model, table))
        .map(lambda output: _input.copy_pandas_index(x, output))
    )


def _predict_table(model: LinearModel, x: Table) -> Result[Column[float], str]:
    if x.has_text and isinstance(encoded := _input.encode_features(x, x.columns, (None,) * len(x.columns)), Failure):
        return encoded
    matrix = _input.get_stored_values(x)
    values, is_row_major = freeze_array(matrix.ravel("K")), matrix.flags.c_contiguous
    predict_range = partial(predict_rows, values, is_row_major, model.vector, model.intercept)
    chunk_count = parallel.compute_chunk_count(len(values), _MIN_CHUNK_VALUES)
    chunks = parallel.map_row_ranges(predict_range, len(x), chunk_count)
    predictions = np.concatenate([chunk for chunk, _ in chunks]) if len(chunks) > 1 else chunks[0][0]
    if all(is_finite for _, is_finite in chunks):
        return Success(_input.wrap_column(predictions))
    # `x` has not been scanned, so the cause is either a missing or infinite value or an overflow.
    row = np.isfinite(predictions).argmin()
    message = f"x, row {row}: the prediction is too large for float64; check the values of that row."
    return _input.require_complete_numbers(x).bind(lambda _: Failure(message))


@catch_resource_errors
def predict_one(model: LinearModel, row: Row) -> Result[float, str]:
    """Return the prediction for one row, bit-identical to that of `predict`.

    >>> predict_one(LinearModel(1.0, ("a",), (2.0,)), {"a": 10})
    <Success: 21.0>
    """
    if isinstance(model, LinearModel) and (values := _input.parse_numeric_row(row, model.columns)) is not None:
        predictions, is_finite = predict_rows(freeze_array(values), True, model.vector, model.intercept, 0, 1)
        if is_finite:
            return Success(predictions.item())
    return predict(model, [row]).map(lambda predictions: predictions[0])
