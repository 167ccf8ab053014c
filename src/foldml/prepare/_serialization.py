"""Conversion of a `Preparation` to and from its object in a model file's header."""

from collections.abc import Callable, Mapping
from functools import reduce

import numpy as np
from returns.result import Failure

from foldml import limits
from foldml._base.messages import build_message
from foldml._base.results import FoldmlError, expect
from foldml._base.text import format_type
from foldml._input import wrap_table
from foldml._model.reader import COLUMN_BYTES, Field, contains_columns, is_ascending
from foldml._model.writer import JsonObject, Writer
from foldml.prepare._date_serialization import read_dates_step, write_dates_step
from foldml.prepare._dates import DatesRead
from foldml.prepare._impute import Imputed
from foldml.prepare._missing_indicators import GapsFlagged
from foldml.prepare._one_hot import OneHotEncoded
from foldml.prepare._polynomial import Expanded, count_added_terms, validate_degree
from foldml.prepare._preparation import Preparation
from foldml.prepare._select_columns import Kept
from foldml.prepare._standardize import Standardized
from foldml.prepare._step import FittedStep
from foldml.table import Table

type _ReadState = tuple[list[FittedStep], Table]
"""The steps that have been read so far, and an empty table with their output columns."""

_STEP_OVERHEAD_COLUMN_COUNT = 256
"""The fixed memory cost of a step, expressed as a number of columns."""


def write_preparation(preparation: Preparation, writer: Writer) -> JsonObject:
    return {
        "kind": "preparation",
        "columns": writer.write_columns(preparation.columns),
        "steps": [
            {**_write_step(step, writer), "columns": writer.write_columns(step.columns)} for step in preparation.steps
        ],
        "outputs": writer.write_columns(preparation.outputs),
    }


def _write_step(step: FittedStep, writer: Writer) -> JsonObject:
    # Only exact types match, because a subclass may behave differently.
    if type(step) is Kept:
        return {"step": "keep"}
    if type(step) is GapsFlagged:
        return {"step": "flag_gaps"}
    if type(step) is Imputed:
        return {"step": "impute", "fills": list(map(_to_json_value, step.fills)), "coerced": _write_coerced(step)}
    if type(step) is Standardized:
        return {
            "step": "standardize",
            "means": writer.write_floats(step.means),
            "deviations": writer.write_floats(step.deviations),
            "coerced": _write_coerced(step),
        }
    if type(step) is OneHotEncoded:
        categories = [list(map(_to_json_value, values)) for values in step.categories]
        variants = dict(step.pooled_variants)
        return {
            "step": "one_hot",
            "categories": categories,
            "pooled": list(map(bool, step.pooled)),
            "exact": step.exact,
            "pooled_variants": [variants.get(name, ()) for name in step.columns] if variants else [],
        }
    if type(step) is Expanded:
        return {"step": "polynomial", "degree": step.degree, "coerced": _write_coerced(step)}
    if type(step) is DatesRead:
        return write_dates_step(step)
    raise FoldmlError(
        f"The step type {format_type(type(step))} is not a built-in step. A model file holds only data, so a custom "
        "step cannot be saved; apply it before the pipeline."
    )


def _write_coerced(step: Imputed | Standardized | Expanded) -> list[str]:
    names = set(step.coerced_columns)
    return [name for name in step.columns if name in names]


def _to_json_value(value: float | str) -> float | str:
    return value if isinstance(value, str) else float(value)


def read_preparation(field: Field) -> Preparation:
    field["kind"].read_choice({"preparation": None})
    columns, outputs = field["columns"].read_columns(), field["outputs"].read_columns()
    initial: _ReadState = [], wrap_table(columns, np.empty((0, len(columns))), (None,) * len(columns))
    steps, transformed = reduce(_read_next_step, field["steps"].read_items(), initial)
    field["outputs"].require(transformed.columns == outputs, "be the output columns of the steps")
    return Preparation(columns, tuple(steps), outputs)


