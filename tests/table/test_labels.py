"""Every container type of `Labels` keeps the labels' Python type and yields the same failures."""

import enum
from functools import partial

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from foldml import _input, expect, limits, table
from tests.support import assert_fails

CONTAINERS = {
    "list": list,
    "tuple": tuple,
    "array": lambda t: np.array(t, object if None in t else None),
    "strided array": lambda t: np.repeat(np.array(t, object if None in t else None), 2)[::2],
    "NumPy scalars": lambda t: [cell if cell is None else np.array(cell)[()] for cell in t],
    "masked": lambda t: np.ma.masked_array(
        [t[0] if cell is None else cell for cell in t], [cell is None for cell in t]
    ),
    "pandas": pd.Series,
    "pandas objects": lambda t: pd.Series(t, dtype=object),
    "pandas nullable": lambda t: pd.Series(pd.array(t)),
    "pandas array": pd.array,
    "pandas index": pd.Index,
    "pandas categorical": lambda t: pd.Series(t, dtype="category"),
    "pandas Arrow": lambda t: pa.array(t).to_pandas(types_mapper=pd.ArrowDtype),
    "Polars": pl.Series,
    "Arrow": pa.array,
    "Arrow chunks": lambda t: pa.chunked_array([t[:1], t[1:]], pa.array(t).type),
    "Arrow dictionary": lambda t: pa.array(t).dictionary_encode(),
}
for_each_container = pytest.mark.parametrize("convert", CONTAINERS.values(), ids=list(CONTAINERS))
for_each_label_type = pytest.mark.parametrize(
    "t", [["b", "a", "b"], [2**60 + 1, -1, 2**60 + 1], [True, False, True], [2.0, 1.0, 2.0]]
)


@for_each_container
@for_each_label_type
def test_labels_keep_their_type_and_classes_are_sorted(convert, t):
    column, (codes, classes, _) = expect(table.column(convert(t))), expect(_input.encode_labels(convert(t)))
    assert column == t and {type(label) for label in (*column, column[0], *classes)} == {type(t[0])}
    assert (codes.tolist(), classes) == ([1, 0, 1], (t[1], t[0]))
    assert codes.dtype == np.int32 and not codes.flags.writeable


@for_each_container
@for_each_label_type
def test_missing_label_fails(convert, t):
    assert_fails(table.column(convert([*t, None])), "t, row 3: missing value")


@for_each_container
def test_targets_and_weights_are_validated_as_float64(convert):
    targets = expect(_input.parse_targets(convert([3, 1, 2]), convert([0.5, 0.0, 2.0])))
    assert (targets.array.tolist(), targets.weights.tolist()) == ([3, 1, 2], [0.5, 0, 2])
    assert targets.array.dtype == np.float64 and targets.array.flags.c_contiguous
    assert_fails(_input.parse_targets(convert([1.5, None])), "t, row 1: missing value")
    assert_fails(_input.parse_targets(convert([1.5, float("inf")])), "t, row 1: infinite value")
    assert_fails(table.column(convert([1.5, float("inf")])), "t, row 1: infinite value")
    assert_fails(_input.parse_targets(convert(["a"])), "t contains text, such as 'a'")
    assert_fails(table.weighted([1, 2], convert([1, -1])), "weights, row 1: negative weight -1")
    assert_fails(table.weighted([1, 2], convert([1, 1, 1])), "weights has 3 values but t has 2 labels")


class Answer(enum.Enum):
    YES = 1
    NO = 0


class Level(enum.IntEnum):
    LOW = 1
    HIGH = 2


@pytest.mark.parametrize("convert", [list, lambda t: np.array(t, object), lambda t: pd.Series(t, dtype=object)])
def test_enum_labels_keep_their_members(convert):
    assert expect(_input.encode_labels(convert([Answer.YES, Answer.NO]))).classes == (Answer.YES, Answer.NO)
    low, high = expect(_input.encode_labels(convert([Level.HIGH, Level.LOW]))).classes
    assert low is Level.LOW and high is Level.HIGH


@pytest.mark.parametrize("dtype", ["i1", "u1", ">i4", "u4", "i8", "u8"])
def test_minimum_and_maximum_of_each_integer_dtype_are_exact(dtype):
    minimum, maximum = np.iinfo(dtype).min, np.iinfo(dtype).max
    assert expect(_input.encode_labels(np.array([maximum, minimum], dtype))).classes == (minimum, maximum)


