"""The numeric features of a timestamp."""

from collections.abc import Callable, Mapping
from datetime import datetime, timedelta
from enum import Enum
from operator import attrgetter

import numpy as np

from foldml._base.arrays import Floats
from foldml._input import Timestamps, subtract_epoch

_SECONDS_PER_DAY = timedelta(days=1).total_seconds()
_MICROSECONDS_PER_HOUR = timedelta(hours=1) // timedelta.resolution
_MICROSECONDS_PER_MINUTE = timedelta(minutes=1) // timedelta.resolution


class Part(Enum):
    """A feature of a date. `DAYS` counts from 1970-01-01 UTC, with the time as a fraction. `WEEKDAY` is 0 on Monday."""

    DAYS = "days"
    YEAR = "year"
    QUARTER = "quarter"
    MONTH = "month"
    DAY = "day"
    DAY_OF_YEAR = "day_of_year"
    WEEKDAY = "weekday"
    HOUR = "hour"
    MINUTE = "minute"


def _compute_epoch_days(timestamp: datetime) -> float:
    return subtract_epoch(timestamp).total_seconds() / _SECONDS_PER_DAY


def _compute_quarter(timestamp: datetime) -> float:
    return (timestamp.month + 2) // 3


def _compute_day_of_year(timestamp: datetime) -> float:
    return timestamp.timetuple().tm_yday


PART_EXTRACTORS: Mapping[Part, Callable[[datetime], float]] = frozendict(
    {
        Part.DAYS: _compute_epoch_days,
        Part.YEAR: attrgetter("year"),
        Part.QUARTER: _compute_quarter,
        Part.MONTH: attrgetter("month"),
        Part.DAY: attrgetter("day"),
        Part.DAY_OF_YEAR: _compute_day_of_year,
        Part.WEEKDAY: datetime.weekday,
        Part.HOUR: attrgetter("hour"),
        Part.MINUTE: attrgetter("minute"),
    }
)


def extract_part(part: Part, timestamps: Timestamps) -> Floats:
    """Return `part` of each timestamp."""
    bases, base_indices, offsets = timestamps
    if part is Part.DAYS and offsets.any():
        return timestamps.compute_epoch_seconds() / _SECONDS_PER_DAY
    values: Floats = np.fromiter(map(PART_EXTRACTORS[part], bases), np.float64, len(bases))[base_indices]
    if part is Part.HOUR:
        return values + offsets // _MICROSECONDS_PER_HOUR
    if part is Part.MINUTE:
        return values + offsets % _MICROSECONDS_PER_HOUR // _MICROSECONDS_PER_MINUTE
    return values
