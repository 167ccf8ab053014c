"""Every value type that a frame may hold, through every way of taking its rows."""

import datetime as dt
import enum
import uuid
from decimal import Decimal
from zoneinfo import ZoneInfo

import dateutil.tz
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from foldml import _input, expect, table
from tests.support import assert_fails


class Color(enum.Enum):
    RED = "r"
    BLUE = "b"


PARIS = ZoneInfo("Europe/Paris")
DATETIMES = st.datetimes(dt.datetime(1800, 1, 1), dt.datetime(2090, 1, 1))
ARROW_VALUES = {
    "bool": st.booleans(),
    "int": st.integers(-(2**53), 2**53),
    "float": st.floats(-1e9, 1e9),
    "str": st.text("ab 1"),
    "decimal": st.decimals(-999, 999, places=2),
    "date": st.dates(),
    "datetime": DATETIMES,
    "aware": DATETIMES.map(lambda value: value.replace(tzinfo=dt.UTC).astimezone(PARIS)),
    "time": st.times(),
    "timedelta": st.timedeltas(dt.timedelta(-9_999), dt.timedelta(9_999)),
}
PANDAS_VALUES = ARROW_VALUES | {
    "uuid": st.uuids(),
    "enum": st.sampled_from(Color),
    "interval": st.integers(0, 9).map(lambda start: pd.Interval(start, start + 1)),
    **{
        f"period {frequency}": DATETIMES.map(lambda value, frequency=frequency: pd.Period(value, frequency))
        for frequency in ("Y", "Q", "Q-MAR", "M", "W", "D", "h", "min", "s", "ms")
    },
}
CATEGORICAL_VALUES = PANDAS_VALUES | {
    "tuple": st.tuples(st.integers(0, 3), st.text("ab")),
    "bytes": st.binary(max_size=3),
    "long integer": st.integers(2**60, 2**60 + 9),
    "mixed": st.integers(0, 9) | st.text("ab"),
}
QUICK = settings(max_examples=10, derandomize=True, deadline=None)


def draw_cells(data, values):
    return [data.draw(values), *data.draw(st.lists(values | st.none(), max_size=5))]


def assert_rows_encode_as_frame(frame, *row_lists):
    x = expect(table.of(frame))
    for rows in row_lists:
        np.testing.assert_array_equal(expect(_input.encode_features(rows, x.columns, x.categories)), x.values)
        for row, expected in zip(rows, x.values, strict=True):
            np.testing.assert_array_equal(expect(_input.encode_features([row], x.columns, x.categories))[0], expected)


def list_pandas_rows(frame):
    return frame.to_dict("records"), [frame.iloc[row] for row in range(len(frame))], list(frame.itertuples())


@pytest.mark.parametrize("name", PANDAS_VALUES)
@QUICK
@given(data=st.data(), is_nullable=st.booleans())
def test_pandas_rows_give_the_cells_of_their_frame(name, data, is_nullable):
    frame = pd.DataFrame({"a": draw_cells(data, PANDAS_VALUES[name]), "b": "text"})
    frame = frame.convert_dtypes() if is_nullable else frame
    assert_rows_encode_as_frame(frame, *list_pandas_rows(frame))


@pytest.mark.parametrize("name", CATEGORICAL_VALUES)
@QUICK
@given(data=st.data())
def test_rows_of_a_categorical_give_its_categories(name, data):
    cells = pd.Series(draw_cells(data, CATEGORICAL_VALUES[name]), dtype=object)
    # With a missing value, pandas itself rounds long integers to float when it takes a row.
    frame = pd.DataFrame({"a": (cells.dropna() if name == "long integer" else cells).astype("category"), "b": "text"})
    assert_rows_encode_as_frame(frame, *list_pandas_rows(frame))


@pytest.mark.parametrize("name", ARROW_VALUES)
@QUICK
@given(data=st.data())
def test_polars_and_arrow_rows_give_the_cells_of_their_frame(name, data):
    cells = draw_cells(data, ARROW_VALUES[name])
    arrow = pa.table({"a": cells})
    polars, dictionary = pl.from_arrow(arrow), pa.table({"a": arrow["a"].dictionary_encode()})
    assert expect(table.of(arrow)) == expect(table.of(polars)) == expect(table.of({"a": cells}))
    assert expect(table.of(arrow.to_pandas(types_mapper=pd.ArrowDtype))) == expect(table.of(arrow))
    assert_rows_encode_as_frame(arrow, arrow.to_pylist())
    assert_rows_encode_as_frame(dictionary, dictionary.to_pylist())
    assert_rows_encode_as_frame(polars, [polars.row(row, named=True) for row in range(len(polars))])