def test_unused_levels_are_not_classes():
    assert expect(_input.encode_labels(expect(table.column(["a", "b", "c"]))[1:])).classes == ("b", "c")
    assert expect(_input.encode_labels(pd.Categorical(["b"], ["z", "b"]))).classes == ("b",)
    without_missing = expect(table.of({"a": ["x", None]}))["a"][:1]
    assert expect(_input.encode_labels(without_missing)).classes == ("x",)
    assert expect(table.column(without_missing)).to_polars().to_list() == ["x"]


@pytest.mark.parametrize(
    ("t", "expected_message"),
    [
        *(
            (t, "expected a list, array or series")
            for t in ("ab", b"ab", None, 1, {1}, {0: 1}, iter([1]), pd.DataFrame({"a": [1]}))
        ),
        (np.zeros((2, 1)), "t has shape (2, 1); expected a 1-D array, so flatten it with .ravel()"),
        ([[1], [2]], "t contains an unhashable value"),
        (pl.Series([[1], [2]]), "t contains an unhashable value"),
        ([1, float("nan")], "t, row 1: missing value"),
        (["a", pd.NA], "t, row 1: missing value"),
        ([0.5, 1.0], "t contains the continuous value 0.5; expected class labels. Use a regression model"),
        (range(limits.CLASSES + 1), f"t has {limits.CLASSES + 1:,} classes, which exceeds the limit"),
    ],
)
def test_invalid_labels_fail_with_the_cause(t, expected_message):
    assert_fails(_input.encode_labels(t), expected_message)


def test_failure_uses_the_name_that_the_caller_passes():
    assert_fails(_input.encode_labels(["a", None], name="predicted"), "predicted, row 1: missing value")
    assert_fails(_input.encode_labels([0.5], name="predicted"), "predicted contains the continuous value")
    assert_fails(_input.parse_targets(["a"], name="actual"), "actual contains text")
    assert_fails(_input.require_same_length([1], [1, 2], "actual"), "x has 1 row but actual has 2 labels")


@pytest.mark.parametrize("parse_data", [_input.parse_classification_data, _input.parse_regression_data])
def test_invalid_training_data_fails(parse_data):
    assert_fails(parse_data([[1]], [1, 2]), "x has 1 row but t has 2 labels")
    assert_fails(parse_data([], []), "The training data is empty")
    assert_fails(parse_data(np.zeros((1, 0)), [1]), "The training data has no columns")
    assert_fails(parse_data([[1]], [1], [0]), "Every weight is zero")
    assert_fails(parse_data([[1]], expect(table.weighted([1], [1])), [1]), "t already has weights")


@pytest.mark.parametrize("wrap", [lambda array: array, lambda array: pd.Series(array, copy=False), pl.Series, pa.array])
@pytest.mark.parametrize("dtype", [int, float])
def test_mutating_the_source_array_changes_no_column(wrap, dtype):
    array = np.ones(2, dtype)
    column, targets = expect(table.weighted(wrap(array), wrap(array))), expect(_input.parse_targets(wrap(array)))
    array[:] = 2
    assert (list(column), list(targets)) == ([1, 1], [1, 1])
    assert column.weights.tolist() == [1, 1]


@pytest.mark.parametrize("unique_count", [1, 3, 1_024, 1_025, 5_000])
@pytest.mark.parametrize("dtype", ["<U7", ">U7", "<U30"])
def test_long_fixed_width_string_array_equals_its_list(unique_count, dtype):
    strings = [f"é{row * 7 % unique_count}" if row % 11 else "" for row in range(12_000)]
    array = np.array(strings, dtype)[::-2]
    assert expect(table.column(array)) == strings[::-2]
    assert expect(table.of({"word": array})) == expect(table.of({"word": strings[::-2]}))


@pytest.mark.parametrize(
    "values", [[0, 1], [5, 3, 9], [-2, 0, 70_000], [-(2**62), 2**62], [2**60 + 256, 2**60], [7], [-0.0, 0.0, 1.0]]
)
@pytest.mark.parametrize(
    "convert", [list, np.array, partial(np.array, dtype=float), partial(pd.Series, dtype="category")]
)
def test_numeric_classes_equal_numpy_unique(values, convert):
    labels = convert(values * 600)
    encoded = expect(_input.encode_labels(labels))
    classes, codes = np.unique(np.asarray(labels), return_inverse=True)
    assert encoded.classes == tuple(classes.tolist())
    assert encoded.codes.tolist() == codes.tolist()


@pytest.mark.parametrize("dtype", ["str", "category", "Int64"])
def test_missing_value_in_a_long_series_is_reported_by_row(dtype):
    assert_fails(table.column(pd.Series([1, 2] * 600 + [None], dtype=dtype)), "t, row 1200: missing value")
