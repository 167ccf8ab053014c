from datetime import date, datetime, time, timedelta
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

from foldml import expect, files, limits, table
from tests.support import assert_fails


def concatenate_chunks(chunks):
    pairs = [expect(chunk) for chunk in chunks]
    return [row for x, _ in pairs for row in x.rows()], [number for _, t in pairs for number in t]


FRAME = pd.DataFrame(
    {
        "*": [1.5, None, 3.0],
        "kind": pd.Categorical(["a", None, "b"]),
        "day": pd.to_datetime(["2024-01-05", None, "2024-01-06"]).date,
        "y": [1, 2, 3],
    },
    index=[7, 3, 4],
)


def test_parquet_equals_the_source_frame(tmp_path):
    FRAME.to_parquet(path := tmp_path / "a[1].parquet")
    assert files.read_parquet(path) == table.of(FRAME)
    assert files.read_parquet(path, columns=["y", "*"]) == table.of(FRAME[["y", "*"]])
    assert concatenate_chunks(files.read_parquet_chunks(path, "y", rows=2)) == (
        expect(table.drop(FRAME, ["y"])).rows(),
        [1, 2, 3],
    )


def test_invalid_parquet_input_fails(tmp_path, write_file, monkeypatch):
    pl.DataFrame({"y": [1, 2, None], "lists": [[1], [2], [3]]}).write_parquet(path := tmp_path / "a.parquet")
    assert_fails(files.read_parquet(path), "'lists'", "row 0", "unsupported type list")
    assert_fails(files.read_parquet(path, columns=["z"]), "'z' is missing")
    assert_fails(files.read_parquet(path, columns="y"), "list of str")
    assert_fails(list(files.read_parquet_chunks(path, "y", rows=2, columns=[]))[1], "starts at row 2", "missing value")
    for content in (b"", b"a,b\n1,2\n", path.read_bytes()[:-20]):
        assert_fails(files.read_parquet(write_file(content)), "not a valid Parquet file")
    monkeypatch.setattr(limits, "ROWS", 2)
    assert_fails(files.read_parquet(path), "limit of 2 rows")


def test_parquet_text_columns_have_separate_categories(tmp_path):
    cells = {"a": ["x", None, "y"] * 500, "*": ["z", "y", ""] * 500, "c": [None, None, "w"] * 500}
    frame = pl.DataFrame(cells, schema_overrides={"c": pl.Enum(["v", "w"])})
    frame.write_parquet(path := tmp_path / "a.parquet")
    data = expect(files.read_parquet(path))
    assert (data.to_dict(), data.categories) == (cells, (("x", "y"), ("", "y", "z"), ("w",)))


