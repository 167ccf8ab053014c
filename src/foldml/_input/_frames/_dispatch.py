"""Dispatch on the library that a frame or series belongs to. A library that is not in `sys.modules` cannot match."""

import sys
from collections.abc import Callable
from datetime import datetime

import numpy as np

from foldml import limits
from foldml._base.text import format_type, format_value
from foldml._input._cells import format_category, is_sequence
from foldml._input._column import Column, wrap_column
from foldml._input._frames._arrow import ArrowAdapter, extract_arrow_data, get_arrow_temporal_data
from foldml._input._frames._common import (
    Factorized,
    FrameAdapter,
    SeriesData,
    TemporalData,
    UnreadableDataError,
)
from foldml._input._frames._pandas import PandasAdapter, extract_pandas_data, get_pandas_temporal_data
from foldml._input._frames._polars import PolarsAdapter, extract_polars_data, get_polars_temporal_data
from foldml._input._frames._streams import import_arrow_source, is_arrow_source
from foldml._input._frames._temporal import convert_temporal_data
from foldml._input._missing import is_missing
from foldml._input._temporal import has_subnanosecond_unit
from foldml._input._time_zones import get_time_zone_name

_SERIES_REMEDY = "cast it to a numeric, text or date type"
_STREAM_REMEDY = "expected an unread stream of numeric, text or date columns"


def adapt_frame(value: object) -> FrameAdapter | None:
    """Return the adapter for `value`, or `None` if it is not a frame. An Arrow stream is consumed."""
    pandas, polars, arrow = map(sys.modules.get, ("pandas", "polars", "pyarrow"))
    if pandas is not None and isinstance(value, pandas.DataFrame):
        return PandasAdapter(value)
    if polars is not None and isinstance(value, polars.DataFrame):
        return PolarsAdapter(value)
    if arrow is not None and isinstance(value, arrow.Table | arrow.RecordBatch):
        return ArrowAdapter(value)
    if not is_arrow_source(value) or _is_library_series(value):
        return None
    frame, _ = _call_library(import_arrow_source, value, _STREAM_REMEDY)
    if frame is None:
        raise UnreadableDataError(
            f"The {format_type(type(value))} exports one Arrow array; expected a table of named columns, "
            "so pass {'name': array}."
        )
    return adapt_frame(frame)


def extract_series_data(value: object) -> SeriesData | None:
    """Return the fastest lossless representation of `value`, or `None` if it is not a series."""
    return _call_library(_extract_data, value, _SERIES_REMEDY)


def _import_series(value: object) -> object:
    """Convert a pandas index or array, or an Arrow source of one column, to a series. Return others unchanged."""
    pandas = sys.modules.get("pandas")
    if pandas is not None and isinstance(value, pandas.Index | pandas.api.extensions.ExtensionArray):
        return pandas.Series(value)
    if not is_arrow_source(value) or _is_library_series(value) or _is_library_frame(value):
        return value
    frame, series = _call_library(import_arrow_source, value, _STREAM_REMEDY)
    if frame is None:
        return series
    if frame.shape[1] != 1:
        raise UnreadableDataError(
            f"The {format_type(type(value))} exports {frame.shape[1]:,} columns; "
            "expected one column with one value for each row, so select it first."
        )
    return frame.column(0) if hasattr(frame, "column") else frame.to_series()


def convert_feature_series(value: object) -> tuple[object, str | None]:
    """Return a feature column as a `ParsedColumn` or as a series that is still to be parsed, and its dtype's time zone.

    A pandas categorical or Arrow dictionary of any value type becomes text.
    """
    if type(value) is list or isinstance(value, Column):
        return value, None
    if type(value) is np.ndarray and value.dtype.kind not in "mM":
        return value, None
    series = _import_series(value)
    if (temporal := _call_library(_get_temporal_data, series, _SERIES_REMEDY)) is not None:
        # The cells of an invalid series are parsed one by one, so that the message has the row.
        return convert_temporal_data(temporal) or series, get_time_zone_name(temporal.zone)
    if not _is_categorical(series) or (data := extract_series_data(series)) is None:
        return series, None
    if not isinstance(data, Factorized):
        return list(map(format_category, data)), find_cell_time_zone(data)
    return wrap_column(data.codes, tuple(map(format_category, data.uniques))), find_cell_time_zone(data.uniques)