@pytest.mark.parametrize("categories", [None, ("red",)])
@pytest.mark.parametrize("cell", [b"red", ("red",)])
def test_unsupported_cell_that_is_not_a_training_category_fails(cell, categories):
    assert_fails(_input.encode_features([{"a": cell}], ("a",), (categories,)), "x['a'], row 0: unsupported type")
    assert_fails(table.select([{"a": cell}], ["a"]), "x['a'], row 0: unsupported type")


@pytest.mark.parametrize(
    ("cell", "expected"),
    [
        (Decimal("1.5"), 1.5),
        (uuid.UUID(int=1), "00000000-0000-0000-0000-000000000001"),
        (pd.Interval(0, 10), "(0, 10]"),
        (dt.timedelta(minutes=-1.5), -90),
        (pd.Timedelta(1, "ns"), 1e-9),
        (np.timedelta64(2, "W"), 14 * 86_400),
        (np.timedelta64("NaT", "s"), None),
        (pd.Period("2024", "Y"), "2024-01-01"),
        (pd.Period("2025Q1", "Q-MAR"), "2024-04-01"),
        (np.datetime64("2024-03"), "2024-03-01"),
        (np.datetime64("2024-03-01T05", "h"), "2024-03-01T05:00:00"),
        (np.datetime64(-1, "ns"), "1969-12-31T23:59:59.999999999"),
        (np.datetime64(1_500, "ps"), "1970-01-01T00:00:00.000000001"),
    ],
)
def test_cell_conversion(cell, expected):
    for cells in ([cell], np.array([cell])):
        assert expect(table.of({"a": cells})).to_dict() == {"a": [expected]}


def test_duration_in_months_fails():
    assert_fails(table.of({"a": np.array([1], "m8[M]")}), "x['a'], row 0", "no fixed length")


@pytest.mark.parametrize(
    ("zone", "expected"),
    [
        (PARIS, "Europe/Paris"),
        (dateutil.tz.gettz("Europe/Paris"), "Europe/Paris"),
        (dt.UTC, "UTC"),
        (dt.timezone(dt.timedelta(hours=-5.5)), "-05:30"),
    ],
)
def test_every_source_records_its_time_zone(zone, expected):
    cells = [dt.datetime(2024, 1, 1, tzinfo=zone), None, dt.datetime(2024, 7, 1, tzinfo=zone)]
    frame = pd.DataFrame({"at": cells})
    arrow = pa.table({"at": pa.array(cells, pa.timestamp("us", expected))})
    sources = [{"at": cells}, frame, frame.astype(object), frame.astype("category"), frame.to_dict("records"), arrow]
    for source in sources + ([] if expected[0] == "-" else [pl.from_arrow(arrow)]):
        x = expect(table.of(source))
        assert x.time_zones == (("at", expected),)
        assert list(x["at"]) == [cell and cell.isoformat() for cell in cells]


@pytest.mark.parametrize("other", [dt.datetime(2024, 1, 1, tzinfo=dt.UTC), "2024-01-01T00:00Z"])
def test_cells_in_several_time_zones_record_none(other):
    assert expect(table.of({"at": [dt.datetime(2023, 1, 1, tzinfo=PARIS), other]})).time_zones == ()


@pytest.mark.parametrize("row_count", [2, 2_000])
@pytest.mark.parametrize("days", [3_000_000, -800_000])
def test_years_outside_the_calendar_fail_with_their_row(days, row_count):
    dates = np.array([0] * (row_count - 1) + [days], "M8[D]")
    times = dates.astype("M8[ms]")
    zoned = pa.array(times, pa.timestamp("ms", "Asia/Tokyo"))
    arrow = [pa.array(dates), pa.array(times), zoned]
    for series in (dates, list(times), pd.Series(times), *arrow, *map(pl.Series, arrow)):
        assert_fails(table.of({"at": series}), f"x['at'], row {row_count - 1}", "outside the years 1 to 9999")
