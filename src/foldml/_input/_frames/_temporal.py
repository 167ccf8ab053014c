"""Vectorized conversion of a series of dates, timestamps, periods or durations to a feature column."""

import numpy as np

from foldml._input._cells import ParsedColumn, sort_categories
from foldml._input._frames._common import TemporalData
from foldml._input._temporal import convert_durations, format_times


def convert_temporal_data(data: TemporalData) -> ParsedColumn | None:
    """Return the column that parsing each cell would give, or `None` if a cell is invalid."""
    values, zone, is_period = data
    if values.dtype.kind == "m":
        return None if (seconds := convert_durations(values)) is None else ParsedColumn(seconds, None)
    ticks, codes = values.view(np.int64), np.arange(len(values))
    if (ticks[1:] <= ticks[:-1]).any():  # a time series is often sorted and distinct already
        ticks, codes = np.unique(ticks, return_inverse=True)
    uniques = ticks.view(values.dtype)
    missing_count = int(len(uniques) > 0 and np.isnat(uniques[0]))  # NaT is the minimum int64, so it sorts first
    if (texts := format_times(uniques[missing_count:], zone)) is None:
        return None
    if is_period and texts:
        # pandas writes a period with a space, and to the precision of its frequency, but at least to the minute.
        unit = np.datetime_data(values.dtype)[0]
        times = uniques[missing_count:].astype("M8[m]" if unit == "h" else values.dtype)
        texts = np.strings.replace(np.datetime_as_string(times), "T", " ").tolist()
    return sort_categories(texts, codes - missing_count)
