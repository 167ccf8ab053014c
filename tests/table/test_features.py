"""Every container type of `Features` yields the same table and the same failures."""

import datetime
import enum
from collections import OrderedDict, defaultdict
from decimal import Decimal
from fractions import Fraction
from types import MappingProxyType

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from foldml import _input, expect, limits, table
from tests.support import assert_fails


def to_rows(columns):
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def to_reordered_rows(columns):
    first_row, *other_rows = to_rows(columns)
    return [first_row, *(OrderedDict(reversed(row.items())) for row in other_rows)]


def to_pandas_nullable(columns):
    return pd.DataFrame({name: pd.array(cells) for name, cells in columns.items()})


def to_pandas_categoricals(columns):
    frame = to_pandas_nullable(columns)
    return frame.astype(dict.fromkeys(frame.select_dtypes("string"), "category"))


def to_polars_categoricals(columns):
    frame = pl.DataFrame(columns)
    return pl.DataFrame(
        {series.name: series.cast(pl.Categorical) if series.dtype == pl.String else series for series in frame}
    )


def to_arrow_dictionaries(columns):
    arrays = {name: pa.array(cells) for name, cells in columns.items()}
    return pa.table(
        {name: array.dictionary_encode() if array.type == pa.string() else array for name, array in arrays.items()}
    )


CONTAINERS = {
    "columns": dict,
    "read-only mapping of tuples": lambda columns: MappingProxyType(
        {name: tuple(cells) for name, cells in columns.items()}
    ),
    "object arrays": lambda columns: {name: np.array(cells, object) for name, cells in columns.items()},
    "series": lambda columns: {name: pl.Series(cells) for name, cells in columns.items()},
    "rows": to_rows,
    "rows in another order": to_reordered_rows,
    "pandas objects": lambda columns: pd.DataFrame(columns, dtype=object),
    "pandas nullable": to_pandas_nullable,
    "pandas Arrow": lambda columns: pa.table(columns).to_pandas(types_mapper=pd.ArrowDtype),
    "pandas categorical": to_pandas_categoricals,
    "pandas with an index": lambda columns: to_pandas_nullable(columns).set_axis(
        [5] * len(next(iter(columns.values())))
    ),
    "Polars": pl.DataFrame,
    "Polars categorical": to_polars_categoricals,
    "Polars in chunks": lambda columns: pl.DataFrame(columns).head(1).vstack(pl.DataFrame(columns).slice(1)),
    "Arrow": pa.table,
    "Arrow batch": pa.record_batch,
    "Arrow dictionaries": to_arrow_dictionaries,
    "Arrow dictionaries in chunks": lambda columns: pa.concat_tables(
        [to_arrow_dictionaries(columns)[:1], to_arrow_dictionaries(columns)[1:]]
    ),
}
for_each_container = pytest.mark.parametrize("convert", CONTAINERS.values(), ids=list(CONTAINERS))

TABLES = {
    "floats": {"b": [1.5, -2.0, 0.1], "a": [3.25, 4.0, 1e300]},
    "mixed numbers": {"n": [1, -2, 2**53], "f": [0.5, 1.5, 2.5], "flag": [True, False, True]},
    "missing values": {"n": [1, None, 3], "f": [None, 1.5, 2.5], "flag": [True, None, False], "none": [None] * 3},
    "text": {"種類": ["b", None, "a"], "": ["", "NA", ""], "*": [1, 2, 3], "^a$": ["é", "z", "A"]},
    "one cell": {"a": [1]},
}


@for_each_container
@pytest.mark.parametrize("columns", TABLES.values(), ids=list(TABLES))
def test_every_container_yields_the_same_table(convert, columns):
    x = expect(table.of(convert(columns)))
    assert (x.columns, x.to_dict()) == (tuple(columns), columns)
    assert x == expect(table.of(columns)) and table.of(x).unwrap() is x
    assert x.values.dtype == np.float64 and x.values.flags.forc and not x.values.flags.writeable
    assert all(texts is None or list(texts) == sorted(set(texts)) for texts in x.categories)


@for_each_container
@pytest.mark.parametrize(
    ("cells", "problem"),
    [([1.5, float("-inf")], "infinite value"), ([1, 2**53 + 1], "float64 cannot represent 9007199254740993 exactly")],
)
def test_every_container_yields_the_same_failure(convert, cells, problem):
    assert_fails(table.of(convert({"valid": [0.5, 1.5], "invalid": cells})), f"x['invalid'], row 1: {problem}")