def find_cell_time_zone(series: object) -> str | None:
    """Return the time zone that all non-missing cells have, if they are `datetime` objects."""
    data = series if is_sequence(series) or isinstance(series, np.ndarray) else extract_series_data(series)
    cells = data.uniques if isinstance(data, Factorized) else () if data is None else data
    if not isinstance(first := next((cell for cell in cells if not is_missing(cell)), None), datetime):
        return None
    if first.tzinfo is None:
        return None
    # Some zone types are unhashable.
    zones = {id(zone := getattr(cell, "tzinfo", None)): zone for cell in cells}
    names = {get_time_zone_name(zone) for zone in zones.values() if zone is not None}
    has_other_cells = id(None) in zones and not all(
        getattr(cell, "tzinfo", None) is not None or is_missing(cell) for cell in cells
    )
    return names.pop() if len(names) == 1 and not has_other_cells else None


def _call_library[R](function: Callable[[object], R], value: object, remedy: str) -> R:
    """Return `function(value)`, and convert an error of the library that holds the data to `UnreadableDataError`."""
    try:
        return function(value)
    except MemoryError, UnreadableDataError:
        raise
    except BaseException as error:
        # A stream's producer may raise anything, and a Rust panic is not an `Exception`.
        if not isinstance(error, Exception) and type(error).__name__ != "PanicException":
            raise
        raise UnreadableDataError(
            f"The {format_type(type(value))} cannot be read ({format_value(str(error))}); {remedy}."
        ) from error


def _is_library_series(value: object) -> bool:
    pandas, polars, arrow = map(sys.modules.get, ("pandas", "polars", "pyarrow"))
    return (
        (pandas is not None and isinstance(value, pandas.Series))
        or (polars is not None and isinstance(value, polars.Series))
        or (arrow is not None and isinstance(value, arrow.Array | arrow.ChunkedArray))
    )


def _is_library_frame(value: object) -> bool:
    pandas, polars, arrow = map(sys.modules.get, ("pandas", "polars", "pyarrow"))
    return (
        (pandas is not None and isinstance(value, pandas.DataFrame))
        or (polars is not None and isinstance(value, polars.DataFrame))
        or (arrow is not None and isinstance(value, arrow.Table | arrow.RecordBatch))
    )


def _extract_data(value: object) -> SeriesData | None:
    series = _import_series(value)
    pandas, polars, arrow = map(sys.modules.get, ("pandas", "polars", "pyarrow"))
    if pandas is not None and isinstance(series, pandas.Series):
        return extract_pandas_data(series)
    if polars is not None and isinstance(series, polars.Series):
        return extract_polars_data(series.alias("cells"))  # Polars reads a name such as `^a$` as a regular expression
    if arrow is not None and isinstance(series, arrow.Array | arrow.ChunkedArray):
        return extract_arrow_data(series)
    return None


def _get_temporal_data(series: object) -> TemporalData | None:
    if type(series) is np.ndarray:
        # Distinct values of a unit below the nanosecond may have the same text.
        is_supported = series.ndim == 1 and series.dtype.isnative and not has_subnanosecond_unit(series)
        return TemporalData(series) if is_supported and len(series) <= limits.ROWS else None
    pandas, polars, arrow = map(sys.modules.get, ("pandas", "polars", "pyarrow"))
    if pandas is not None and isinstance(series, pandas.Series):
        return get_pandas_temporal_data(series)
    if polars is not None and isinstance(series, polars.Series):
        return get_polars_temporal_data(series)
    if arrow is not None and isinstance(series, arrow.Array | arrow.ChunkedArray):
        return get_arrow_temporal_data(series)
    return None


def _is_categorical(series: object) -> bool:
    pandas, arrow = map(sys.modules.get, ("pandas", "pyarrow"))
    if arrow is not None and isinstance(series, arrow.Array | arrow.ChunkedArray):
        return bool(arrow.types.is_dictionary(series.type) and not arrow.types.is_string(series.type.value_type))
    return pandas is not None and isinstance(getattr(series, "dtype", None), pandas.CategoricalDtype)
