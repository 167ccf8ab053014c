"""Detection of date columns, and their encoding as numbers."""

import datetime as dt
import math
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from foldml import _input, expect, table
from foldml._base.results import FoldmlError
from foldml._input import DateEncoding, Order
from foldml._input._time_zones import compute_utc_offsets
from foldml._model.date_serialization import read_date_encoding, write_date_encoding
from foldml._model.reader import Field, ReadContext
from tests.support import assert_fails

QUICK = settings(max_examples=40, derandomize=True, deadline=None)
ZONES = st.sampled_from(["UTC", "+05:30", "Europe/Paris", "Australia/Lord_Howe", "Pacific/Apia"])


def detect_encoding(cells):
    return _input.detect_date_encoding(expect(table.of({"d": cells})), 0)


def encode_cells(cells, encoding=None):
    x = expect(table.of({"d": cells}))
    return _input.encode_dates(x, 0, encoding or expect(detect_encoding(cells))).map(np.ndarray.tolist)


def compute_seconds(timestamps):
    return [timestamp.replace(tzinfo=dt.UTC).timestamp() for timestamp in timestamps]


@pytest.mark.parametrize("frequency", ["Y", "Y-JUN", "Q", "Q-MAR", "M", "2M", "W", "D", "h", "min", "s"])
def test_period_encodes_as_its_start(frequency):
    periods = pd.period_range("2019-11-05", periods=30, freq=frequency)
    for cells in (periods, list(periods), pd.Categorical(periods)):
        assert encode_cells(cells).unwrap() == compute_seconds(periods.start_time.to_pydatetime())


@pytest.mark.parametrize(
    "pattern",
    [
        *("%Y-%m-%d", "%Y%m%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%m/%d/%y", "%d %b %Y", "%B %d, %Y", "%G-W%V-%u"),
        *("%Y%m%dT%H%M%S", "%a %b %d %H:%M:%S %Y", "%d/%b/%Y:%H:%M:%S +0000", "%Y-%m-%dT%H:%MZ[Europe/London]"),
    ],
)
def test_spellings_of_a_day_encode_alike(pattern):
    days = [dt.datetime(2023, 11, 1) + dt.timedelta(days) for days in range(0, 400, 7)]
    assert encode_cells([f"{day:{pattern}}" for day in days]).unwrap() == compute_seconds(days)


@pytest.mark.parametrize("text", ["2024-04", "04/2024", "Apr 2024", "2024-Apr", "2024Q2", "2024-Q2", "Q2 2024"])
def test_month_and_quarter_encode_as_their_first_day(text):
    assert encode_cells([text]) == encode_cells([dt.date(2024, 4, 1)])


@QUICK
@given(st.lists(st.datetimes(dt.datetime(2, 1, 1), dt.datetime(9998, 1, 1)), min_size=1, max_size=5), ZONES, ZONES)
def test_instant_has_one_number_in_every_type_and_zone(times, training_zone, other_zone):
    def convert_times(zone):
        return [time.replace(tzinfo=dt.UTC).astimezone(_input.find_time_zone(zone)) for time in times]

    encoding, cells = expect(detect_encoding(convert_times(training_zone))), convert_times(other_zone)
    assert encoding == DateEncoding(None, training_zone, True)
    expected = compute_seconds(times)
    arrow = pa.array(times, pa.timestamp("us", other_zone))
    for series in (cells, list(map(str, cells)), arrow, pl.Series(times).dt.replace_time_zone("UTC")):
        assert encode_cells(series, encoding).unwrap() == expected
    assert [expect(_input.encode_date(cell, "d", encoding)) for cell in cells] == expected


@QUICK
@given(st.integers(-(2**51), 2**51), st.none() | ZONES)
def test_formatted_date_encodes_to_its_number(microseconds, zone):
    encoding, number = DateEncoding(None, zone, zone is not None), microseconds / 1e6
    assert expect(_input.encode_date(_input.format_date(number, encoding), "d", encoding)) == number


def test_midpoints_are_readable():
    numbers = [43_200.0, 86_400.0, 30.0, 1e15]
    expected = ["1970-01-01 12:00", "1970-01-02", "1970-01-01 00:00:30", "1000000000000000"]
    assert [_input.format_date(number, DateEncoding()) for number in numbers] == expected