@for_each_container
def test_large_integer_in_a_column_with_missing_values_is_not_rounded(convert):
    assert_fails(table.of(convert({"a": [None, 2**53 + 1]})), "x['a'], row 1: float64 cannot represent")
    assert expect(table.of(convert({"a": [None, 2**60]})))["a"] == [None, 2**60]


@for_each_container
def test_columns_are_matched_by_name_and_unused_columns_are_not_validated(convert):
    x = convert({"unused": [float("inf"), 0.5], "b": [1.5, 2.5], "a": [3.5, 4.5]})
    assert expect(_input.align_columns(x, ("a", "b"))).to_dict() == {"a": [3.5, 4.5], "b": [1.5, 2.5]}
    assert_fails(_input.align_columns(x, ("a", "c")), "Column 'c' is missing")


@for_each_container
def test_dates_are_iso_text(convert):
    days = [datetime.date(2024, 1, 5), None]
    assert expect(table.of(convert({"day": days})))["day"] == ["2024-01-05", None]


@pytest.mark.parametrize("convert", [pd.DataFrame, pl.DataFrame, pa.table, dict])
def test_times_are_iso_text(convert):
    times = np.array(["2024-01-05T06:07:08", "NaT"], "M8[ns]")
    assert expect(table.of(convert({"time": times})))["time"] == ["2024-01-05T06:07:08", None]


@pytest.mark.parametrize("convert", [pd.DataFrame, pl.DataFrame, pa.table, dict])
def test_nan_is_a_missing_value_and_an_empty_table_is_valid(convert):
    assert expect(table.of(convert({"a": np.array([np.nan, 1.0])})))["a"] == [None, 1]
    assert expect(table.of(convert({"a": np.array([]), "b": np.array([], "U1")}))).shape == (0, 2)
    assert expect(table.of(convert({}))).shape == (0, 0)


MATRIX = np.array([[1, 0, 1], [0, 1, 1]])
ARRAYS = {
    **{dtype: MATRIX.astype(dtype) for dtype in ("f2", "f4", "f8", ">f8", "g", "i1", "u8", "i8", "?", "O")},
    "column-major": np.asfortranarray(MATRIX, float),
    "strided": np.repeat(MATRIX.astype(float), 2, axis=1)[:, ::2],
    "reversed": MATRIX[::-1].astype(float)[::-1],
    "unaligned": np.frombuffer(b"\0" + MATRIX.astype(float).tobytes(), offset=1).reshape(2, 3),
    "masked": np.ma.masked_array(MATRIX),
    "lists": MATRIX.tolist(),
    "tuples": tuple(map(tuple, MATRIX)),
    "list of arrays": list(MATRIX),
    "list of series": [pd.Series(row) for row in MATRIX],
}


@pytest.mark.parametrize("array", ARRAYS.values(), ids=list(ARRAYS))
def test_an_array_has_default_names(array):
    x = expect(table.of(array))
    assert x.to_dict() == {"x0": [1, 0], "x1": [0, 1], "x2": [1, 1]}
    assert x.unnamed and x.values.flags.forc and x.values.flags.aligned
    assert_fails(_input.align_columns(array, ("x0", "x1")), "x has 3 columns but the model was fitted on 2")


class Color(enum.Enum):
    RED = 1


