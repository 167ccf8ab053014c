import pandas as pd
import polars as pl
import pytest

from foldml import expect, table


@pytest.mark.parametrize("time_zone", [None, "UTC", "Europe/Paris"])
@pytest.mark.parametrize("frequency", ["7h", "1500ms", "250ns"])
@pytest.mark.parametrize("start", ["1969-12-31 23:59:59.9999", "2021-03-01"])
def test_vectorized_formatting_equals_per_cell_formatting(time_zone, frequency, start):
    times = pd.Series(pd.date_range(start, periods=1_500, freq=frequency, tz=time_zone)).sample(
        2_000, replace=True, random_state=0
    )
    frame = times.mask(times.index % 7 == 0).to_frame("time")
    polars_frame = pl.from_pandas(frame).with_columns(day=pl.col("time").dt.date())
    assert expect(table.of(frame)) == expect(table.of({"time": frame["time"].tolist()}))
    assert expect(table.of(polars_frame.drop("day"))) == expect(table.of(frame))
    polars_frame = polars_frame.with_columns(pl.col("time").dt.truncate("1us"))  # a `datetime` has no nanoseconds
    assert expect(table.of(polars_frame)) == expect(table.of(polars_frame.to_dict(as_series=False)))


def test_long_column_of_nat_is_all_missing():
    assert list(expect(table.of(pd.DataFrame({"time": [pd.NaT] * 2_000})))["time"]) == [None] * 2_000
