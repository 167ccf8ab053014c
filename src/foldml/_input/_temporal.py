"""Conversion of typed temporal values: dates, timestamps and periods to ISO 8601 text, and durations to seconds."""

from datetime import MAXYEAR, MINYEAR, date, timedelta, tzinfo

import numpy as np
lazy import pandas

from foldml._base.arrays import AnyArray, Floats
from foldml._input._time_zones import compute_utc_offsets, format_utc_offset

_DATE_UNITS = ("Y", "M", "W", "D")
_NAT = np.iinfo(np.int64).min


def has_subnanosecond_unit(array: AnyArray) -> bool:
    return _get_unit(array) in ("ps", "fs", "as")


def has_supported_years(times: AnyArray) -> bool:
    """Return whether every value of a datetime64 array is NaT or within the range of `datetime`."""
    ticks = times.astype(times.dtype.newbyteorder("="), copy=False).view(np.int64)
    if has_subnanosecond_unit(times) or not len(present := ticks[ticks != _NAT]):
        return True
    extremes = np.array([present.min(), present.max()]).view(times.dtype.newbyteorder("="))
    first, last = extremes.astype("M8[Y]").view(np.int64).tolist()
    return bool(first + 1970 >= MINYEAR and last + 1970 <= MAXYEAR)


def format_times(times: AnyArray, zone: tzinfo | None = None) -> list[str] | None:
    """Format datetime64 values other than NaT as `isoformat` would, without creating a `datetime` for each.

    With a `zone`, the values are in UTC. Return `None` if one is outside the years 1 to 9999.
    """
    if not has_supported_years(times):
        return None
    if _get_unit(times) in _DATE_UNITS:
        dates: list[str] = np.datetime_as_string(times.astype("M8[D]")).tolist()
        return dates
    seconds, nanoseconds = _split_seconds(times)
    suffixes = None
    if zone is not None:
        utc_offsets = compute_utc_offsets(zone, seconds.view(np.int64))
        offsets, offset_indices = np.unique(utc_offsets, return_inverse=True)
        suffixes = np.array([format_utc_offset(timedelta(microseconds=item)) for item in offsets.tolist()], object)
        seconds, suffixes = seconds + utc_offsets.view("m8[us]").astype("m8[s]"), suffixes[offset_indices]
        if not has_supported_years(seconds):
            return None
    texts = _format_local_times(seconds, nanoseconds)
    formatted: list[str] = (texts if suffixes is None else texts + suffixes).tolist()
    return formatted


def format_time(time: np.datetime64[date | int | None]) -> str | None:
    """Return what `format_times` would for one value, several times as fast if Python's types can represent it."""
    item = time.item()
    if time.dtype == "M8[ns]" and isinstance(item, int) and item % 1_000 == 0:
        item = np.datetime64(item // 1_000, "us").item()
    if isinstance(item, date):
        return item.isoformat()
    return texts[0] if (texts := format_times(np.array([time]))) else None


def format_period(period: pandas.Period) -> str:
    """Return text that the date parser reads as the start of `period`."""
    frequency = period.freqstr.lstrip("0123456789")
    # pandas writes a year as a bare number, and names a fiscal quarter after another calendar quarter.
    is_misleading = frequency.startswith(("Y", "Q")) and frequency != "Q-DEC"
    return str(period.asfreq("D", "start") if is_misleading else period)


def convert_durations(durations: AnyArray) -> Floats | None:
    """Return timedelta64 values as seconds, with NaN for NaT. Return `None` for a unit without a fixed length."""
    if (unit := _get_unit(durations)) in ("Y", "M", "generic"):
        return None
    if unit in ("W", "D", "h", "m", "s"):  # the product is a float, because int64 seconds could overflow
        tick_seconds = np.ones((), durations.dtype) / np.timedelta64(1, "s")
        return np.where(np.isnat(durations), np.nan, durations.astype(np.int64) * tick_seconds)
    seconds, nanoseconds = _split_seconds(durations)
    return np.where(np.isnat(durations), np.nan, seconds.view(np.int64) + nanoseconds / 1e9)


def _get_unit(array: AnyArray) -> str:
    return np.datetime_data(array.dtype)[0]


def _split_seconds(array: AnyArray) -> tuple[AnyArray, AnyArray]:
    """Return the values rounded down to seconds, and the remainders as integer nanoseconds."""
    kind = array.dtype.kind
    values = array.astype(f"{kind}8[ns]") if has_subnanosecond_unit(array) else array
    seconds = values.astype(f"{kind}8[s]")
    return seconds, (values - seconds).astype("m8[ns]").view(np.int64)


def _format_local_times(seconds: AnyArray, nanoseconds: AnyArray) -> AnyArray:
    """Format each time with 0, 6 or 9 fractional digits, whichever is the fewest that represent it."""
    if not nanoseconds.any():
        return np.datetime_as_string(seconds).astype(object)
    texts = np.empty(len(seconds), object)
    has_fraction, has_nanoseconds = nanoseconds != 0, nanoseconds % 1_000 != 0
    for unit, mask in (("s", ~has_fraction), ("us", has_fraction & ~has_nanoseconds), ("ns", has_nanoseconds)):
        if mask.any():
            fractions = nanoseconds[mask].view("m8[ns]").astype(f"m8[{unit}]")
            texts[mask] = np.datetime_as_string(seconds[mask] + fractions)
    return texts