TIMES = pd.to_datetime(["2024-03-31 00:30:00.000", None, "2024-07-01 23:59:59.500", "1969-12-31 00:00:00.000"])
NANOSECONDS = pd.to_datetime([1, None, 1_700_000_000_123_456_789, -1], unit="ns")
DECIMALS = [Decimal("1.10"), None, Decimal("-0.07"), Decimal("12345678.91")]
DATES = [date(2024, 1, 5), None, date(1, 1, 1), date(9999, 12, 31)]
DURATIONS = [timedelta(hours=30), None, timedelta(microseconds=-1), timedelta(0)]
TIMES_OF_DAY = [time(1, 2), None, time(23, 59, 59, 5), time(0)]
PANDAS_COLUMNS = {
    **{dtype: pd.array([1, None, 0, 1], dtype) for dtype in ("Int8", "UInt64", "Float32", "boolean")},
    **{f"period {unit}": TIMES.to_period(unit) for unit in ("Y", "Q-MAR", "M", "W", "D", "h", "s")},
    **{f"unit {unit}": TIMES.as_unit(unit) for unit in ("s", "ms", "us", "ns")},
    **{
        f"zone {zone}": TIMES.tz_localize("UTC").tz_convert(zone)
        for zone in ("UTC", "Europe/Berlin", "+02:00", "+05:30", "-03:30", "-00:30")
    },
    "float16": np.array([1.5, np.nan, 0.1, 2], np.float16),
    "text": ["a", None, "", "007"],
    "null": [None] * 4,
    "nanoseconds": NANOSECONDS,
    "nanoseconds with offset": NANOSECONDS.tz_localize("UTC").tz_convert("+05:45"),
    "latest nanosecond": pd.to_datetime([pd.Timestamp.max, None, 1, 2]),
    "date": DATES,
    "time": TIMES_OF_DAY,
    "decimal": DECIMALS,
    "duration": pd.to_timedelta(DURATIONS),
    "interval": pd.arrays.IntervalArray.from_tuples([(0, 1.5), None, (2, 3), (0, 1.5)], closed="left"),
    "integer interval": pd.interval_range(0, 4),
    "text category": pd.Categorical(["b", None, "a", "b"], ["b", "unused", "a"], ordered=True),
    "integer category": pd.Categorical([10, None, 2**60 + 1, 10]),
    "float category": pd.Categorical([0.5, None, 2.0, 1e-9]),
    "boolean category": pd.Categorical([True, None, False, True]),
    "time category": pd.Categorical(TIMES),
}
ARROW_COLUMNS = {
    **{str(dtype): pa.array(DATES, dtype) for dtype in (pa.date32(), pa.date64())},
    **{str(dtype): pa.array(DECIMALS, dtype) for dtype in (pa.decimal128(20, 2), pa.decimal256(20, 2))},
    **{str(dtype): pa.array(["a", None, "", "é"], dtype) for dtype in (pa.large_string(), pa.string_view())},
    **{
        str(dtype): pa.array([1, None, 86_399, 0], dtype)
        for dtype in (pa.timestamp("s", "-09:30"), pa.timestamp("ns"), pa.time32("s"), pa.duration("ms"))
    },
    "integer dictionary": pa.array([3, None, 1, 3]).dictionary_encode(),
    "text dictionary": pa.array(["b", None, "a", "b"]).dictionary_encode(),
}
POLARS_COLUMNS = {
    **{str(dtype): pl.Series([1, None, 0, 1]).cast(dtype) for dtype in (pl.Int128, pl.UInt8, pl.Boolean, pl.Date)},
    **{str(dtype): pl.Series(["b", None, "a", "b"], dtype=dtype) for dtype in (pl.Categorical, pl.Enum(["b", "a"]))},
    "nanoseconds": pl.Series(NANOSECONDS),
    "zone": pl.Series(TIMES).dt.replace_time_zone("Asia/Kolkata"),
    "time": pl.Series(TIMES_OF_DAY),
    "decimal": pl.Series(DECIMALS),
    "duration": pl.Series(DURATIONS),
}


def assert_equals_frame(path, frame):
    actual, expected = expect(files.read_parquet(path)), expect(table.of(frame))
    assert actual.to_dict() == expected.to_dict()
    assert actual.time_zones == expected.time_zones
    if not expected.has_text:
        assert actual.spellings == expected.spellings


@pytest.fixture(params=[1, 300], ids=["short", "long"])
def row_indices(request):
    """Frames of more than 1,000 rows are converted by other code."""
    return [0, 1, 2, 3] * request.param


@pytest.mark.parametrize("name", PANDAS_COLUMNS)
def test_file_equals_the_pandas_frame(tmp_path, capfd, name, row_indices):
    frame = pd.DataFrame({"^a$": PANDAS_COLUMNS[name], "b": 1.5}).iloc[row_indices]
    frame.to_parquet(path := tmp_path / "a.parquet")
    assert_equals_frame(path, frame)
    assert capfd.readouterr().err == ""


