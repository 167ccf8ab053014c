"""Selection of a step's input columns, and allocation of its output columns."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

import numpy as np
from returns.result import Failure, Result, Success

from foldml import _input
from foldml._base.arrays import Floats, Ints
from foldml._base.results import collect_results
from foldml._base.text import format_value, format_values
from foldml.prepare._step import Names
from foldml.table import Labels, Table

type ColumnIndices = list[int] | Ints


def find_named_columns(x: Table, names: Labels[str]) -> Result[list[int], str]:
    return _input.parse_column_names(names).bind(lambda parsed: _input.find_column_indices(x, parsed))


def find_numeric_columns(x: Table, names: Names) -> Result[Ints, str]:
    """Return the indices of `names`, which must be numeric, or by default those of all numeric columns."""

    def require_numeric(indices: list[int]) -> Result[Ints, str]:
        for index in indices:
            if (categories := x.categories[index]) and not np.isnan(x.values[:, index]).all():
                return Failure(
                    f"Column {format_value(x.columns[index])} holds text, such as {format_value(categories[0])}; "
                    "expected numbers. Name only numeric columns, or put prepare.one_hot or prepare.dates first."
                )
        return Success(np.array(indices, np.int64))

    if names is None:
        return Success(np.delete(np.arange(len(x.columns)), find_text_columns(x)))
    return find_named_columns(x, names).bind(require_numeric)


def find_text_columns(x: Table) -> list[int]:
    return [index for index, categories in enumerate(x.categories) if categories is not None] if x.has_text else []


def find_empty_columns(x: Table, indices: ColumnIndices) -> tuple[str, ...]:
    """Return the names of those of these columns that have only missing values."""
    if not (is_first_missing := np.isnan(x.values[0])).any():
        return ()
    candidates = np.asarray(indices, np.int64)[is_first_missing[indices]]
    return tuple(x.columns[index] for index in candidates.tolist() if np.isnan(x.values[:, index]).all())


def discard_text(x: Table, names: Iterable[str]) -> Table:
    """Replace each of these columns that holds text with a numeric column of missing values."""
    indices = {x.positions[name] for name in names if name in x and x.categories[x.positions[name]] is not None}
    if not indices:
        return x
    values = x.values.copy("K")
    values[:, list(indices)] = np.nan
    categories = tuple(None if index in indices else texts for index, texts in enumerate(x.categories))
    return derive_table(x, x.columns, values, categories)


def derive_table(
    x: Table, columns: tuple[str, ...], values: Floats, categories: tuple[_input.Categories, ...]
) -> Table:
    """Return a step's output for the rows of `x`. It keeps their keys, and the metadata of the remaining columns."""
    return _input.replace_table(
        x,
        columns=columns,
        values=values,
        categories=categories,
        unnamed=False,
        spellings=(),
        categorical_columns=x.categorical_columns,
        time_zones=tuple((name, zone) for name, zone in x.time_zones if name in columns),
        group_columns=tuple(name for name in x.group_columns if name in columns),
    )


def require_numeric_columns(x: Table, names: Sequence[str]) -> Result[Ints, str]:
    """Return the indices of columns that were numeric in training. Fail if one of them holds text in `x`."""

    def validate_types(indices: ColumnIndices) -> Result[Ints, str]:
        text_indices = [index for index in indices if x.categories[index] is not None] if x.has_text else []
        recoded = collect_results(_input.recode_column(x, index, None) for index in text_indices)
        return recoded.map(lambda _: np.asarray(indices, np.int64))

    if names == x.columns:
        return validate_types(np.arange(len(names)))
    return _input.find_column_indices(x, names).bind(validate_types)


def is_every_column(x: Table, indices: ColumnIndices) -> bool:
    """Return whether `indices` selects all columns of `x` in their own order."""
    return np.array_equal(indices, np.arange(len(x.columns)))


def get_column_names(x: Table, indices: ColumnIndices) -> tuple[str, ...]:
    return x.columns if is_every_column(x, indices) else tuple(map(x.columns.__getitem__, indices))


def replace_with_zeros(
    x: Table, replacements: Mapping[str, Sequence[str]]
) -> Result[tuple[Table, dict[str, Floats]], str]:
    """Replace each key of `replacements` with a block of zero-filled columns, named by its value.

    Return the new table, and by replaced name a writable view of the block, which the step fills.
    """
    output_names = tuple(output for name in x.columns for output in replacements.get(name, (name,)))

    def build_table(values: Floats) -> tuple[Table, dict[str, Floats]]:
        blocks: dict[str, Floats] = {}
        categories: list[_input.Categories] = []
        for index, name in enumerate(x.columns):
            start = len(categories)
            if name in replacements:
                blocks[name] = values[:, start : start + len(replacements[name])]
                categories += [None] * len(replacements[name])
            else:
                values[:, start] = x.values[:, index]
                categories.append(x.categories[index])
        return derive_table(x, output_names, values, tuple(categories)), blocks

    return _allocate_matrix(len(x), output_names).map(build_table)


def append_zeros(x: Table, added_names: tuple[str, ...]) -> Result[tuple[Table, Floats], str]:
    """Return `x` with zero-filled columns appended, and a writable view of its matrix, which the step fills."""

    def build_table(values: Floats) -> tuple[Table, Floats]:
        values[:, : len(x.columns)] = x.values
        return derive_table(x, x.columns + added_names, values, x.categories + (None,) * len(added_names)), values

    return _allocate_matrix(len(x), x.columns + added_names).map(build_table)


def _allocate_matrix(row_count: int, names: Sequence[str]) -> Result[Floats, str]:
    if len(set(names)) < len(names):
        duplicates = [name for name, count in Counter(names).items() if count > 1]
        return Failure(
            f"The step would create two columns named {format_values(duplicates)}; expected unique names. "
            "Rename or drop one of the input columns that they come from."
        )
    shape = row_count, len(names)
    return _input.validate_table_size(*shape).map(lambda _: np.zeros(shape, order="F"))


def report_overflow(x: Table, indices: Ints, operation: str) -> Failure[str]:
    """Return the failure for an `operation` that overflowed, naming the largest magnitude in these columns."""
    magnitudes = np.nan_to_num(np.abs(x.values[:, indices]))
    row, offset = np.unravel_index(magnitudes.argmax(), magnitudes.shape)
    return Failure(
        f"Column {format_value(x.columns[indices[offset]])}, row {row}: {x.values[row, indices[offset]]:g} is too "
        f"large to {operation} in float64; rescale the column or remove the row."
    )