@pytest.mark.parametrize("zone", ["Europe/Paris", "Australia/Lord_Howe", "Pacific/Apia"])
def test_utc_offsets_equal_those_of_zoneinfo(zone):
    seconds = np.arange(1_300_000_500, 1_335_000_000, 1_800)
    seconds = np.random.default_rng(0).permutation(np.append(seconds + 300, seconds + 299))
    expected = [dt.datetime.fromtimestamp(second, ZoneInfo(zone)).utcoffset() for second in seconds.tolist()]
    assert compute_utc_offsets(ZoneInfo(zone), seconds).view("m8[us]").tolist() == expected


@pytest.mark.parametrize(
    "cells",
    [
        ["may", "june", "cat"],
        [20240101, 20240102],
        ["AB-17500", "AB-17501"],
        ["10:30:00", "11:00:00"],
        [f"{year}-{year - 1999:02}" for year in range(2000, 2016)],
        ["10010101", "10010102", "10010103"],
        [str(number) for number in range(20240101, 20240150)],
        ["10.1.2", "11.2.3", "12.1.5"],
        ["3.10.12", "3.11.10", "3.12.11", "3.9.1"],
        ["2024-01-01-0001", "2024-01-01-0002"],
        ["2024-01-01", "call back", "no answer"],
        [None, None],
    ],
)
def test_codes_and_text_are_not_dates(cells):
    assert expect(detect_encoding(cells)) is None


@pytest.mark.parametrize(
    ("cells", "words"),
    [
        (["1/2/2024", "3/4/2024"], ["ambiguous", "year first", "prepare.Order.DAY_FIRST", "prepare.one_hot(['d'])"]),
        (["2024-01-01", "2024-01-02", "tbd"], ["row 2: 'tbd' is not a date", "None", "prepare.one_hot(['d'])"]),
        ([*map(str, range(20240201, 20240231))], ["row 29: '20240230' is not a date"]),
        (["2024-01-01 10:00 EST"], ["row 0", "is not a date"]),
        (["2024-01-01T10:00Z", "2024-01-01T11:00"], ["row 1", "has no time zone"]),
        (["12/31/70", "12/31/65"], ["row 1", "2065 or 1965", "four digits"]),
    ],
)
def test_doubtful_date_column_fails(cells, words):
    assert_fails(detect_encoding(cells), *words)


def test_two_digit_years_may_span_2000():
    assert encode_cells(["12/31/99", "1/31/01"]) == encode_cells(["1999-12-31", "2001-01-31"])


def test_text_has_a_time_zone_only_if_its_offsets_agree():
    assert expect(detect_encoding(["2024-01-01T10:00+01:00", "2024-01-02 10:00+0100"])).time_zone == "+01:00"
    assert expect(detect_encoding(["2024-01-01T10:00+01:00", "2024-07-01T10:00+02:00"])) == DateEncoding(
        None, None, True
    )


def test_single_cell_fails_as_its_column_does():
    naive, aware = DateEncoding(), DateEncoding(None, "Asia/Tokyo", True)
    for cell, encoding, words in [
        ("2024-01-01T10:00Z", naive, "training dates had none"),
        ("2024-01-01T10:00", aware, "training dates had Asia/Tokyo"),
        ("1/2/2024", naive, "ambiguous"),
        ("2/13/2024", DateEncoding(Order.DAY_FIRST), "not day/month/year"),
        (7, naive, "is not a date"),
    ]:
        assert_fails(encode_cells([cell], encoding), words)
        assert _input.encode_date(cell, "d", encoding) == encode_cells([cell], encoding)


@pytest.mark.parametrize("cell", [None, math.nan, pd.NaT, pd.NA, np.datetime64("NaT", "s")])
def test_missing_date_is_nan(cell):
    encoding = DateEncoding(None, "UTC", True)
    assert math.isnan(expect(_input.encode_date(cell, "d", encoding)))
    assert math.isnan(*expect(encode_cells([cell], encoding)))


def test_serialization_round_trips_and_validates():
    def read_encoding(value):
        return read_date_encoding(Field(value, ReadContext(2, memoryview(b""))))

    encoding = DateEncoding(Order.MONTH_FIRST, "Asia/Tokyo", True)
    header = write_date_encoding(encoding)
    assert read_encoding(header) == encoding
    for key, value in [("time_zone", "Mars/Base"), ("time_zone", "+99:00"), ("time_zone", ""), ("aware", False)]:
        with pytest.raises(FoldmlError, match="time_zone must"):
            read_encoding(header | {key: value})