def _read_next_step(state: _ReadState, field: Field) -> _ReadState:
    """Read a step and apply it to the empty table, which validates its input columns and yields its output columns."""
    steps, x = state
    name_bytes = sum(map(len, x.columns))
    field.context.reserve_memory(COLUMN_BYTES * (len(x.columns) + _STEP_OVERHEAD_COLUMN_COUNT) + name_bytes)
    step = field["step"].read_choice(_STEP_READERS)(field, field["columns"].read_columns())
    if isinstance(result := step.on_table(x), Failure):
        raise field.build_error(build_message(t"fit the columns before it ({result.failure()})"))
    steps.append(step)  # copying the list would be quadratic in the number of steps, which the file controls
    return steps, result.unwrap()


def _reserve_name_memory(field: Field, name_count: int, name_length: int) -> None:
    field.context.reserve_memory(name_count * (COLUMN_BYTES + name_length))


def _read_coerced(field: Field, columns: tuple[str, ...]) -> tuple[str, ...]:
    if field.context.version == 1:
        return ()
    names = field["coerced"].read_texts()
    field["coerced"].require(contains_columns(columns, names), "be among the step's columns")
    return names


def _read_impute_step(field: Field, columns: tuple[str, ...]) -> FittedStep:
    fills = field["fills"].read_items(len(columns))
    return Imputed(
        columns,
        tuple(fill.read_text() if isinstance(fill.value, str) else fill.read_number() for fill in fills),
        _read_coerced(field, columns),
    )


def _read_standardize_step(field: Field, columns: tuple[str, ...]) -> FittedStep:
    means, deviations = field["means"].read_floats(len(columns)), field["deviations"].read_floats(len(columns))
    field["deviations"].require((deviations >= 0).all(), "not be negative")
    return Standardized(columns, means.astype(np.float64), deviations.astype(np.float64), _read_coerced(field, columns))


def _read_categories(field: Field, column_name: str) -> tuple[str, ...] | tuple[float, ...]:
    values = field.read_values()
    _reserve_name_memory(field, len(values), len(column_name))
    if values and isinstance(values[0], str):
        return field.read_texts()
    numbers = tuple(item.read_number() for item in field.read_items())
    field.require(is_ascending(np.array(numbers)), "be in ascending order")
    return numbers


def _read_one_hot_step(field: Field, columns: tuple[str, ...]) -> FittedStep:
    categories = tuple(map(_read_categories, field["categories"].read_items(len(columns)), columns, strict=True))
    pooled = tuple(item.read_boolean() for item in field["pooled"].read_items(len(columns)))
    if field.context.version == 1:
        return OneHotEncoded(columns, categories, pooled, exact=True)
    items = field["pooled_variants"].read_items(len(columns)) if field["pooled_variants"].read_values() else ()
    variants = tuple((name, texts) for name, item in zip(columns, items, strict=False) if (texts := item.read_texts()))
    return OneHotEncoded(columns, categories, pooled, field["exact"].read_boolean(), variants)


def _read_polynomial_step(field: Field, columns: tuple[str, ...]) -> FittedStep:
    degree = expect(validate_degree(len(columns), field["degree"].read_integer(1, limits.POLYNOMIAL_DEGREE)))
    # A term names at most `degree` columns, each with a separator and an exponent.
    max_name_length = sum(sorted(map(len, columns))[-degree:]) + 8 * degree
    _reserve_name_memory(field, count_added_terms(len(columns), degree), max_name_length)
    return Expanded(columns, degree, _read_coerced(field, columns))


_STEP_READERS: Mapping[str, Callable[[Field, tuple[str, ...]], FittedStep]] = frozendict(
    keep=lambda _, columns: Kept(columns),
    flag_gaps=lambda _, columns: GapsFlagged(columns),
    impute=_read_impute_step,
    standardize=_read_standardize_step,
    one_hot=_read_one_hot_step,
    polynomial=_read_polynomial_step,
    dates=read_dates_step,
)