@pytest.mark.parametrize("name", ARROW_COLUMNS)
def test_file_equals_the_arrow_table(tmp_path, name, row_indices):
    frame = pa.concat_tables([pa.table({"*": ARROW_COLUMNS[name]})] * (len(row_indices) // 4))
    pq.write_table(frame, path := tmp_path / "a.parquet")
    assert_equals_frame(path, frame)


@pytest.mark.parametrize("name", POLARS_COLUMNS)
def test_file_equals_the_polars_frame(tmp_path, name, row_indices):
    frame = pl.DataFrame({"a": POLARS_COLUMNS[name].gather(row_indices)})
    frame.write_parquet(path := tmp_path / "a.parquet")
    assert_equals_frame(path, frame)


@pytest.mark.parametrize("store_schema", [True, False])
@pytest.mark.parametrize(
    "times", [NANOSECONDS, [datetime(9999, 12, 31), None, datetime(1, 1, 1), datetime(2024, 1, 5)]]
)
def test_int96_timestamps_neither_overflow_nor_round(tmp_path, times, store_schema):
    frame = pa.table({"y": [1, 2, 3, 4], "at": pa.array(times)})
    pq.write_table(
        frame, path := tmp_path / "a.parquet", use_deprecated_int96_timestamps=True, store_schema=store_schema
    )
    assert_equals_frame(path, frame)
    assert (
        concatenate_chunks(files.read_parquet_chunks(path, "y", rows=3))[0] == expect(table.drop(frame, ["y"])).rows()
    )


def test_index_levels_are_read_only_by_name(tmp_path):
    frame = pd.DataFrame({"a": [1.5, 2.5]}, index=pd.MultiIndex.from_tuples([(7, "x"), (8, "y")], names=[None, "shop"]))
    frame.to_parquet(path := tmp_path / "a.parquet")
    assert_equals_frame(path, frame)
    assert expect(files.read_parquet(path, columns=["shop"])).to_dict() == {"shop": ["x", "y"]}


@pytest.mark.parametrize(
    ("column", "fragment"),
    [
        (pa.array([b"\xff"]), "bytes"),
        (pa.array([{"at": 1}], pa.struct([("at", pa.timestamp("us", "+05:30"))])), "unsupported type"),
        (pa.array([1], pa.timestamp("us", "Mars/Base")), "unknown time zone 'Mars/Base'"),
        (pa.array([Decimal(1)], pa.decimal256(50, 2)), "50 digits"),
        (pa.array([2**60 + 1]), "text=['bad']"),
        (pa.array([2**62], pa.timestamp("us")), "'bad'"),
    ],
    ids=lambda value: str(getattr(value, "type", "")),
)
def test_unreadable_column_fails_only_if_selected(tmp_path, capfd, column, fragment):
    pq.write_table(pa.table({"bad": column, "a": [1]}), path := tmp_path / "a.parquet")
    assert_fails(files.read_parquet(path), "'bad'", fragment)
    assert expect(files.read_parquet(path, columns=["a"])).to_dict() == {"a": [1]}
    assert capfd.readouterr().err == ""


def test_text_reads_numbers_exactly(tmp_path):
    pl.DataFrame({"id": [2**60 + 1, None], "rate": [2.0, 0.5]}).write_parquet(path := tmp_path / "a.parquet")
    data = expect(files.read_parquet(path, text=["id", "rate"]))
    assert data.to_dict() == {"id": [str(2**60 + 1), None], "rate": ["2", "0.5"]}
    assert_fails(files.read_parquet(path, text=["di"]), "'di' is missing")


def test_duplicate_names_and_corrupt_arrow_schema_fail(tmp_path):
    pq.write_table(pa.table([[1], [2]], names=["a", "a"]), path := tmp_path / "a.parquet")
    assert_fails(files.read_parquet(path), "duplicate column name")
    pq.write_table(pa.table({"a": [1]}), path)
    schema = pq.read_metadata(path).metadata[b"ARROW:schema"]
    path.write_bytes(path.read_bytes().replace(schema, b"/" * len(schema)))
    assert_fails(files.read_parquet(path), "not a valid Parquet file")


def write_parts(directory, frames):
    for name, frame in frames.items():
        (path := directory / name).parent.mkdir(parents=True, exist_ok=True)
        pl.DataFrame(frame).write_parquet(path)
    return directory


@pytest.mark.parametrize(
    "keys",
    [
        ["a b", "x/y=%", "花"],
        ["007", "1", "2"],
        ["1", "2", "10"],
        [1, 2, 10],
        [-1.5, 2.0, None],
        [False, True, True],
        ["n", "s", None],
        [date(2024, 1, day) for day in (1, 2, 3)],
        pd.to_datetime(["2024-01-01 00:00:00.0", "2024-01-01 10:30:00.0", "2024-01-01 10:30:00.5"]),
    ],
    ids=lambda keys: str(keys[0]),
)
def test_partitioned_directory_equals_the_pandas_frame(tmp_path, keys):
    frame = pd.DataFrame({"key": keys, "row": [0, 1, 2], "kind": ["z", None, "a"], "flag": [True, False, True]})
    frame.to_parquet(tmp_path / "d", partition_cols=["key"])
    actual, expected = expect(files.read_parquet(tmp_path / "d")), expect(table.of(frame))
    assert actual.take(np.argsort(actual["row"].to_numpy())) == expected
    assert actual.spellings == expected.spellings


def test_directory_is_read_in_natural_order_without_hidden_files(tmp_path):
    frames = {f"year=2024/month={month}/part-{n}": {"y": [month + n / 100]} for month in (10, 2) for n in (10, 2)}
    write_parts(tmp_path, frames | {"_temporary/part-0": {"y": [0]}, "year=2024/.part.crc": {"y": [0]}})
    (tmp_path / "_SUCCESS").touch()
    (tmp_path / "year=2024" / "loop").symlink_to(tmp_path)
    expected = {"y": [2.02, 2.1, 10.02, 10.1], "year": [2024] * 4, "month": [2, 2, 10, 10]}
    assert expect(files.read_parquet(tmp_path)).to_dict() == expected
    assert expect(files.read_parquet(tmp_path, columns=["month"])).to_dict() == {"month": expected["month"]}
    assert expect(files.read_parquet(tmp_path / "year=2024")).columns == ("y", "month")
    rows = expect(table.drop(expected, ["y"])).rows()
    assert concatenate_chunks(files.read_parquet_chunks(tmp_path, "y")) == (rows, expected["y"])


def test_key_that_is_also_stored_keeps_its_stored_type(tmp_path):
    (frame := pl.DataFrame({"key": ["1", "2"], "a": [1, 2]})).write_parquet(tmp_path, partition_by="key")
    assert_equals_frame(tmp_path, frame)


def test_compatible_schemas_are_combined(tmp_path):
    frames = {"a": {"n": [1], "k": [None]}, "b": {"k": ["z", "b"], "n": [0.5, None]}, "c": {"n": [], "k": []}}
    write_parts(tmp_path, frames | {"d": {"n": [True], "k": ["c"]}})
    data = expect(files.read_parquet(tmp_path))
    assert (data.to_dict(), data.spellings) == ({"n": [1, 0.5, None, 1], "k": [None, "z", "b", "c"]}, ())


def test_incompatible_schemas_fail_and_name_the_files(tmp_path):
    write_parts(tmp_path, {"a.pq": {"y": [1], "k": [1]}, "b.pq": {"y": [2], "k": ["x"], "new": [1]}})
    assert_fails(files.read_parquet(tmp_path), "'new' is in 'b.pq' but not in 'a.pq'", "columns=")
    assert_fails(files.read_parquet(tmp_path, columns=["k"]), "in 'b.pq'", "numeric in 'a.pq'", "text=['k']")
    assert_fails(list(files.read_parquet_chunks(tmp_path, "y", columns=["k"]))[1], "numeric in 'a.pq'")
    assert expect(files.read_parquet(tmp_path, columns=["k"], text=["k"])).to_dict() == {"k": ["1", "x"]}


def test_invalid_directory_fails(tmp_path):
    (tmp_path / "_SUCCESS").touch()
    assert_fails(files.read_parquet(tmp_path), "no data files")
    (write_parts(tmp_path, {"a.pq": {"y": [1]}}) / "b.csv").write_text("y\n2\n")
    assert_fails(files.read_parquet(tmp_path), "in 'b.csv'", "not a valid Parquet file", "move it out")
    (tmp_path / "_delta_log").mkdir()
    assert_fails(files.read_parquet(tmp_path), "deleted rows")


@pytest.mark.parametrize("limit", ["ROWS", "FILE_BYTES"])
def test_limits_apply_to_the_whole_directory_but_not_to_chunks(tmp_path, monkeypatch, limit):
    write_parts(tmp_path, {"a": {"y": [1, 2]}, "b": {"y": [3, 4]}})
    monkeypatch.setattr(limits, limit, 3 if limit == "ROWS" else (tmp_path / "a").stat().st_size + 50)
    assert len(expect(files.read_parquet(tmp_path / "a"))) == 2
    assert_fails(files.read_parquet(tmp_path), "exceeds the limit")
    assert concatenate_chunks(files.read_parquet_chunks(tmp_path, "y", rows=2))[1] == [1, 2, 3, 4]


CELL_TYPES = [st.floats(allow_infinity=False), st.integers(-(2**53), 2**53), st.booleans(), st.text()]
COLUMNS = st.one_of(st.lists(st.none() | cells, min_size=3, max_size=3) for cells in CELL_TYPES)


@given(
    st.dictionaries(
        st.text(min_size=1) | st.sampled_from(["*", "^a$", "__index_level_0__"]), COLUMNS, min_size=1, max_size=4
    )
)
def test_written_table_round_trips(tmp_path_factory, cells):
    path = expect(files.write_parquet(cells, tmp_path_factory.getbasetemp() / "round_trip.parquet"))
    assert_equals_frame(path, cells)


def test_written_file_has_plain_types_and_keeps_time_zones(tmp_path):
    frame = pd.DataFrame({"n": [1, 2, 3, 4], "x": 0.5, "flag": True, "at": TIMES.tz_localize("Asia/Tokyo")})
    path = expect(files.write_parquet(frame, tmp_path / "a.parquet"))
    assert pq.read_schema(path).types == [pa.int64(), pa.float64(), pa.bool_(), pa.large_string()]
    assert_equals_frame(path, frame)