@pytest.mark.parametrize(
    ("x", "expected"),
    [
        (np.ma.masked_invalid([[1.0], [np.inf]]), {"x0": [1, None]}),
        (np.ma.masked_equal(np.array([["a"], ["?"]]), "?"), {"x0": ["a", None]}),
        (np.array([["a"]], np.dtypes.StringDType()), {"x0": ["a"]}),
        (np.array([(1, "a")], [("n", "i4"), ("k", "U1")]), {"n": [1], "k": ["a"]}),
        ([[1, "a"], [None, float("nan")]], {"x0": [1, None], "x1": ["a", None]}),
        ({"a": [Decimal("1.5"), Fraction(1, 2), np.int8(1), pd.NA, range(3)[2]]}, {"a": [1.5, 0.5, 1, None, 2]}),
        ({"a": [Color.RED, np.str_("b")], "b": range(2)}, {"a": ["RED", "b"], "b": [0, 1]}),
        (pd.DataFrame([[1, 2]]), {"0": [1], "1": [2]}),
        (pd.DataFrame({"a": pd.arrays.SparseArray([0.0, 1.5])}), {"a": [0, 1.5]}),
        (pd.DataFrame({"a": pd.Categorical(["b"], ["z", "b"])}), {"a": ["b"]}),
        (pl.DataFrame({"a": pl.Series(["b", "z"], dtype=pl.Enum(["z", "b"]))}), {"a": ["b", "z"]}),
        (pl.DataFrame({"a": [Decimal("1.5")], "b": pl.Series([2], dtype=pl.Int128)}), {"a": [1.5], "b": [2]}),
        (pl.DataFrame({"b": pl.Series([2], dtype=pl.Int128)}), {"b": [2]}),
        (pl.DataFrame({"a": np.uint64([1]), "b": [-1]}), {"a": [1], "b": [-1]}),
        (
            pl.DataFrame({"a": pl.Series([2**24 + 1], dtype=pl.Int32), "b": np.float32([1])}),
            {"a": [2**24 + 1], "b": [1]},
        ),
        (pl.DataFrame({"a": pl.Series([None, None], dtype=pl.String)}), {"a": [None, None]}),
        (pa.table({"a": pa.array(["b", None], pa.string_view())}), {"a": ["b", None]}),
    ],
)
def test_uncommon_cell_types_are_converted(x, expected):
    assert expect(table.of(x)).to_dict() == expected


@pytest.mark.parametrize(
    ("x", "expected_message"),
    [
        *(
            (x, f"x has type {type(x).__name__}; expected a Table")
            for x in (None, 3, "ab", b"ab", {1}, iter([[1]]), pl.LazyFrame(), pd.Series([1]))
        ),
        (np.zeros(3), "x has shape (3,); expected a 2-D array of rows by columns. For one column, use .reshape(-1, 1)"),
        (np.zeros((1, 1, 1)), "x has shape (1, 1, 1)"),
        ([1, 2], "x, row 0: 1 is not a list of values"),
        ([[1, 2], [3]], "x, row 1: 1 value, but row 0 has 2"),
        ([[1], {"a": 1}], "x, row 1: {'a': 1} is not a list of values"),
        ([{"a": 1}, [1]], "x, row 1: [1] has no unique column names"),
        ([{"a": 1}, {"b": 1}], "x, row 1: missing column 'a'"),
        ([{"a": 1}, {"a": 1, "b": 1}], "x, row 1: unexpected column 'b'"),
        ([{"a": 1}, defaultdict(int, b=1)], "x, row 1: missing column 'a'"),
        ([{1: 1}], "Column name 1 has type int; expected a str"),
        ({"a": [1], "b": [1, 2]}, "x['b'] has 2 rows but column 'a' has 1"),
        ({"a": 1}, "x['a'] is 1; expected a list, array or series"),
        ({"a": "text"}, "x['a'] is 'text'; expected a list, array or series"),
        ({"a": np.zeros((1, 1))}, "x['a'] has shape (1, 1); expected a 1-D array"),
        ({"a": [1, "2"]}, "x['a'] mixes text ('2' in row 1) and numbers (1 in row 0)"),
        ([{"a": 1}, {"a": "2"}], "x['a'] mixes text ('2' in row 1) and numbers (1 in row 0)"),
        (pd.DataFrame({"a": ["x"] * 200 + [1]}), "x['a'] mixes text ('x' in row 0) and numbers (1 in row 200)"),
        ({"a": [10**400]}, "x['a'], row 0: float64 cannot represent an integer of 1,329 bits exactly"),
        ({"a": [[1]]}, "x['a'], row 0: unsupported type list; expected a number, str or None."),
        (np.array([[1j]]), "x['x0'], row 0: unsupported type complex"),
        (np.array([[b"a"]]), "x['x0'], row 0: unsupported type bytes"),
        (np.array([[2**64 - 1]], "u8"), f"x['x0'], row 0: float64 cannot represent {2**64 - 1} exactly"),
        (pd.DataFrame({"a": [1j]}), "x['a'], row 0: unsupported type complex"),
        (pl.DataFrame({"a": [{"b": 1}]}), "x['a'], row 0: unsupported type dict"),
        (pd.DataFrame([[1, 2]], columns=["a", "a"]), "duplicate: 'a'"),
        (pd.DataFrame([[1, 2]], columns=[1, "1"]), "duplicate: '1'"),
        (pa.table([[1], [2]], names=["a", "a"]), "duplicate: 'a'"),
        (np.broadcast_to(0.0, (limits.ROWS + 1, 1)), f"{limits.ROWS + 1:,} rows and 1 column exceeds the limit"),
        ({"a": range(limits.ROWS + 1)}, f"x['a'] exceeds the limit of {limits.ROWS:,} rows"),
        ({"a": range(10**30)}, f"x['a'] exceeds the limit of {limits.ROWS:,} rows"),
    ],
)
def test_invalid_features_fail_with_the_cause(x, expected_message):
    assert_fails(table.of(x), expected_message)


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("column_count", [1, 2])
@pytest.mark.parametrize(
    "wrap",
    [
        lambda array: array,
        list,
        lambda array: {f"x{index}": column for index, column in enumerate(array.T)},
        lambda array: pd.DataFrame(array, copy=False).add_prefix("x"),
        lambda array: pl.DataFrame({f"x{index}": column for index, column in enumerate(array.T)}),
        lambda array: pa.table({f"x{index}": column for index, column in enumerate(array.T)}),
    ],
)
def test_mutating_the_source_array_changes_no_table(wrap, column_count, order):
    array = np.ones((3, column_count), order=order)
    x = wrap(array)
    tables = [expect(table.of(x)), expect(table.select(x, ["x0"])), expect(table.drop(x, []))]
    features, targets = expect(table.targets(x, "x0"))
    array[:] = 2
    assert all((result.values == 1).all() for result in (*tables, features)) and targets == [1, 1, 1]


