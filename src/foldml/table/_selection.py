"""Selection of columns by name."""

from collections.abc import Callable

import numpy as np
from returns.result import Result, Success

from foldml import _input
from foldml._base.messages import Argument, build_message
from foldml._base.results import catch_resource_errors
from foldml._base.text import format_number, format_value
from foldml._input import Column, ColumnReference, Features, Labels, Table


@catch_resource_errors
def select(x: Features, names: Labels[str]) -> Result[Table, str]:
    """Return the columns in `names`, in that order.

    >>> select({"a": [1], "b": [2], "c": [3]}, ["c", "a"]).unwrap().columns
    ('c', 'a')
    """
    return Result.do(
        table.pick(indices)
        for selected_names in _input.parse_column_names(names)
        for table in _input.borrow_table_with_spellings(x, _input.SelectedNames(selected_names))
        for indices in _input.find_column_indices(table, selected_names)
    )


@catch_resource_errors
def drop(x: Features, names: Labels[str]) -> Result[Table, str]:
    """Return every column except those in `names`.

    >>> drop({"a": [1], "b": [2]}, ["a"]).unwrap().columns
    ('b',)
    """
    return Result.do(
        table.pick(sorted(set(range(len(table.columns))).difference(indices)))
        for dropped_names in _input.parse_column_names(names)
        for table in _input.borrow_table_with_spellings(x)
        # A group column that is hidden from a classifier is already absent.
        for indices in _input.find_column_indices(
            table, [name for name in dropped_names if name in table or name not in _input.get_hidden_names(table)]
        )
    )


@catch_resource_errors
def labels(data: Features, name: str) -> Result[tuple[Table, Column[str]], str]:
    """Split `data` into the features and the class column `name`, whose labels are text.

    A number becomes the text that it was written as: `0`, not `0.0`. Booleans from any source become `true` and
    `false`.

    >>> labels({"size": [1.5, 2.5], "sold": [0, 1]}, "sold").unwrap()[1]
    Column(['0', '1'])
    """
    return _split_off_column(data, name, _parse_class_column)


@catch_resource_errors
def targets(data: Features, name: str) -> Result[tuple[Table, Column[float]], str]:
    """Split `data` into the features and the numeric target column `name`.

    >>> targets({"size": [1.5, 2.5], "price": [10, 20]}, "price").unwrap()[1]
    Column([10.0, 20.0])
    """
    return _split_off_column(data, name, _parse_target_column)


def _split_off_column[T](
    data: Features, name: str, parse_column: Callable[[Table, str], Result[Column[T], str]]
) -> Result[tuple[Table, Column[T]], str]:
    return Result.do(
        (features, _input.copy_pandas_index(table, column))
        for table in _input.borrow_table_with_spellings(data)
        for _ in _input.find_column_indices(table, [name])
        for column in parse_column(table, name)
        for features in drop(table, [name])
    )


def _parse_target_column(data: Table, name: str) -> Result[Column[float], str]:
    return _input.parse_finite_numbers(ColumnReference(name, "data"), data[name]).map(_input.wrap_column)


def _parse_class_column(data: Table, name: str) -> Result[Column[str], str]:
    index, reference = data.positions[name], ColumnReference(name, "data")
    values = data.values[:, index]
    if (is_missing := np.isnan(values)).any():
        return _input.report_missing_value(reference, int(is_missing.argmax()))
    if (categories := data.categories[index]) is not None:
        return Success(_input.wrap_column(values.astype(np.int32), categories))
    pairs = spellings.list_class_labels() if (spellings := dict(data.spellings).get(name)) else []
    labels_by_number = dict(pairs)
    if conflicts := [(text, labels_by_number[number]) for number, text in pairs if labels_by_number[number] != text]:
        first_text, second_text = map(format_value, conflicts[0])
        return _input.report_invalid_input(
            reference,
            build_message(
                t"writes one number as both {first_text} and {second_text}; use one form for each class, "
                t"or read the file with {Argument('text', [name])} to treat them as different classes."
            ),
        )
    numbers, codes = np.unique(values, return_inverse=True)
    levels = tuple(labels_by_number.get(number) or format_number(number) for number in numbers.tolist())
    return Success(_input.wrap_column(codes.astype(np.int32), levels))