@pytest.mark.parametrize("dtype", ["f8", ">f8", "f4", "g", "i8", "u1", "?", "O"])
def test_a_table_shares_no_memory_with_an_array_of_any_dtype(dtype):
    array = np.ones((3, 2), dtype)
    assert not np.shares_memory(expect(table.of(array)).values, array)


def test_polars_frame_that_views_an_array_is_copied():
    array = np.asfortranarray(np.arange(6.0).reshape(3, 2))
    frame = pl.DataFrame({"a": array[:, 0], "b": array[:, 1]})
    x = expect(table.of(frame))
    array[:] = -1
    assert frame["a"][0] == -1
    assert x.to_dict() == {"a": [0, 2, 4], "b": [1, 3, 5]}


def test_rows_after_the_first_block_are_validated():
    first_rows = [{"a": 1.0, "b": 2.0}] * 5_000
    rows = [*first_rows, {"a": 3.0, "b": None}]
    assert expect(table.of(rows)).rows() == rows
    assert_fails(table.of([*first_rows, {"a": 3.0, "b": "text"}]), "x['b'] mixes text ('text' in row 5000)")
    assert_fails(table.of([*first_rows, {"a": 3.0, "b": 2**53 + 1}]), "x['b'], row 5000: float64 cannot represent")


def test_unused_polars_categories_are_removed():
    other_series = pl.Series(["unused"], dtype=pl.Categorical)
    cells = ["b", None, "a"]
    schema = {"shared": other_series.dtype, "enum": pl.Enum(["c", "b", "a"]), "^plain$": pl.String}
    x = expect(table.of(pl.DataFrame(dict.fromkeys(schema, cells), schema)))
    assert x.to_dict() == dict.fromkeys(schema, cells)
    assert x.categories == (("a", "b"),) * 3


@pytest.mark.parametrize(
    ("cells", "texts"),
    [
        ([10, 2, None], ["10", "2", None]),
        ([2**60 + 1], [str(2**60 + 1)]),
        ([1.5, 2.0], ["1.5", "2"]),
        ([True], ["true"]),
    ],
)
def test_categorical_of_any_value_type_becomes_text(cells, texts):
    series = pd.Series(cells, dtype="category")
    for x in pd.DataFrame({"a": series}), {"a": series}, pa.table({"a": pa.array(cells).dictionary_encode()}):
        assert expect(table.of(x))["a"] == texts


@pytest.mark.parametrize("number_type", [Decimal, Fraction])
def test_integer_valued_decimal_or_fraction_is_not_rounded(number_type):
    assert_fails(table.of({"a": [number_type(2**53 + 1)]}), "float64 cannot represent 9007199254740993 exactly")
    assert expect(table.of({"a": [number_type(2**53), number_type("0.1")]}))["a"] == [2**53, 0.1]


def test_to_polars_keeps_every_column_name():
    x = expect(table.of({"": [1], "^a$": [2], "*": ["b"], "a": [3]}))
    assert expect(table.of(x.to_polars())) == x
